#include "tenon/testing/report.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"

namespace tenon::conformance {
namespace {

constexpr std::string_view kRuleTitles[] = {"",
                                            "dtypes and shapes",
                                            "snapshots",
                                            "copies",
                                            "atomicity",
                                            "a failed op changes nothing",
                                            "device loss",
                                            "index order",
                                            "arithmetic",
                                            "errors",
                                            "lifetimes"};

}  // namespace

int Report::Count(Standing standing) const {
  const auto reported = [](const Result& result) { return AsReported(result.standing); };
  return static_cast<int>(std::ranges::count(results, standing, reported));
}

bool Report::IsGood() const {
  return Count(Standing::kFailed) + Count(Standing::kNotRun) == 0 && Count(Standing::kPassed) > 0;
}

Table Report::Tabulate() const {
  Table table;
  for (const Result& result : results) {
    if (result.op.empty()) continue;
    Standing& cell = table[result.op][result.dtype];
    cell = std::max(cell, result.standing);
  }
  return table;
}

std::string_view NameOf(Standing standing) {
  constexpr std::string_view kNames[] = {"unsupported",   "out of memory", "passed", "unsupported",
                                         "known failure", "not run",       "failed"};
  return kNames[static_cast<int>(standing)];
}

std::string_view NameOf(Profile profile) {
  return profile == Profile::kTenon ? "tenon" : "tensorflow";
}

std::string Abbreviate(DType dtype) {
  return absl::StrReplaceAll(NameOf(dtype),
                             {{"float", "f"}, {"uint", "u"}, {"int", "i"}, {"complex", "c"}});
}

std::string DescribeFailure(Rule rule, std::string_view message) {
  if (rule == Rule::kNone) return std::string(message);
  const auto number = static_cast<int>(rule);
  return absl::StrCat("rule ", number, " (", kRuleTitles[number], "): ", message);
}

std::string DescribeTotals(const Report& report) {
  std::string text =
      absl::StrCat(report.Count(Standing::kPassed), " passed, ", report.Count(Standing::kFailed),
                   " failed, ", report.Count(Standing::kUnsupported), " unsupported");
  if (const int count = report.Count(Standing::kOutOfMemory); count > 0)
    absl::StrAppend(&text, ", ", count, " out of memory");
  if (const int count = report.Count(Standing::kKnownFailure); count > 0)
    absl::StrAppend(&text, ", ", count, " known to fail");
  if (const int count = report.Count(Standing::kNotRun); count > 0)
    absl::StrAppend(&text, ", ", count, " not run");
  return text;
}

std::string DescribeConstraints(const RegisteredKernel& kernel) {
  std::vector<std::string> parts;
  parts.reserve(kernel.constraints.size() + 1);
  for (const auto& [attribute, dtype] : kernel.constraints)
    parts.push_back(absl::StrCat(attribute, "=", NameOf(dtype)));
  if (!kernel.other_device_type.empty()) parts.push_back("device type " + kernel.other_device_type);
  return absl::StrJoin(parts, ", ");
}

std::string DescribeKernel(const RegisteredKernel& kernel) {
  const std::string constraints = DescribeConstraints(kernel);
  return constraints.empty() ? kernel.op : absl::StrCat(kernel.op, " (", constraints, ")");
}

std::string DescribeCoverage(const KernelCoverage& coverage) {
  std::string text = absl::StrCat(coverage.untested.size(), " of ", coverage.registered_count,
                                  " registered kernels had no case");
  const auto excluded_count =
      coverage.registered_count - coverage.tested_count - std::ssize(coverage.untested);
  if (excluded_count > 0)
    absl::StrAppend(&text, ", and --filter excluded the cases of ", excluded_count, " more");
  return text;
}

bool IsAbsent(const Table::value_type& row) {
  return std::ranges::all_of(row.second, [](const auto& cell) {
    return AsReported(cell.second) == Standing::kUnsupported;
  });
}

}  // namespace tenon::conformance
