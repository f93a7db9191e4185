// A float32 plugin with two devices whose addresses are handles. It aborts on an address that
// `allocate` did not return for that device, and on a transfer past the end of an allocation.
//
// With COPIES_BETWEEN_DEVICES it has type PEER, declares that trait and counts its transfers.
// $TENON_TEST_FAULT names a way to misbehave.
#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "tenon/kernel_api/c/extension.h"
#include "tenon/kernel_api/c/kernels.h"
#include "tenon/kernel_api/c/platform.h"
#include "tenon/kernel_api/c/variables.h"

struct SP_Stream_st {
  std::atomic<bool> has_failed = false;
  std::atomic<SP_Stream> dependency = nullptr;
  std::atomic<uint64_t> downloaded_bytes = 0;
  std::atomic<uint64_t> peer_copy_count = 0;
};

namespace {

#ifdef COPIES_BETWEEN_DEVICES
constexpr char kDeviceType[] = "PEER";
#else
constexpr char kDeviceType[] = "HANDLES";
#endif

SP_Stream_st streams[2];  // By ordinal.

bool HasFault(std::string_view fault) {
  const char* setting = std::getenv("TENON_TEST_FAULT");
  return setting != nullptr && setting == fault;
}

void Require(bool condition, const char* message) {
  if (condition) return;
  std::fprintf(stderr, "%s: %s\n", kDeviceType, message);
  std::abort();
}

struct Allocation {
  int ordinal;
  std::vector<char> bytes;
};

struct AllocationTable {
  std::mutex mutex;
  std::map<const void*, Allocation> by_handle;
  uintptr_t last_handle = 0;
};
AllocationTable& table = *new AllocationTable;

Allocation& FindAllocation(const void* handle) {
  const std::lock_guard lock(table.mutex);
  const auto entry = table.by_handle.find(handle);
  Require(entry != table.by_handle.end(), "the address is not a handle that allocate returned");
  return entry->second;
}

char* ResolveHandle(int ordinal, const SP_DeviceMemoryBase* memory, uint64_t bytes) {
  Allocation& allocation = FindAllocation(memory->opaque);
  Require(allocation.ordinal == ordinal, "the handle belongs to another device");
  Require(bytes <= allocation.bytes.size(), "the transfer is longer than the allocation");
  return allocation.bytes.data();
}

void Allocate(const SP_Device* device, uint64_t bytes, int64_t /*space*/,
              SP_DeviceMemoryBase* memory) {
  if (bytes > uint64_t{1} << 30) return;
  const std::lock_guard lock(table.mutex);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): nothing may dereference a handle.
  memory->opaque = reinterpret_cast<void*>(table.last_handle += uintptr_t{1} << 32);
  table.by_handle[memory->opaque] = {device->ordinal, std::vector<char>(bytes)};
}

void Deallocate(const SP_Device* /*device*/, SP_DeviceMemoryBase* memory) {
  const std::lock_guard lock(table.mutex);
  Require(table.by_handle.erase(memory->opaque) == 1, "deallocate got an unknown handle");
}

void Upload(const SP_Device* device, SP_Stream stream, SP_DeviceMemoryBase* dest,
            const void* source, uint64_t bytes, TF_Status* /*status*/) {
  std::memcpy(ResolveHandle(device->ordinal, dest, bytes), source, bytes);
  if (HasFault("queued-upload-fails")) stream->has_failed = true;
}

void Download(const SP_Device* device, SP_Stream stream, void* dest,
              const SP_DeviceMemoryBase* source, uint64_t bytes, TF_Status* /*status*/) {
  std::memcpy(dest, ResolveHandle(device->ordinal, source, bytes), bytes);
  stream->downloaded_bytes += bytes;
}

void Copy(const SP_Device* device, SP_Stream stream, SP_DeviceMemoryBase* dest,
          const SP_DeviceMemoryBase* source, uint64_t bytes, TF_Status* /*status*/) {
  const int dest_ordinal = FindAllocation(dest->opaque).ordinal;
  if (dest_ordinal != device->ordinal) {
    Require(stream == &streams[device->ordinal], "a peer copy is not on the source's stream");
    Require(stream->dependency.exchange(nullptr) == &streams[dest_ordinal],
            "a peer copy does not depend on the destination's stream");
    ++stream->peer_copy_count;
  }
  std::memcpy(ResolveHandle(dest_ordinal, dest, bytes),
              ResolveHandle(device->ordinal, source, bytes), bytes);
}

void FillExecutor(const SP_Platform* /*platform*/, SE_CreateStreamExecutorParams* params,
                  TF_Status* /*status*/) {
  SP_StreamExecutor& executor = *params->stream_executor;
  const auto do_nothing = [](auto...) {};
  executor.allocate = Allocate;
  executor.deallocate = Deallocate;
  executor.host_memory_allocate = [](auto*, uint64_t bytes) {
    return std::aligned_alloc(256, (bytes + 255) / 256 * 256);
  };
  executor.host_memory_deallocate = [](auto*, void* memory) { std::free(memory); };
  executor.get_allocator_stats = [](auto...) -> TF_Bool { return false; };
  executor.device_memory_usage = [](auto*, int64_t* available, int64_t* total) -> TF_Bool {
    *available = *total = int64_t{1} << 30;
    return true;
  };
  executor.create_stream = [](auto* device, SP_Stream* stream, auto*) {
    *stream = &streams[device->ordinal];
  };
  executor.destroy_stream = do_nothing;
  // A failure propagates along a dependency.
  executor.create_stream_dependency = [](auto*, SP_Stream dependent, SP_Stream other, auto*) {
    dependent->dependency = other;
    if (other->has_failed) dependent->has_failed = true;
  };
  executor.get_stream_status = [](auto*, SP_Stream stream, TF_Status* status) {
    if (stream->has_failed) TF_SetStatus(status, TF_INTERNAL, "queued work failed");
  };
  executor.create_event = do_nothing;
  executor.destroy_event = do_nothing;
  executor.get_event_status = [](auto...) { return SE_EVENT_COMPLETE; };
  executor.record_event = do_nothing;
  executor.wait_for_event = do_nothing;
  executor.block_host_for_event = do_nothing;
  executor.synchronize_all_activity = do_nothing;
  executor.memcpy_htod = Upload;
  executor.memcpy_dtoh = Download;
  executor.memcpy_dtod = Copy;
  executor.sync_memcpy_htod = [](auto* device, auto... arguments) {
    Upload(device, &streams[device->ordinal], arguments...);
  };
  executor.sync_memcpy_dtoh = [](auto* device, auto... arguments) {
    Download(device, &streams[device->ordinal], arguments...);
  };
  executor.mem_zero = [](auto* device, auto, auto* dest, uint64_t bytes, auto*) {
    std::memset(ResolveHandle(device->ordinal, dest, bytes), 0, bytes);
  };
  executor.memset = [](auto* device, auto, auto* dest, uint8_t value, uint64_t bytes, auto*) {
    std::memset(ResolveHandle(device->ordinal, dest, bytes), value, bytes);
  };
  executor.memset32 = [](auto* device, auto, auto* dest, uint32_t value, uint64_t bytes, auto*) {
    std::fill_n(reinterpret_cast<uint32_t*>(ResolveHandle(device->ordinal, dest, bytes)), bytes / 4,
                value);
  };
  executor.host_callback = [](auto*, auto, SE_StatusCallbackFn callback,
                              void* argument) -> TF_Bool {
    TF_Status* status = TF_NewStatus();
    callback(argument, status);
    TF_DeleteStatus(status);
    return true;
  };
}

std::span<float> GetElements(const TF_Tensor* tensor) {
  const auto count = static_cast<size_t>(TF_TensorElementCount(tensor));
  if (count == 0) return {};
  return {reinterpret_cast<float*>(FindAllocation(TF_TensorData(tensor)).bytes.data()), count};
}

void CopyTensor(TF_OpKernelContext* /*ctx*/, TF_Tensor* source, TF_Tensor* dest) {
  const std::span<float> elements = GetElements(source);
  if (!elements.empty())
    std::memcpy(GetElements(dest).data(), elements.data(), elements.size_bytes());
  TF_DeleteTensor(source);
  TF_DeleteTensor(dest);
}

void AddTensor(TF_OpKernelContext* /*ctx*/, TF_Tensor* variable, TF_Tensor* value, int /*op*/) {
  const std::span<float> sums = GetElements(variable);
  const std::span<float> operands = GetElements(value);
  for (size_t i = 0; i < sums.size(); ++i) sums[i] += operands[i];
  if (HasFault("overrun") && !sums.empty()) *(sums.data() + sums.size()) = 0;
  TF_DeleteTensor(variable);
  TF_DeleteTensor(value);
}

// The kernel's state is null unless it must validate the shape.
void* CreateAssign(TF_OpKernelConstruction* construction) {
  TF_Status* status = TF_NewStatus();
  TF_Bool validate_shape = false;
  TF_OpKernelConstruction_GetAttrBool(construction, "validate_shape", &validate_shape, status);
  TF_DeleteStatus(status);
  return validate_shape ? &table : nullptr;
}

// These two rely on the host to put an error on the context.
void RunAssign(void* state, TF_OpKernelContext* ctx) {
  TF_Status* status = TF_NewStatus();
  TF_AssignVariable(ctx, 0, 1, state != nullptr, CopyTensor, status);
  TF_DeleteStatus(status);
}

void RunAssignAdd(void* /*state*/, TF_OpKernelContext* ctx) {
  TF_Status* status = TF_NewStatus();
  TF_AssignUpdateVariable(ctx, 0, 1, 0, 0, CopyTensor, AddTensor, status);
  TF_DeleteStatus(status);
}

void RegisterKernel(const char* op, void* (*create)(TF_OpKernelConstruction*),
                    void (*compute)(void*, TF_OpKernelContext*),
                    const char* device_type = kDeviceType) {
  TF_Status* status = TF_NewStatus();
  TF_KernelBuilder* builder = TF_NewKernelBuilder(op, device_type, create, compute, nullptr);
  TF_KernelBuilder_TypeConstraint(builder, "dtype", TF_FLOAT, status);
  TF_RegisterKernelBuilder(op, builder, status);
  TF_DeleteStatus(status);
}

}  // namespace

void SE_InitPlugin(SE_PlatformRegistrationParams* params, TF_Status* /*status*/) {
  const auto do_nothing = [](auto...) {};
  params->platform->name = params->platform->type = kDeviceType;
  params->destroy_platform = do_nothing;
  params->destroy_platform_fns = do_nothing;
  SP_PlatformFns& functions = *params->platform_fns;
  functions.get_device_count = [](auto*, int* count, auto*) { *count = std::size(streams); };
  functions.create_device = [](auto*, SE_CreateDeviceParams* request, auto*) {
    request->device->ordinal = request->ordinal;
  };
  functions.destroy_device = do_nothing;
  functions.create_device_fns = do_nothing;
  functions.destroy_device_fns = do_nothing;
  functions.create_stream_executor = FillExecutor;
  functions.destroy_stream_executor = do_nothing;
#ifdef COPIES_BETWEEN_DEVICES
  const TN_Api& api = *TN_GetApi();
  api.TN_DeclareTraits(TN_TRAIT_COPIES_BETWEEN_DEVICES | TN_TRAIT_UPLOAD_CONSUMES_SOURCE);
  api.TN_AddCounter("downloaded_bytes", [](const SP_Device* device) -> uint64_t {
    return streams[device->ordinal].downloaded_bytes;
  });
  api.TN_AddCounter("peer_copies", [](const SP_Device* device) -> uint64_t {
    return streams[device->ordinal].peer_copy_count;
  });
#endif
}

void TF_InitKernel() {
  if (HasFault("no-kernels")) return;
  if (HasFault("cpu-kernel")) RegisterKernel("AssignVariableOp", CreateAssign, RunAssign, "CPU");
  RegisterKernel("AssignVariableOp", CreateAssign, RunAssign);
  RegisterKernel("AssignAddVariableOp", nullptr, RunAssignAdd);
}
