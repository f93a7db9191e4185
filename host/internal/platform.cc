#include "tenon/host/internal/platform.h"

#include <algorithm>
#include <cstring>
#include <initializer_list>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "tenon/host/internal/errors.h"
#include "tenon/host/internal/symbol_traps.h"
#include "tenon/kernel_api/status_macros.h"

namespace tenon::internal {
namespace {

constexpr int kMaxDevices = 4096;

struct Callback {
  std::string_view name;
  bool is_set;
};

#define TN_CALLBACK(owner, member) \
  Callback { #member, (owner).member != nullptr }

absl::Status Require(std::string_view owner, std::initializer_list<Callback> callbacks) {
  for (const auto& [name, is_set] : callbacks) {
    if (!is_set) return FailedPrecondition("the callback ", owner, ".", name, " is null");
  }
  return absl::OkStatus();
}

// Members past the size that the plugin declares are not its own, and count as unset.
template <class Struct>
absl::Status TrimToDeclaredSize(std::string_view name, Struct& filled) {
  const size_t size = filled.struct_size;
  if (size < 2 * sizeof(void*)) return FailedPrecondition(name, ".struct_size is ", size);
  if (size < sizeof filled)
    std::memset(reinterpret_cast<char*>(&filled) + size, 0, sizeof filled - size);
  return absl::OkStatus();
}

absl::Status CheckName(std::string_view member, const char* name) {
  if (name == nullptr) return FailedPrecondition("SP_Platform.", member, " is null");
  const std::string_view text = name;
  const auto is_allowed = [](char c) { return absl::ascii_isupper(c) || c == '_'; };
  if (absl::ascii_isupper(*name) && std::ranges::all_of(text, is_allowed)) return absl::OkStatus();
  return FailedPrecondition("SP_Platform.", member, " is '", absl::CHexEscape(text),
                            "', which does not match [A-Z][A-Z_]*");
}

absl::Status CheckPlatformFunctions(const SP_PlatformFns& functions) {
  return Require("SP_PlatformFns", {
                                       TN_CALLBACK(functions, get_device_count),
                                       TN_CALLBACK(functions, create_device),
                                       TN_CALLBACK(functions, destroy_device),
                                       TN_CALLBACK(functions, create_device_fns),
                                       TN_CALLBACK(functions, destroy_device_fns),
                                       TN_CALLBACK(functions, create_stream_executor),
                                       TN_CALLBACK(functions, destroy_stream_executor),
                                   });
}

// TensorFlow needs the fills and host_callback too, but plugins for its older releases lack them.
absl::Status CheckExecutor(const SP_StreamExecutor& executor) {
  return Require("SP_StreamExecutor", {
                                          TN_CALLBACK(executor, allocate),
                                          TN_CALLBACK(executor, deallocate),
                                          TN_CALLBACK(executor, host_memory_allocate),
                                          TN_CALLBACK(executor, host_memory_deallocate),
                                          TN_CALLBACK(executor, get_allocator_stats),
                                          TN_CALLBACK(executor, device_memory_usage),
                                          TN_CALLBACK(executor, create_stream),
                                          TN_CALLBACK(executor, destroy_stream),
                                          TN_CALLBACK(executor, create_stream_dependency),
                                          TN_CALLBACK(executor, get_stream_status),
                                          TN_CALLBACK(executor, create_event),
                                          TN_CALLBACK(executor, destroy_event),
                                          TN_CALLBACK(executor, get_event_status),
                                          TN_CALLBACK(executor, record_event),
                                          TN_CALLBACK(executor, wait_for_event),
                                          TN_CALLBACK(executor, memcpy_dtoh),
                                          TN_CALLBACK(executor, memcpy_htod),
                                          TN_CALLBACK(executor, memcpy_dtod),
                                          TN_CALLBACK(executor, sync_memcpy_dtoh),
                                          TN_CALLBACK(executor, sync_memcpy_htod),
                                          TN_CALLBACK(executor, block_host_for_event),
                                          TN_CALLBACK(executor, synchronize_all_activity),
                                      });
}

}  // namespace

absl::Status Platform::Initialize(decltype(&SE_InitPlugin) init_plugin) {
  Padded<SE_PlatformRegistrationParams> params(SE_PLATFORM_REGISTRATION_PARAMS_STRUCT_SIZE);
  params.major_version = SE_MAJOR;
  params.minor_version = SE_MINOR;
  params.patch_version = SE_PATCH;
  params.platform = &platform;
  params.platform_fns = &functions;
  // Called from here, since the plugin finds its host by the return address.
  TN_RETURN_IF_ERROR(CallPlugin("SE_InitPlugin", init_plugin, &params));
  if (params.major_version != SE_MAJOR) {
    return FailedPrecondition("it is built for ABI version ", params.major_version, ".",
                              params.minor_version, ", and this host has ", SE_MAJOR, ".",
                              SE_MINOR);
  }
  TN_RETURN_IF_ERROR(
      Require("SE_PlatformRegistrationParams",
              {TN_CALLBACK(params, destroy_platform), TN_CALLBACK(params, destroy_platform_fns)}));
  destroy_platform = params.destroy_platform;
  destroy_platform_fns = params.destroy_platform_fns;
  TN_RETURN_IF_ERROR(TrimToDeclaredSize<SP_Platform>("SP_Platform", platform));
  TN_RETURN_IF_ERROR(CheckName("name", platform.name));
  TN_RETURN_IF_ERROR(CheckName("type", platform.type));
  type = platform.type;
  TN_RETURN_IF_ERROR(TrimToDeclaredSize<SP_PlatformFns>("SP_PlatformFns", functions));
  TN_RETURN_IF_ERROR(CheckPlatformFunctions(functions));

  Padded<SE_CreateDeviceFnsParams> device_params(SE_CREATE_DEVICE_FNS_PARAMS_STRUCT_SIZE);
  device_params.device_fns = &device_functions;
  TN_RETURN_IF_ERROR(
      CallPlugin("create_device_fns", functions.create_device_fns, &platform, &device_params));

  Padded<SE_CreateStreamExecutorParams> executor_params(
      SE_CREATE_STREAM_EXECUTOR_PARAMS_STRUCT_SIZE);
  executor_params.stream_executor = &executor;
  TN_RETURN_IF_ERROR(CallPlugin("create_stream_executor", functions.create_stream_executor,
                                &platform, &executor_params));
  TN_RETURN_IF_ERROR(TrimToDeclaredSize<SP_StreamExecutor>("SP_StreamExecutor", executor));
  return CheckExecutor(executor);
}

absl::StatusOr<int> Platform::CountDevices() const {
  if (functions.get_device_count == nullptr) return 0;
  int count = 0;
  TN_RETURN_IF_ERROR(CallPlugin("get_device_count", functions.get_device_count, &platform, &count));
  if (count >= 0 && count <= kMaxDevices) return count;
  return FailedPrecondition("it reports ", count, " devices, which is not from 0 to ", kMaxDevices);
}

}  // namespace tenon::internal
