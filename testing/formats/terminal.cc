#include "tenon/testing/formats/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <map>
#include <span>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "tenon/testing/formats/escape.h"

namespace tenon::conformance {
namespace {

constexpr size_t kMaxFailures = 12;
constexpr size_t kMaxListed = 12;
constexpr size_t kMaxOutputLines = 8;
constexpr size_t kMaxKernelsPerLine = 4;

// By Standing.
constexpr std::string_view kCellTexts[] = {"-", "oom", "ok", "-", "xf", "?", "FAIL"};

std::string LastLines(std::string_view text) {
  const std::vector<std::string_view> lines = absl::StrSplit(text, '\n', absl::SkipEmpty());
  return absl::StrJoin(std::span(lines).last(std::min(lines.size(), kMaxOutputLines)), "\n");
}

std::string FormatTable(Table table) {
  const size_t absent = std::erase_if(table, IsAbsent);
  int width = 0;
  for (const auto& [op, cells] : table) width = std::max(width, static_cast<int>(op.size()));

  std::string text;
  const auto add_line = [&](std::string_view label, const auto& text_of) {
    absl::StrAppendFormat(&text, "%-*s", width, label);
    for (const DType dtype : kElementDTypes) absl::StrAppendFormat(&text, " %4s", text_of(dtype));
    absl::StripTrailingAsciiWhitespace(&text);
    text += '\n';
  };
  if (!table.empty()) add_line("", Abbreviate);
  for (const auto& [op, cells] : table) {
    add_line(op, [&](DType dtype) {
      return cells.contains(dtype) ? kCellTexts[static_cast<int>(cells.at(dtype))] : "";
    });
  }
  for (const Standing standing : {Standing::kUnsupported, Standing::kOutOfMemory,
                                  Standing::kKnownFailure, Standing::kNotRun}) {
    const std::string_view mark = kCellTexts[static_cast<int>(standing)];
    if (absl::StrContains(text, absl::StrCat(" ", mark)))
      absl::StrAppend(&text, mark, " means ", NameOf(standing), ".\n");
  }
  if (absent > 0) absl::StrAppend(&text, "Ops with no supported dtype: ", absent, "\n");
  return text;
}

// `overflow_suffix` follows the count of the items that are omitted.
std::string FormatList(std::string_view title, std::span<const std::string> items,
                       std::string_view overflow_suffix = "") {
  if (items.empty()) return "";
  std::string text = absl::StrCat(title, ":\n");
  for (const std::string& item : items.first(std::min(items.size(), kMaxListed)))
    absl::StrAppend(&text, "  ", Printable(item), "\n");
  if (items.size() > kMaxListed)
    absl::StrAppend(&text, "  and ", items.size() - kMaxListed, " more", overflow_suffix, "\n");
  return text;
}

// As in "Relu (T=float32) (T=float16)". All of `kernels` have one op.
std::string FormatKernelsOfOp(std::span<const RegisteredKernel> kernels) {
  std::string line = kernels.front().op;
  for (const RegisteredKernel& kernel :
       kernels.first(std::min(kernels.size(), kMaxKernelsPerLine))) {
    const std::string constraints = DescribeConstraints(kernel);
    if (!constraints.empty()) absl::StrAppend(&line, " (", constraints, ")");
  }
  if (kernels.size() > kMaxKernelsPerLine)
    absl::StrAppend(&line, " and ", kernels.size() - kMaxKernelsPerLine, " more");
  return line;
}

// One line for each op. Ops that have cases come first, since the table suggests that they are
// fully tested.
std::string FormatCoverage(const Report& report) {
  if (report.kernels.registered_count == 0) return "";
  const std::string title = DescribeCoverage(report.kernels);
  std::map<std::pair<bool, std::string>, std::vector<RegisteredKernel>> kernels_by_op;
  for (const RegisteredKernel& kernel : report.kernels.untested) {
    const bool op_has_no_case = std::ranges::binary_search(report.untested_ops, kernel.op);
    kernels_by_op[{op_has_no_case, kernel.op}].push_back(kernel);
  }
  std::vector<std::string> lines;
  lines.reserve(kernels_by_op.size());
  for (const auto& [key, kernels] : kernels_by_op) lines.push_back(FormatKernelsOfOp(kernels));
  if (lines.empty()) return title + ".\n";
  return FormatList(title + ". Untested", lines, " ops; --json, --junit and --html have all");
}

std::string FormatOutOfMemoryCases(const Report& report) {
  std::vector<std::string> names;
  for (const Result& result : report.results) {
    if (result.standing == Standing::kOutOfMemory) names.push_back(result.name);
  }
  return FormatList("Cases that do not fit in the device's memory", names);
}

}  // namespace

void Complain(std::string_view message) { std::cerr << "tenon: " << Printable(message) << '\n'; }

void ShowProgress(std::string_view text) {
  // Short enough not to wrap, which would leave lines behind.
  if (isatty(STDERR_FILENO) != 0) std::cerr << "\r\x1b[K" << text.substr(0, 79) << std::flush;
}

std::string FormatHeading(const Report& report) {
  return absl::StrCat(Printable(report.device.name), "  ", Printable(report.device.hardware),
                      "\nProfile ", NameOf(report.profile), ", seed ", report.seed, ". Reads use ",
                      report.device.read_path, ".\n");
}

std::string FailureDigest::Add(const Result& failure) {
  const std::string kind =
      absl::StrReplaceAll(failure.name, {{absl::StrCat("/", NameOf(failure.dtype), "/"), "/"}});
  if (kinds_.size() == kMaxFailures || !kinds_.insert(kind).second) {
    ++omitted_;
    return "";
  }
  std::string text =
      absl::StrCat("FAILED ", failure.name, "\n",
                   PrintableLines(DescribeFailure(failure.rule, failure.message), "  "), "\n");
  if (!failure.backtrace.empty()) {
    const bool is_new = backtraces_.insert(failure.backtrace).second;
    absl::StrAppend(&text, PrintableLines(is_new ? failure.backtrace : "(as above)", "    "), "\n");
  }
  if (!failure.output.empty())
    absl::StrAppend(&text, PrintableLines(LastLines(failure.output), "  | "), "\n");
  return absl::StrCat(text, "  ", Printable(failure.command), "\n");
}

std::string FailureDigest::Finish() const {
  if (omitted_ == 0) return "";
  return absl::StrCat("Failures not shown: ", omitted_, ". --json, --junit and --html have all.\n");
}

std::string FormatSummary(const Report& report) {
  std::string text = absl::StrCat(
      FormatTable(report.Tabulate()), FormatOutOfMemoryCases(report), FormatCoverage(report),
      FormatList("Listed as known failures, but passed", report.unexpected_passes),
      FormatList("Listed as known failures, but matching no case", report.unmatched_entries));
  const auto skipped = std::ranges::find(report.results, Standing::kNotRun, &Result::standing);
  if (skipped != report.results.end()) {
    absl::StrAppend(&text, "The run ended early: ", skipped->message, ".\n");
  } else if (!report.IsGood() && report.Count(Standing::kFailed) == 0) {
    text += "No case passed, so the run fails.\n";
  }
  return absl::StrCat(text, DescribeTotals(report), "\n");
}

}  // namespace tenon::conformance
