// The only part of the runner that touches a plugin. Unless the plan says otherwise, it does so in
// a process of its own, which is gone after any Death.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "tenon/testing/report.h"
#include "tenon/testing/runner/coverage.h"
#include "tenon/testing/runner/plan.h"
#include "tenon/testing/runner/subprocess.h"

namespace tenon::conformance {

struct Loaded {
  std::string error;          // If it is not empty, there is no device.
  bool is_bad_input = false;  // The error is the user's, not the plugin's.
  DeviceInfo device;
  bool uses_extension = false;
  std::vector<RegisteredKernel> kernels;
  std::vector<bool> has_required;  // For each of the plan's requirements, whether it has a kernel.
};

struct Ran {
  Outcome outcome;
  bool is_device_lost = false;
};

class Worker {
 public:
  Worker(const Plan& plan, std::filesystem::path plugin)
      : plan_(plan), plugin_(std::move(plugin)) {}

  // Starts afresh: loads the plugin and opens the device.
  OrDeath<Loaded> Load();

  // `test` is one of the plan's selection.
  OrDeath<Ran> Run(const Case& test, Profile profile);

  // The indices in Loaded::kernels of those that have run since the last call, even if they
  // crashed.
  std::vector<size_t> TakeExecutedKernels(size_t kernel_count) {
    return executed_kernels_.TakeSetIndices(kernel_count);
  }

  // Lets the process exit, with the plugin's destructors and exit handlers.
  std::optional<Death> Finish();

  // The end of what the plugin printed during the last call.
  std::string output() const { return process_ != nullptr ? process_->output() : ""; }

 private:
  template <class Reply>
  OrDeath<Reply> Ask(std::string_view request);

  // These run in the worker's process.
  std::string Answer(std::string_view request);
  Loaded LoadHere();

  const Plan& plan_;
  const std::filesystem::path plugin_;
  KernelFlags executed_kernels_;
  std::unique_ptr<Subprocess> process_;
  Device* device_ = nullptr;  // Only in the worker's process.
};

}  // namespace tenon::conformance
