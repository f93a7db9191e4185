#include "tenon/cli/inspection_steps.h"

#include <string>
#include <variant>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "tenon/testing/runner/subprocess.h"

namespace tenon::cli {

void MergeFindings(const Findings& found, Findings& findings) {
  for (const auto& [key, value] : found.items()) {
    if (key == kStopKey) continue;
    Findings& entry = findings[key];
    if (!entry.contains("loads")) {
      entry = value;
      continue;
    }
    for (const char* list : {"problems", "unknowns"}) {
      for (const Findings& reason : value.value(list, Findings::array())) {
        if (!absl::c_linear_search(entry[list], reason)) entry[list].push_back(reason);
      }
    }
    const bool is_unknown = entry["problems"].empty() && !entry["unknowns"].empty();
    entry["loads"] = is_unknown ? Findings() : Findings(entry["problems"].empty());
  }
}

void RunSteps(std::span<const Step> steps, FailureHandler describe_failure, absl::Duration timeout,
              Findings& findings) {
  const auto serve = [steps](std::string_view activity) {
    return absl::c_find_if(steps, [&](const Step& step) { return step.activity == activity; })
        ->run()
        .dump(-1, ' ', /*ensure_ascii=*/false, Findings::error_handler_t::replace);
  };
  const auto child = conformance::Subprocess::Start(serve, timeout);
  if (!child.ok()) return MergeFindings(describe_failure(child.status().message(), ""), findings);
  std::string output;
  for (const Step& step : steps) {
    const conformance::OrDeath<std::string> reply = (*child)->Call(step.activity);
    output += (*child)->output();
    Findings found;
    if (const auto* death = std::get_if<conformance::Death>(&reply)) {
      found =
          describe_failure(absl::StrCat("while ", step.activity, ", the process ", death->cause),
                           (*child)->output());
      found.update({{"backtrace", death->backtrace}, {"output", output}, {kStopKey, true}});
    } else {
      found = Findings::parse(std::get<std::string>(reply), nullptr, /*allow_exceptions=*/false);
      if (!found.is_object()) {
        found = describe_failure("the report on it is damaged or too long", "");
        found[kStopKey] = true;
      }
      // The output that goes with a backtrace is kept.
      if (findings["backtrace"].get<std::string>().empty()) found["output"] = output;
    }
    MergeFindings(found, findings);
    if (found.contains(kStopKey)) return;
  }
}

}  // namespace tenon::cli
