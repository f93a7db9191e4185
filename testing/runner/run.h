// One plugin's run, from loading to exit.
#pragma once

#include <ostream>
#include <string>

#include "tenon/testing/report.h"
#include "tenon/testing/runner/plan.h"

namespace tenon::conformance {

// Runs the plan's cases on `plugin`, and tells of them on `out`, unless the input is bad.
Report RunPlugin(const Plan& plan, const std::string& plugin, std::ostream& out);

}  // namespace tenon::conformance
