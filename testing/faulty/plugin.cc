// The entry points, and mistakes in loading, callbacks and exit.
#include "tenon/kernel_api/plugin.h"

#include <cstdlib>
#include <cstring>
#include <memory>
#include <utility>

#include "tenon/testing/faulty/backend.h"
#include "tenon/testing/faulty/callbacks.h"
#include "tenon/testing/faulty/kernels.h"

namespace faulty {
namespace {

namespace layer = tenon::plugin::internal;

// Volatile, so that the compiler keeps the null accesses below as they are written.
const char* volatile missing_setting = nullptr;
Backend* volatile driver = nullptr;

class FaultyPlatform : public Platform {
 public:
  Result<int> Discover() override {
    if (ChosenIndex() < 0)
      return InvalidArgument("TENON_FAULT must be none-queued, none-protected or a fault's name");
    // Parses a setting that only its author's machine has.
    if (Is("crash-at-load")) return static_cast<int>(std::strtol(missing_setting, nullptr, 10));
    return HasTwoDevices() ? 2 : 1;
  }

  Result<std::unique_ptr<Device>> Open(int /*ordinal*/) override {
    auto device = std::make_unique<Backend>();
    // Exit handlers run in reverse, so the driver goes before the handler that drains it.
    if (Is("crash-at-exit")) {
      driver = device.get();
      std::atexit([] { (void)driver->Synchronize(); });
      std::atexit([] { driver = nullptr; });
    }
    return {std::move(device)};
  }
};

void CreateExecutor(const SP_Platform* /*platform*/, SE_CreateStreamExecutorParams* params,
                    TF_Status* /*status*/) {
  SP_StreamExecutor executor = layer::MakeStreamExecutor();
  // Was never needed by the one host that its author tried.
  if (Is("null-callback")) executor.create_stream_dependency = nullptr;
  // Does not reset a fence that has been used before.
  if (Is("event-stale")) {
    executor.record_event = [](auto* device, auto*, SP_Event event, auto*) {
      auto& ticket = layer::EventOf(event).ticket;
      if (ticket == 0) ticket = layer::DeviceOf(device).Mark();
    };
  }
  // Takes any host memory for as good as another.
  if (Is("host-misaligned"))
    executor.host_memory_allocate = [](auto*, uint64_t bytes) { return std::malloc(bytes); };
  ApplyExecutorFault(executor);
  layer::FillPreset(params->stream_executor, executor);
  // Was built with newer headers, and sets their last callback without asking if there is room.
  if (Is("struct-overrun")) {
    char* end = reinterpret_cast<char*>(params->stream_executor) + SP_STREAMEXECUTOR_STRUCT_SIZE;
    std::memcpy(end, static_cast<const void*>(&executor.create_stream),
                sizeof executor.create_stream);
  }
}

decltype(SP_PlatformFns::create_device) create_device_correctly = nullptr;

void CreateDevice(const SP_Platform* platform, SE_CreateDeviceParams* params, TF_Status* status) {
  create_device_correctly(platform, params, status);
  // Likewise sets a member that only newer headers have.
  if (Is("device-overrun")) reinterpret_cast<char*>(params->device)[SP_DEVICE_STRUCT_SIZE] = 1;
}

Status RegisterKernels(const char* /*device_type*/) {
  TN_RETURN_IF_ERROR(RegisterCorrectKernels());
  TN_RETURN_IF_ERROR(RegisterArithmeticFault());
  TN_RETURN_IF_ERROR(RegisterDenseFault());
  TN_RETURN_IF_ERROR(RegisterLockFault());
  TN_RETURN_IF_ERROR(RegisterLockRequestFault());
  TN_RETURN_IF_ERROR(RegisterReferenceFault());
  TN_RETURN_IF_ERROR(RegisterSliceFault());
  return RegisterSparseFault();
}

}  // namespace
}  // namespace faulty

// TN_DEFINE_PLUGIN, with two callbacks of our own.
void SE_InitPlugin(SE_PlatformRegistrationParams* params, TF_Status* /*status*/) {
  faulty::layer::InitPlugin<faulty::FaultyPlatform>(faulty::kDeviceType,
                                                    __builtin_return_address(0), *params);
  params->platform_fns->create_stream_executor = faulty::CreateExecutor;
  faulty::create_device_correctly =
      std::exchange(params->platform_fns->create_device, faulty::CreateDevice);
  faulty::ApplyPlatformFault(*params->platform_fns);
}

void TF_InitKernel() { faulty::layer::InitKernels(faulty::RegisterKernels); }
