// Copies between two devices of one plugin.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>

#include "tenon/kernel_api/device.h"
#include "tenon/kernel_api/status.h"

namespace tenon::plugin::internal {

// A copy through the host uses two staging buffers of this size.
inline constexpr size_t kPeerChunkBytes = size_t{4} << 20;

// Each device's own queue orders its half of the copy. The next chunk downloads while this one
// uploads.
inline Status CopyThroughHost(Device& dest_device, void* dest, Device& source_device,
                              const void* source, size_t bytes) {
  const auto staging =
      std::make_unique_for_overwrite<std::byte[]>(std::min(bytes, 2 * kPeerChunkBytes));
  const auto get_chunk = [&](size_t offset) { return &staging[offset % (2 * kPeerChunkBytes)]; };
  const auto download_chunk = [&](size_t offset) {
    return source_device.Download(get_chunk(offset), static_cast<const std::byte*>(source) + offset,
                                  std::min(kPeerChunkBytes, bytes - offset));
  };

  const Status status = CatchAll([&] {
    TN_RETURN_IF_ERROR(download_chunk(0));
    for (size_t offset = 0; offset < bytes; offset += kPeerChunkBytes) {
      const Device::Ticket ticket = source_device.Mark();
      if (bytes - offset > kPeerChunkBytes)
        TN_RETURN_IF_ERROR(download_chunk(offset + kPeerChunkBytes));
      TN_RETURN_IF_ERROR(source_device.Wait(ticket));
      TN_RETURN_IF_ERROR(dest_device.Upload(static_cast<std::byte*>(dest) + offset,
                                            get_chunk(offset),
                                            std::min(kPeerChunkBytes, bytes - offset)));
    }
    return Status();
  });
  // A download into `staging` may still be queued.
  if (!status.ok()) static_cast<void>(source_device.Synchronize());
  return status;
}

// The copy takes effect after the work now queued on either device, and before all later work.
inline Status CopyBetweenDevices(Device& dest_device, void* dest, Device& source_device,
                                 const void* source, size_t bytes) {
  if (!source_device.CanCopyToPeer(dest_device))
    return CopyThroughHost(dest_device, dest, source_device, source, bytes);
  TN_RETURN_IF_ERROR(dest_device.Synchronize());
  TN_RETURN_IF_ERROR(source_device.CopyToPeer(dest_device, dest, source, bytes));
  return source_device.Synchronize();
}

}  // namespace tenon::plugin::internal
