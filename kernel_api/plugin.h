// A plugin's entry points.
#pragma once

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "tenon/kernel_api/device.h"
#include "tenon/kernel_api/device_list.h"
#include "tenon/kernel_api/device_type.h"
#include "tenon/kernel_api/host.h"
#include "tenon/kernel_api/status.h"
#include "tenon/kernel_api/stream_executor.h"

// Defines the entry points of a plugin whose devices are called `device_type`:N. `PlatformClass`
// derives from tenon::plugin::Platform. The last argument is a function, Status(const char*
// device_type), that registers the kernels; it runs only if there are devices.
#define TN_DEFINE_PLUGIN(device_type, PlatformClass, ...)                                          \
  static_assert(::tenon::plugin::IsDeviceType(device_type),                                        \
                "a device type has only A to Z and _, and starts with a letter");                  \
  static_assert(!::tenon::plugin::IsReservedDeviceType(device_type),                               \
                "TensorFlow keeps that device type for itself");                                   \
  void SE_InitPlugin(SE_PlatformRegistrationParams* params, TF_Status* /*status*/) {               \
    ::tenon::plugin::internal::InitPlugin<PlatformClass>(device_type, __builtin_return_address(0), \
                                                         *params);                                 \
  }                                                                                                \
  void TF_InitKernel() { ::tenon::plugin::internal::InitKernels(__VA_ARGS__); }

namespace tenon::plugin::internal {

// Nothing here is destroyed at exit, when other threads may still be calling.
struct PluginState {
  const char* device_type = nullptr;
  Platform* platform = nullptr;
  DeviceList* devices = nullptr;  // Null if the plugin cannot work.
  std::once_flag devices_probed;
  int loads = 0;
};
[[gnu::visibility("hidden")]] inline PluginState state;

// Writes as much of `value` as the host has room for.
template <class Struct>
void FillPreset(Struct* preset, Struct value) {
  value.struct_size = std::min(value.struct_size, preset->struct_size);
  std::memcpy(preset, &value, value.struct_size);
}

inline void Explain(const char* text) {
  if (HostIsTenon()) {
    AddNote(text);
  } else {
    std::fprintf(stderr, "%s plugin: %s\n", state.device_type, text);
  }
}

// TensorFlow fails every op, on the CPU too, if one of the devices that it counted does not open.
// So it is told only of those that have opened. Tenon's host reports such a failure on first use.
inline int CountDevices() {
  if (state.devices == nullptr) return 0;
  if (!HostIsTenon()) {
    IgnoreErrors([] {
      std::call_once(state.devices_probed, [] {
        for (const std::string& message : state.devices->RemoveUnavailableDevices())
          Explain(message.c_str());
      });
    });
  }
  return state.devices->size();
}

inline Status CreateDevice(SE_CreateDeviceParams& params) {
  if (state.devices == nullptr) return Error(TF_UNAVAILABLE, "the plugin has no devices");
  TN_ASSIGN_OR_RETURN(Device* const device, state.devices->Open(params.ordinal));
  auto* description = new Device::Description(device->Describe());
  FillPreset(params.device, {.struct_size = SP_DEVICE_STRUCT_SIZE,
                             .ext = description,
                             .ordinal = params.ordinal,
                             .device_handle = device,
                             .hardware_name = description->hardware.c_str(),
                             .device_vendor = description->vendor.c_str()});
  return {};
}

// `platform->ext` is null for a load that was declined.
inline SP_PlatformFns MakePlatformFns() {
  return {
      .struct_size = SP_PLATFORM_FNS_STRUCT_SIZE,
      .get_device_count = [](auto* platform, int* count,
                             auto*) { *count = platform->ext != nullptr ? CountDevices() : 0; },
      .create_device =
          [](auto*, SE_CreateDeviceParams* params, TF_Status* status) {
            Report(status, [&] { return CreateDevice(*params); });
          },
      .destroy_device = [](auto*, auto*) {},
      .create_device_fns =
          [](auto*, SE_CreateDeviceFnsParams* params, auto*) {
            FillPreset(params->device_fns, {.struct_size = SP_DEVICE_FNS_STRUCT_SIZE});
          },
      .destroy_device_fns = [](auto*, auto*) {},
      .create_stream_executor =
          [](auto*, SE_CreateStreamExecutorParams* params, auto*) {
            FillPreset(params->stream_executor, MakeStreamExecutor());
          },
      .destroy_stream_executor = [](auto*, auto*) {},
      .create_timer_fns = [](auto*, auto*, auto*) {},
      .destroy_timer_fns = [](auto*, auto*) {},
  };
}

inline void DeclareExtensions(const TN_Api* api) {
  api->TN_DeclareTraits(TN_TRAIT_UPLOAD_CONSUMES_SOURCE | TN_TRAIT_COPIES_BETWEEN_DEVICES);
  api->TN_AddCounter("submissions",
                     [](const SP_Device* device) { return DeviceOf(device).Submissions(); });
  if (TN_API_HAS(api, TN_SetFailureInjector)) {
    api->TN_SetFailureInjector([](const SP_Device* device, TF_Status* status) {
      Report(status, [&] { return DeviceOf(device).InjectFailure(); });
    });
  }
}

template <class PlatformClass>
Status Discover(const void* caller, int host_major_version) {
  if (const char* missing = TN_BindHost(&host, caller)) {
    return Error(TF_UNIMPLEMENTED, "the host does not export ", missing);
  }
  if (host_major_version != SE_MAJOR) {
    return Error(TF_UNIMPLEMENTED, "the host has ABI version ", host_major_version, ", not ",
                 SE_MAJOR);
  }
  if (HostIsTenon()) DeclareExtensions(host.extension);
  state.platform = new PlatformClass();
  TN_ASSIGN_OR_RETURN(DeviceList devices, DeviceList::Discover(*state.platform, state.device_type));
  if (devices.size() > 1) allocation_registry = new AllocationRegistry();
  state.devices = new DeviceList(std::move(devices));
  return {};
}

// Never fails, since that would abort TensorFlow: a plugin that cannot work has no devices.
template <class PlatformClass>
void InitPlugin(const char* device_type, const void* caller,
                SE_PlatformRegistrationParams& params) {
  SP_Platform platform = {.struct_size = SP_PLATFORM_STRUCT_SIZE,
                          .name = device_type,
                          .type = device_type,
                          .use_bfc_allocator = true,
                          .force_memory_growth = true};
  if (state.loads++ == 0) {
    state.device_type = device_type;
    platform.ext = &state;
    const Status status =
        CatchAll([&] { return Discover<PlatformClass>(caller, params.major_version); });
    if (!status.ok()) Explain(status.message());
  } else {
    // A loaded image serves its first host for life. TensorFlow aborts on a name that it has seen.
    IgnoreErrors([&] {
      auto* name =
          new std::string(Text(device_type, "_ALREADY_LOADED", std::string(state.loads - 2, '_')));
      platform.name = platform.type = name->c_str();
    });
  }
  FillPreset(params.platform, platform);
  FillPreset(params.platform_fns, MakePlatformFns());
  params.major_version = SE_MAJOR;
  params.minor_version = SE_MINOR;
  params.patch_version = SE_PATCH;
  params.destroy_platform = [](auto*) {};
  params.destroy_platform_fns = [](auto*) {};
}

template <class Register>
void InitKernels(Register register_kernels) {
  if (state.loads != 1 || state.devices == nullptr || state.devices->size() == 0) return;
  const Status status = CatchAll([&] { return register_kernels(state.device_type); });
  if (status.ok()) return;
  delete std::exchange(state.devices, nullptr);  // So that no one runs on half of the kernels.
  Explain(status.message());
}

}  // namespace tenon::plugin::internal
