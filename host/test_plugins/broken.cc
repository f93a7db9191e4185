// A plugin of type $TENON_TEST_TYPE that loads wrongly in the way that $TENON_TEST_FAULT names.
// Each copy of the file is a fresh plugin.
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>

#include "tenon/examples/scalar/backend.h"
#include "tenon/kernel_api/plugin.h"
#include "tenon/kernel_api/registration.h"
#include "tenon/variable_ops/assign.h"

namespace {

using namespace tenon::plugin;

std::string_view Setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool Has(std::string_view fault) { return Setting("TENON_TEST_FAULT") == fault; }

// Clears the pointer at the offset that follows `prefix` in the fault's name.
void ClearMember(std::string_view prefix, void* owner) {
  const std::string_view fault = Setting("TENON_TEST_FAULT");
  if (!fault.starts_with(prefix)) return;
  std::memset(static_cast<char*>(owner) + std::stoi(std::string(fault.substr(prefix.size()))), 0,
              sizeof(void*));
}

void CreateExecutor(const SP_Platform* /*platform*/, SE_CreateStreamExecutorParams* params,
                    TF_Status* /*status*/) {
  SP_StreamExecutor& executor = *params->stream_executor;
  executor = internal::MakeStreamExecutor();
  ClearMember("null-executor-", &executor);
  if (Has("short-executor"))
    executor.struct_size = offsetof(SP_StreamExecutor, synchronize_all_activity);
  if (Has("zero-size")) executor.struct_size = 0;
  if (Has("executor-of-2.22")) {
    executor.struct_size += sizeof(void*);
    std::memset(&executor + 1, 0xFF, sizeof(void*));
  }
  if (Has("long-executor")) {
    executor.struct_size += 64;
    std::memset(&executor + 1, 0xFF, 64);
  }
}

// Reports two devices, of which only the second opens.
void MakeFirstDeviceBusy(SP_PlatformFns& functions) {
  static const auto create_device = functions.create_device;
  functions.get_device_count = [](auto*, int* count, auto*) { *count = 2; };
  functions.create_device = [](auto* platform, SE_CreateDeviceParams* params, TF_Status* status) {
    if (params->ordinal == 0) return host.TF_SetStatus(status, TF_UNAVAILABLE, "it is in use");
    params->ordinal = 0;
    create_device(platform, params, status);
  };
}

[[maybe_unused]] Status Register(const char* type) {
  TN_RETURN_IF_ERROR(DefineOp({.name = Text("OpOf", type)}));
  const KernelSpec assign = {"AssignVariableOp", type, {{"dtype", tenon::DType::kFloat}}};
  TN_RETURN_IF_ERROR(RegisterKernel<AssignKernel>(assign));
  if (Has("kernel-twice")) return RegisterKernel<AssignKernel>(assign);
  if (Has("gives-up")) return InvalidArgument("no firmware");
  if (Has("bad-spec")) return DefineOp({.name = "Bad", .inputs = {"x: flaot"}});
  if (Has("redefines")) return DefineOp({.name = "ReadVariableOp"});
  return {};
}

}  // namespace

#ifdef UNRESOLVED_SYMBOL
extern "C" void NoSuchFunction();
#endif

void SE_InitPlugin(SE_PlatformRegistrationParams* params, TF_Status* status) {
  const auto* type = new std::string(Setting("TENON_TEST_TYPE"));
  internal::InitPlugin<scalar::Platform<>>(type->c_str(), __builtin_return_address(0), *params);
  params->platform->ext = const_cast<std::string*>(type);
  params->platform_fns->create_stream_executor = CreateExecutor;
  ClearMember("null-platform-", params->platform_fns);
  if (Has("first-device-busy")) MakeFirstDeviceBusy(*params->platform_fns);
  if (Has("version")) params->major_version = 1;
  if (Has("init-fails")) host.TF_SetStatus(status, TF_UNAVAILABLE, "no licence");
#ifdef UNRESOLVED_SYMBOL
  NoSuchFunction();
#endif
}

#ifndef NO_INIT_KERNEL
void TF_InitKernel() { internal::InitKernels(Register); }
#endif
