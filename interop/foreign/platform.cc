// The device of a plugin that knows only TensorFlow's headers. All work is done when a call
// returns.
#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "device.h"
#include "tensorflow/c/experimental/stream_executor/stream_executor.h"

namespace {

template <class... Arguments>
void Nothing(Arguments...) {}

void* HostAllocate(const SP_Device*, uint64_t size) {
  void* memory = nullptr;
  return posix_memalign(&memory, 256, size) == 0 ? memory : nullptr;
}

void CreateExecutor(const SP_Platform*, SE_CreateStreamExecutorParams* params, TF_Status*) {
  SP_StreamExecutor& executor = *params->stream_executor;
  executor.struct_size = SP_STREAMEXECUTOR_STRUCT_SIZE;
  executor.allocate = [](auto* device, uint64_t size, int64_t, SP_DeviceMemoryBase* memory) {
    void* host = HostAllocate(device, size);
    memory->opaque = host != nullptr ? ToDevice(host) : nullptr;
    memory->size = size;
  };
  executor.deallocate = [](auto*, SP_DeviceMemoryBase* memory) {
    if (memory->opaque != nullptr) std::free(ToHost(memory->opaque));
  };
  executor.host_memory_allocate = HostAllocate;
  executor.host_memory_deallocate = [](auto*, void* memory) { std::free(memory); };
  executor.get_allocator_stats = [](auto*, auto*) -> TF_Bool { return false; };
  executor.device_memory_usage = [](auto*, int64_t* available, int64_t* total) -> TF_Bool {
    *available = *total = int64_t{1} << 31;
    return true;
  };

  executor.create_stream = Nothing;
  executor.destroy_stream = Nothing;
  executor.create_stream_dependency = Nothing;
  executor.get_stream_status = Nothing;
  executor.create_event = Nothing;
  executor.destroy_event = Nothing;
  executor.get_event_status = [](auto*, auto) { return SE_EVENT_COMPLETE; };
  executor.record_event = Nothing;
  executor.wait_for_event = Nothing;
  executor.block_host_for_event = Nothing;
  executor.synchronize_all_activity = Nothing;

  executor.memcpy_dtoh = [](auto*, auto, void* dest, auto* source, uint64_t size, auto*) {
    std::memcpy(dest, ToHost(source->opaque), size);
  };
  executor.memcpy_htod = [](auto*, auto, auto* dest, const void* source, uint64_t size, auto*) {
    std::memcpy(ToHost(dest->opaque), source, size);
  };
  executor.memcpy_dtod = [](auto*, auto, auto* dest, auto* source, uint64_t size, auto*) {
    std::memcpy(ToHost(dest->opaque), ToHost(source->opaque), size);
  };
  executor.sync_memcpy_dtoh = [](auto*, void* dest, auto* source, uint64_t size, auto*) {
    std::memcpy(dest, ToHost(source->opaque), size);
  };
  executor.sync_memcpy_htod = [](auto*, auto* dest, const void* source, uint64_t size, auto*) {
    std::memcpy(ToHost(dest->opaque), source, size);
  };

  executor.mem_zero = [](auto*, auto, auto* dest, uint64_t size, auto*) {
    std::memset(ToHost(dest->opaque), 0, size);
  };
#ifndef NO_MEMSET
  executor.memset = [](auto*, auto, auto* dest, uint8_t pattern, uint64_t size, auto*) {
    std::memset(ToHost(dest->opaque), pattern, size);
  };
#endif
  executor.memset32 = [](auto*, auto, auto* dest, uint32_t pattern, uint64_t size, auto*) {
    std::fill_n(static_cast<uint32_t*>(ToHost(dest->opaque)), size / sizeof pattern, pattern);
  };
  executor.host_callback = [](auto*, auto, SE_StatusCallbackFn callback,
                              void* argument) -> TF_Bool {
    TF_Status* status = TF_NewStatus();
    callback(argument, status);
    TF_DeleteStatus(status);
    return true;
  };
}

}  // namespace

void SE_InitPlugin(SE_PlatformRegistrationParams* params, TF_Status*) {
  params->platform->name = "FOREIGN";
  params->platform->type = kDeviceType;
  params->destroy_platform = Nothing;
  params->destroy_platform_fns = Nothing;

  SP_PlatformFns& functions = *params->platform_fns;
  functions.get_device_count = [](auto*, int* count, auto*) { *count = 1; };
  functions.create_device = [](auto*, SE_CreateDeviceParams* params, auto*) {
    params->device->ordinal = params->ordinal;
  };
  functions.destroy_device = Nothing;
  functions.create_device_fns = Nothing;
  functions.destroy_device_fns = Nothing;
  functions.create_stream_executor = CreateExecutor;
  functions.destroy_stream_executor = Nothing;
  functions.create_timer_fns = Nothing;
  functions.destroy_timer_fns = Nothing;
}
