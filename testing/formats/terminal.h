// A run as the terminal shows it.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "tenon/testing/report.h"

namespace tenon::conformance {

// Writes one line to standard error.
void Complain(std::string_view message);

// Replaces the last progress line, on a terminal only. Empty text clears it.
void ShowProgress(std::string_view text);

// The device, the profile and the read path.
std::string FormatHeading(const Report& report);

// Describes failures as they come, and keeps quiet about those that would bury the rest.
class FailureDigest {
 public:
  // Empty for a failure that differs only in dtype from an earlier one, or that is one too many.
  std::string Add(const Result& failure);

  // Says how many were left out, if any.
  std::string Finish() const;

 private:
  std::set<std::string> kinds_;
  std::set<std::string> backtraces_;
  int omitted_ = 0;
};

// One row for each op and one column for each dtype, then remarks and the totals.
std::string FormatSummary(const Report& report);

}  // namespace tenon::conformance
