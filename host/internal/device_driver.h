// The host's calls into a plugin for one device: memory, transfers and waits on its one stream.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tenon/host/internal/allocator.h"
#include "tenon/host/internal/fork.h"
#include "tenon/host/internal/platform.h"
#include "tenon/host/internal/transfer_buffer.h"

namespace tenon::internal {

// An allocation that the plugin refused, with every cache released.
struct AllocationFailure {
  size_t requested_bytes;
  size_t in_use_bytes;
};

// Whether `status` comes from an AllocationFailure. Other RESOURCE_EXHAUSTED errors, such as a
// kernel's own or an injected one, do not.
bool IsDeviceOutOfMemory(const absl::Status& status);

// Thread-safe. Once the device is lost, every call that can fail returns that error.
class DeviceDriver {
 public:
  // The driver must never be destroyed.
  static absl::StatusOr<std::unique_ptr<DeviceDriver>> Open(const Platform& platform, int ordinal);

  const Platform& platform() const { return platform_; }
  const Padded<SP_Device>& handle() const { return device_; }
  SP_Stream stream() const { return stream_; }
  int ordinal() const { return ordinal_; }
  const std::string& name() const { return name_; }
  CachingAllocator& allocator() { return allocator_; }

  // Whether the host may add an offset to one of the device's addresses. Without
  // `use_bfc_allocator`, TensorFlow passes `opaque` back unchanged, so it may be a handle. Every
  // transfer must then start at the first byte of an allocation.
  bool has_linear_addresses() const { return platform_.platform.use_bfc_allocator != 0; }

  // Whether the device came through a fork that its plugin may not survive. Nothing may call the
  // plugin about it then.
  bool is_inherited() const { return opened_at_depth_ != ForkDepth() && !survives_fork_; }

  // OK unless the device is inherited, or known to be lost.
  absl::Status health() const {
    if (is_inherited()) [[unlikely]]
      return Inherited();
    return is_lost_.load(std::memory_order_acquire) ? loss_ : absl::OkStatus();
  }
  // Returns `outcome`, unless it is an error and the plugin says that the device is lost.
  absl::Status Diagnose(absl::Status outcome);

  // Returns the error that every later call returns. An earlier cause takes precedence.
  absl::Status MarkLost(const absl::Status& cause);

  // Only for a loss that was injected, and while no other thread uses the device.
  void ForgetLoss() { is_lost_ = false; }

  // No block is needed for 0 bytes.
  absl::StatusOr<Block> Allocate(size_t bytes);
  // Returns the most recent failure of Allocate, and clears it.
  std::optional<AllocationFailure> TakeAllocationFailure();

  // Of every open device, since devices may share their memory with each other and with the host.
  // Returns whether any had something cached.
  static bool ReleaseAllCaches();

  // Has finished with `source` on return.
  absl::Status Upload(void* dest, const void* source, size_t bytes);
  // Has filled `dest` on return.
  absl::Status Download(void* dest, const void* source, size_t bytes);
  // Only queues the copy.
  absl::Status Copy(void* dest, const void* source, size_t bytes);
  // Whether CopyToPeer accepts `peer`.
  bool CanCopyToPeer(const DeviceDriver& peer) const;
  // Copies from `source` on this device to `dest` on `peer`. Has filled `dest` on return.
  absl::Status CopyToPeer(DeviceDriver& peer, void* dest, const void* source, size_t bytes);
  absl::Status Synchronize();
  // Records an event after all that is queued, and passes it to `wait`.
  absl::Status WithEvent(absl::FunctionRef<absl::Status(SP_Event)> wait);

  // What copy-on-write has cost.
  std::atomic<uint64_t> copies = 0;
  std::atomic<uint64_t> fused_updates = 0;

 private:
  DeviceDriver(const Platform& platform, int ordinal);

  void* Acquire(size_t bytes);
  void Release(std::span<const Block> blocks);

  absl::Status QueueUpload(void* dest, const void* source, size_t bytes);
  absl::Status DownloadDirectly(void* dest, const void* source, size_t bytes);
  absl::Status QueueCopy(void* dest, const void* source, size_t bytes);

  absl::Status Inherited() const;

  const Platform& platform_;
  const SP_StreamExecutor& executor_;
  const int ordinal_;
  const std::string name_;
  Padded<SP_Device> device_{SP_DEVICE_STRUCT_SIZE};
  SP_Stream stream_ = nullptr;
  CachingAllocator allocator_;
  // Only for a plugin without the TN_ table. One that has it takes any host memory.
  TransferBuffer transfer_buffer_{executor_, device_, has_linear_addresses()};

  const uint32_t opened_at_depth_ = ForkDepth();
  const bool survives_fork_;

  ForkSafeMutex allocation_failure_mutex_;
  std::optional<AllocationFailure> allocation_failure_;

  ForkSafeMutex loss_mutex_;
  absl::Status loss_;
  std::atomic<bool> is_lost_ = false;
};

}  // namespace tenon::internal
