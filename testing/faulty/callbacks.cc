#include "tenon/testing/faulty/callbacks.h"

#include <cstdlib>
#include <cstring>

#include "tenon/kernel_api/stream_executor.h"
#include "tenon/testing/faulty/fault.h"

namespace faulty {
namespace {

namespace layer = tenon::plugin::internal;

constexpr auto kAbort = [](auto...) { std::abort(); };

void ApplyMemoryFault(SP_StreamExecutor& executor) {
  if (Is("mem-zero-whole-words")) {
    executor.mem_zero = [](auto* device, auto* stream, auto* dest, uint64_t bytes, auto* status) {
      layer::Fill(device, stream, dest, 0, bytes / 4 * 4, status);
    };
  }
  if (Is("memset-null")) executor.memset = nullptr;
  if (Is("memset32-low-byte")) {
    executor.memset32 = [](auto* device, auto* stream, auto* dest, uint32_t pattern, uint64_t bytes,
                           auto* status) {
      layer::Fill(device, stream, dest, (pattern & 0xFF) * 0x0101'0101U, bytes, status);
    };
  }
  // Writes mapped memory directly, without the queue.
  if (Is("upload-unordered")) {
    executor.memcpy_htod = [](auto*, auto*, auto* dest, const void* source, uint64_t bytes, auto*) {
      std::memcpy(dest->opaque, source, bytes);
    };
  }
  if (Is("sync-copy-skipped")) executor.sync_memcpy_dtod = [](auto...) {};
  if (Is("stats-negative")) {
    executor.get_allocator_stats = [](auto*, SP_AllocatorStats* stats) -> TF_Bool {
      stats->bytes_in_use = -4096;
      return true;
    };
  }
}

void ApplyStreamFault(SP_StreamExecutor& executor) {
  if (Is("device-wait-skipped")) executor.synchronize_all_activity = [](auto...) {};
  if (Is("callback-refused")) executor.host_callback = [](auto...) -> TF_Bool { return false; };
  if (Is("callback-early")) {
    executor.host_callback = [](auto*, auto*, SE_StatusCallbackFn callback,
                                void* argument) -> TF_Bool {
      callback(argument, HostStatus().get());
      return true;
    };
  }
  if (Is("timer-aborts")) {
    executor.create_timer = [](auto...) {};
    executor.destroy_timer = [](auto...) {};
    executor.start_timer = [](auto...) {};
    executor.stop_timer = kAbort;
  }
  // Treats an event that no longer is pending as complete.
  if (Is("loss-polls-complete")) {
    executor.get_event_status = [](auto* device, SP_Event event) {
      Result<bool> is_done = layer::DeviceOf(device).Poll(layer::EventOf(event).ticket);
      return is_done.ok() && !*is_done ? SE_EVENT_PENDING : SE_EVENT_COMPLETE;
    };
  }
  // Written for one device, whose streams share a queue.
  if (Is("peer-unordered")) {
    executor.create_stream_dependency = [](auto...) {};
    executor.memcpy_dtod = [](auto* device, auto*, auto* dest, auto* source, uint64_t bytes,
                              auto* status) {
      layer::DeviceOf(device).Copy(dest->opaque, source->opaque, bytes).CopyTo(status);
    };
  }
}

}  // namespace

void ApplyExecutorFault(SP_StreamExecutor& executor) {
  ApplyMemoryFault(executor);
  ApplyStreamFault(executor);
}

void ApplyPlatformFault(SP_PlatformFns& functions) {
  if (Is("destroy-aborts")) functions.destroy_device = kAbort;
}

}  // namespace faulty
