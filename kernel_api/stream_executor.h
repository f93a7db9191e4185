// Presents a Device as the ABI's SP_StreamExecutor.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <utility>
#include <vector>

#include "tenon/kernel_api/allocation_registry.h"
#include "tenon/kernel_api/device.h"
#include "tenon/kernel_api/host.h"
#include "tenon/kernel_api/peer_copy.h"
#include "tenon/kernel_api/status.h"

namespace tenon::plugin::internal {

// Both the device's handle and each of its streams are the Device itself.
inline Device& DeviceOf(const SP_Device* device) {
  return *static_cast<Device*>(device->device_handle);
}
inline Device& DeviceOf(SP_Stream stream) { return *reinterpret_cast<Device*>(stream); }

struct Event {
  Device& device;  // The one that created it, and on whose streams it is recorded.
  std::atomic<Device::Ticket> ticket = 0;
};
inline Event& EventOf(SP_Event event) { return *reinterpret_cast<Event*>(event); }

// Null unless the plugin has several devices. Set while the plugin loads.
[[gnu::visibility("hidden")]] inline AllocationRegistry* allocation_registry = nullptr;

// Both hosts start a copy between devices by making the source's stream depend on the
// destination's, on the same thread. This holds the destination until the thread's next transfer.
[[gnu::visibility("hidden")]] inline thread_local Device* expected_peer = nullptr;

template <class Body>
void Report(TF_Status* status, Body body) {
  CatchAll(body).CopyTo(status);
}

// For callbacks that have no way to report an error.
template <class Body>
void IgnoreErrors(Body body) {
  (void)CatchAll([&] {
    body();
    return Status();
  });
}

enum class Completion { kQueued, kDone };

template <auto kMethod>
void Transfer(const SP_Device* handle, void* dest, const void* source, uint64_t bytes,
              Completion completion, TF_Status* status) {
  if (allocation_registry != nullptr) expected_peer = nullptr;
  if (bytes == 0) return;
  Report(status, [&] {
    Device& device = DeviceOf(handle);
    TN_RETURN_IF_ERROR((device.*kMethod)(dest, source, bytes));
    return completion == Completion::kDone ? device.Synchronize() : Status();
  });
}

// memcpy_dtod, where either address may be another device's.
inline void RouteCopy(const SP_Device* handle, void* dest, const void* source, uint64_t bytes,
                      Completion completion, TF_Status* status) {
  if (allocation_registry == nullptr || bytes == 0)
    return Transfer<&Device::Copy>(handle, dest, source, bytes, completion, status);
  Report(status, [&] {
    Device& device = DeviceOf(handle);
    // An address that no device owns is left for the calling device to reject.
    const auto find_owner = [&](const void* address, const Device* preferred) -> Device& {
      Device* owner = allocation_registry->FindOwner(address, preferred);
      return owner != nullptr ? *owner : device;
    };
    Device* const peer = std::exchange(expected_peer, nullptr);
    const bool peer_owns_dest = peer != nullptr && &find_owner(dest, peer) == peer;
    Device& dest_device = peer_owns_dest ? *peer : find_owner(dest, &device);
    Device& source_device = find_owner(source, &device);
    TN_RETURN_IF_ERROR(&dest_device == &source_device
                           ? source_device.Copy(dest, source, bytes)
                           : CopyBetweenDevices(dest_device, dest, source_device, source, bytes));
    return completion == Completion::kDone ? dest_device.Synchronize() : Status();
  });
}

// No variable op fills memory, so this spares devices a primitive rather than being fast.
inline void Fill(const SP_Device* device, SP_Stream /*stream*/, SP_DeviceMemoryBase* dest,
                 uint32_t pattern, uint64_t bytes, TF_Status* status) {
  Report(status, [&] {
    constexpr uint64_t kPiece = 1 << 20;
    const std::vector<uint32_t> words(std::min(bytes, kPiece) / 4 + 1, pattern);
    for (uint64_t done = 0; done < bytes; done += kPiece) {
      TN_RETURN_IF_ERROR(DeviceOf(device).Upload(static_cast<char*>(dest->opaque) + done,
                                                 words.data(), std::min(kPiece, bytes - done)));
    }
    return Status();
  });
}

// Returns null if the device is out of memory.
inline void* AllocateAndRegister(Device& device, size_t bytes) {
  void* address = device.Allocate(bytes);
  if (address == nullptr || allocation_registry == nullptr) return address;
  try {
    allocation_registry->Add(device, address, bytes);
  } catch (...) {
    device.Free(address);
    throw;
  }
  return address;
}

inline void AddMemoryCallbacks(SP_StreamExecutor& se) {
  se.allocate = [](auto* device, uint64_t bytes, int64_t, SP_DeviceMemoryBase* memory) {
    memory->struct_size = SP_DEVICE_MEMORY_BASE_STRUCT_SIZE;
    memory->opaque = nullptr;
    memory->size = bytes;
    IgnoreErrors([&] {
      memory->opaque = AllocateAndRegister(DeviceOf(device), std::max<uint64_t>(bytes, 1));
    });
  };
  se.deallocate = [](auto* device, SP_DeviceMemoryBase* memory) {
    if (memory->opaque == nullptr) return;
    IgnoreErrors([&] {
      if (allocation_registry != nullptr)
        allocation_registry->Remove(DeviceOf(device), memory->opaque);
      DeviceOf(device).Free(memory->opaque);
    });
  };
  se.host_memory_allocate = [](auto*, uint64_t bytes) -> void* {
    void* memory = nullptr;
    return posix_memalign(&memory, 256, bytes) == 0 ? memory : nullptr;  // TensorFlow insists.
  };
  se.host_memory_deallocate = [](auto*, void* memory) { std::free(memory); };
  se.get_allocator_stats = [](auto*, auto*) -> TF_Bool { return false; };
  se.device_memory_usage = [](auto* device, int64_t* available, int64_t* total) -> TF_Bool {
    Device::MemoryUsage usage = {};
    IgnoreErrors([&] { usage = DeviceOf(device).Memory(); });
    *available = usage.available;
    *total = usage.total;
    return true;
  };
}

// One queue stands behind all of a device's streams, so they never wait for each other. A queue
// cannot wait for another device's, so the calling thread does that.
inline void AddStreamCallbacks(SP_StreamExecutor& se) {
  se.create_stream = [](auto* device, SP_Stream* stream, auto*) {
    *stream = static_cast<SP_Stream>(device->device_handle);
  };
  se.destroy_stream = [](auto*, auto*) {};
  se.create_stream_dependency = [](auto*, SP_Stream dependent, SP_Stream other, TF_Status* status) {
    if (dependent == other) return;
    Report(status, [&] {
      TN_RETURN_IF_ERROR(DeviceOf(other).Synchronize());
      expected_peer = &DeviceOf(other);
      return Status();
    });
  };
  se.wait_for_event = [](auto*, SP_Stream stream, SP_Event handle, TF_Status* status) {
    const Event& event = EventOf(handle);
    if (&event.device == &DeviceOf(stream)) return;
    Report(status, [&] { return event.device.Wait(event.ticket); });
  };
  se.get_stream_status = [](auto* device, auto*, TF_Status* status) {
    Report(status, [&] { return DeviceOf(device).Poll(0).status(); });
  };
  se.synchronize_all_activity = [](auto* device, TF_Status* status) {
    Report(status, [&] { return DeviceOf(device).Synchronize(); });
  };
  se.block_host_until_done = [](auto* device, auto*, TF_Status* status) {
    Report(status, [&] { return DeviceOf(device).Synchronize(); });
  };
  se.host_callback = [](auto* device, auto*, SE_StatusCallbackFn callback,
                        void* argument) -> TF_Bool {
    const HostStatus status(CatchAll([&] { return DeviceOf(device).Synchronize(); }));
    callback(argument, status.get());
    return true;
  };
}

inline void AddEventCallbacks(SP_StreamExecutor& se) {
  se.create_event = [](auto* device, SP_Event* event, TF_Status* status) {
    Report(status, [&] {
      *event = reinterpret_cast<SP_Event>(new Event{DeviceOf(device)});
      return Status();
    });
  };
  se.destroy_event = [](auto*, SP_Event event) { delete &EventOf(event); };
  se.record_event = [](auto* device, auto*, SP_Event event, TF_Status* status) {
    Report(status, [&] {
      EventOf(event).ticket = DeviceOf(device).Mark();
      return Status();
    });
  };
  // An error aborts TensorFlow, but "complete" would pass off stale data as a result.
  se.get_event_status = [](auto*, SP_Event event) {
    SE_EventStatus result = SE_EVENT_ERROR;
    IgnoreErrors([&] {
      Result<bool> done = EventOf(event).device.Poll(EventOf(event).ticket);
      if (done.ok()) result = *done ? SE_EVENT_COMPLETE : SE_EVENT_PENDING;
    });
    return result;
  };
  se.block_host_for_event = [](auto*, SP_Event event, TF_Status* status) {
    Report(status, [&] { return EventOf(event).device.Wait(EventOf(event).ticket); });
  };
}

inline void AddCopyCallbacks(SP_StreamExecutor& se) {
  using enum Completion;
  se.memcpy_dtoh = [](auto* device, auto*, void* dest, auto* source, uint64_t bytes, auto* status) {
    Transfer<&Device::Download>(device, dest, source->opaque, bytes, kQueued, status);
  };
  se.memcpy_htod = [](auto* device, auto*, auto* dest, auto* source, uint64_t bytes, auto* status) {
    Transfer<&Device::Upload>(device, dest->opaque, source, bytes, kQueued, status);
  };
  se.memcpy_dtod = [](auto* device, auto*, auto* dest, auto* source, uint64_t bytes, auto* status) {
    RouteCopy(device, dest->opaque, source->opaque, bytes, kQueued, status);
  };
  se.sync_memcpy_dtoh = [](auto* device, void* dest, auto* source, uint64_t bytes, auto* status) {
    Transfer<&Device::Download>(device, dest, source->opaque, bytes, kDone, status);
  };
  se.sync_memcpy_htod = [](auto* device, auto* dest, auto* source, uint64_t bytes, auto* status) {
    Transfer<&Device::Upload>(device, dest->opaque, source, bytes, kDone, status);
  };
  se.sync_memcpy_dtod = [](auto* device, auto* dest, auto* source, uint64_t bytes, auto* status) {
    RouteCopy(device, dest->opaque, source->opaque, bytes, kDone, status);
  };
  se.memset32 = Fill;
  se.memset = [](auto* device, auto* stream, auto* dest, uint8_t byte, uint64_t bytes,
                 auto* status) { Fill(device, stream, dest, byte * 0x0101'0101U, bytes, status); };
  se.mem_zero = [](auto* device, auto* stream, auto* dest, uint64_t bytes, auto* status) {
    Fill(device, stream, dest, 0, bytes, status);
  };
}

inline SP_StreamExecutor MakeStreamExecutor() {
  SP_StreamExecutor se = {.struct_size = SP_STREAMEXECUTOR_STRUCT_SIZE};
  AddMemoryCallbacks(se);
  AddStreamCallbacks(se);
  AddEventCallbacks(se);
  AddCopyCallbacks(se);
  return se;
}

}  // namespace tenon::plugin::internal
