// The files that --junit, --json and --html name.
#pragma once

#include <span>

#include "absl/status/status.h"
#include "tenon/testing/report.h"
#include "tenon/testing/runner/plan.h"

namespace tenon::conformance {

// Checks that each can be written, and is not another file of the command. Changes none of them.
absl::Status CheckReportFiles(const Options& options);

// Writes all that it can, and returns the first error.
absl::Status WriteReportFiles(const Options& options, std::span<const Report> reports);

}  // namespace tenon::conformance
