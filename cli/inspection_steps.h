// Runs the steps of `tenon inspect` in a child process, and merges what they find.
#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"

namespace tenon::cli {

using Findings = nlohmann::ordered_json;

// A step's findings have this key if its process cannot continue with the next step.
inline constexpr const char* kStopKey = "stop";

struct Step {
  const char* activity;
  std::function<Findings()> run;
};

// Converts a crash or a timeout to findings. `output` is what the step printed.
using FailureHandler = absl::FunctionRef<Findings(std::string_view text, std::string_view output)>;

// Each value in `found` replaces the one in `findings`. The exception is a host's verdict, an
// object with the key "loads": its reasons accumulate.
void MergeFindings(const Findings& found, Findings& findings);

// Each step reports separately, so its findings outlast a crash in a later one. `timeout` applies
// to each step.
void RunSteps(std::span<const Step> steps, FailureHandler describe_failure, absl::Duration timeout,
              Findings& findings);

}  // namespace tenon::cli
