// The structs have the layouts of TensorFlow's grappler.h and pluggable_profiler.h. They are never
// freed, because the plugin may keep pointers to them.
#include "tenon/host/internal/optional_modules.h"

#include <dlfcn.h>

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "tenon/host/internal/errors.h"
#include "tenon/host/internal/platform.h"
#include "tenon/host/internal/symbol_traps.h"
#include "tenon/kernel_api/status_macros.h"

namespace tenon::internal {
namespace {

struct OptimizerConfigs {
  size_t struct_size;
  void* ext;
  int32_t builtin_pass_states[19];
};

struct Optimizer {
  size_t struct_size;
  void *ext, *create_func, *optimize_func, *destroy_func;
};

struct OptimizerParams {
  size_t struct_size;
  void* ext;
  int32_t major_version, minor_version, patch_version;
  const char* device_type;
  OptimizerConfigs* optimizer_configs;
  Optimizer* optimizer;
};

struct Profiler {
  size_t struct_size;
  void* ext;
  const char* device_type;
};

struct ProfilerFunctions {
  size_t struct_size;
  void *ext, *start, *stop, *collect_data_xspace;
};

struct ProfilerParams {
  size_t struct_size;
  void* ext;
  int32_t major_version, minor_version, patch_version;
  Profiler* profiler;
  ProfilerFunctions* profiler_fns;
  void *destroy_profiler, *destroy_profiler_fns;
};

template <class Struct>
Struct& AllocateStruct(size_t struct_size = sizeof(Struct)) {
  return *new Padded<Struct>(struct_size);
}

template <class Params>
absl::Status CallInitializer(std::string_view name, void* function, Params& params) {
  params.patch_version = 1;  // Both interfaces have version 0.0.1.
  return CallPlugin(name, reinterpret_cast<void (*)(Params*, TF_Status*)>(function), &params);
}

absl::Status CheckNotNull(std::initializer_list<std::pair<std::string_view, const void*>> members) {
  for (const auto& [name, value] : members) {
    if (value == nullptr) return FailedPrecondition(name, " is null");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status InitializeGraphOptimizer(void* image) {
  void* function = dlsym(image, "TF_InitGraph");
  if (function == nullptr) return absl::OkStatus();
  auto& params = AllocateStruct<OptimizerParams>();
  auto& optimizer = AllocateStruct<Optimizer>();
  params.optimizer = &optimizer;
  params.optimizer_configs =
      &AllocateStruct<OptimizerConfigs>(TF_OFFSET_OF_END(OptimizerConfigs, builtin_pass_states));
  TN_RETURN_IF_ERROR(CallInitializer("TF_InitGraph", function, params));
  return CheckNotNull({{"TP_OptimizerRegistrationParams.device_type", params.device_type},
                       {"TP_Optimizer.optimize_func", optimizer.optimize_func}});
}

absl::Status InitializeProfiler(void* image) {
  void* function = dlsym(image, "TF_InitProfiler");
  if (function == nullptr) return absl::OkStatus();
  auto& params = AllocateStruct<ProfilerParams>();
  auto& profiler = AllocateStruct<Profiler>();
  auto& functions = AllocateStruct<ProfilerFunctions>();
  params.profiler = &profiler;
  params.profiler_fns = &functions;
  TN_RETURN_IF_ERROR(CallInitializer("TF_InitProfiler", function, params));
  return CheckNotNull(
      {{"TF_ProfilerRegistrationParams.destroy_profiler", params.destroy_profiler},
       {"TF_ProfilerRegistrationParams.destroy_profiler_fns", params.destroy_profiler_fns},
       {"TP_Profiler.device_type", profiler.device_type},
       {"TP_ProfilerFns.start", functions.start},
       {"TP_ProfilerFns.stop", functions.stop},
       {"TP_ProfilerFns.collect_data_xspace", functions.collect_data_xspace}});
}

}  // namespace tenon::internal
