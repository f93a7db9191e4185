// Cases for the callbacks that describe a device, and those that destroy it.
#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tenon/host/inspection.h"
#include "tenon/testing/cases/executor.h"

namespace tenon::conformance {
namespace {

void TestStructSizes(Trial& trial) {
  const std::vector<std::string_view> overruns = FindOverruns(trial.device());
  trial.Expect(
      Rule::kNone, overruns.empty(),
      absl::StrCat("it wrote past the struct_size that the host gave for ",
                   absl::StrJoin(overruns, " and "), ", which corrupts TensorFlow 2.19's memory"));
}

void TestDeviceProperties(Trial& trial) {
  Executor executor(trial);
  executor.Allocate();

  int64_t available = -1;
  int64_t total = -1;
  trial.Expect(Rule::kNone, executor.se.device_memory_usage(executor.device(), &available, &total),
               "device_memory_usage returned false, which TensorFlow cannot work with");
  trial.Expect(Rule::kNone, 0 <= available && available <= total,
               absl::StrCat("device_memory_usage reports ", available, " bytes available of ",
                            total, ": expected 0 <= available <= total"));

  internal::Padded<SP_AllocatorStats> stats(SP_ALLOCATORSTATS_STRUCT_SIZE);
  if (executor.se.get_allocator_stats(executor.device(), &stats) != 0) {
    trial.Expect(Rule::kNone, stats.bytes_in_use >= 0 && stats.num_allocs >= 0,
                 absl::StrCat("get_allocator_stats reports bytes_in_use ", stats.bytes_in_use,
                              " and num_allocs ", stats.num_allocs, ": neither may be negative"));
  }

  // Any result is valid, so only a crash or a hang fails these.
  const SP_DeviceFns& functions = executor.platform().device_functions;
  if (functions.get_numa_node != nullptr) functions.get_numa_node(executor.device());
  if (functions.get_memory_bandwidth != nullptr) functions.get_memory_bandwidth(executor.device());
  if (functions.get_gflops != nullptr) functions.get_gflops(executor.device());
}

// The order is that of TensorFlow's destructors. Only a crash or a hang fails it.
void TestTeardown(Trial& trial) {
  // The host keeps these constant, but it never uses the device after this case.
  internal::Platform* platform = nullptr;
  SP_Device* device = nullptr;
  {
    const Executor executor(trial);
    platform = const_cast<internal::Platform*>(&executor.platform());
    device = const_cast<SP_Device*>(executor.device());
  }
  const SP_PlatformFns& functions = platform->functions;
  platform->executor.destroy_stream(device, trial.device().stream());
  functions.destroy_device(&platform->platform, device);
  functions.destroy_device_fns(&platform->platform, &platform->device_functions);
  functions.destroy_stream_executor(&platform->platform, &platform->executor);
  platform->destroy_platform(&platform->platform);
  platform->destroy_platform_fns(&platform->functions);
}

}  // namespace

void AddPlatformCases(Suite& suite) {
  AddExecutorCase(suite, "struct-sizes", TestStructSizes);
  AddExecutorCase(suite, "device-properties", TestDeviceProperties);
  AddExecutorCase(suite, "teardown", TestTeardown, {.loses_device = true});
}

}  // namespace tenon::conformance
