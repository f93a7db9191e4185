#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tenon/testing/formats/escape.h"
#include "tenon/testing/formats/files.h"

namespace tenon::conformance {
namespace {

std::string Content(const Result& result) {
  const std::string message = Markup(DescribeFailure(result.rule, result.message));
  if (result.standing == Standing::kPassed) return "";
  if (result.standing != Standing::kFailed) {
    return absl::StrFormat(R"(<%s message="%s: %s"/>)",
                           result.standing == Standing::kNotRun ? "error" : "skipped",
                           NameOf(result.standing), message);
  }
  std::string xml =
      absl::StrFormat(R"(<failure message="%s">%s</failure>)", message,
                      absl::StrCat(message, "\n", Markup(result.backtrace + result.command)));
  if (!result.output.empty())
    absl::StrAppend(&xml, "<system-out>", Markup(result.output), "</system-out>");
  return xml;
}

std::string Properties(const Report& report) {
  std::string xml;
  const auto add = [&](std::string_view name, std::string_view value) {
    absl::StrAppendFormat(&xml, "      <property name=\"%s\" value=\"%s\"/>\n", name,
                          Markup(value));
  };
  add("device", report.device.name);
  add("hardware", report.device.hardware);
  add("vendor", report.device.vendor);
  add("profile", NameOf(report.profile));
  add("read_path", report.device.read_path);
  add("seed", absl::StrCat(report.seed));
  add("registered_kernel_count", absl::StrCat(report.kernels.registered_count));
  add("tested_kernel_count", absl::StrCat(report.kernels.tested_count));
  for (const RegisteredKernel& kernel : report.kernels.untested)
    add("untested_kernel", DescribeKernel(kernel));
  for (const std::string& op : report.untested_ops) add("untested_op", op);
  for (const std::string& name : report.unexpected_passes) add("unexpected_pass", name);
  for (const std::string& entry : report.unmatched_entries) add("unmatched_entry", entry);
  return absl::StrCat("    <properties>\n", xml, "    </properties>\n");
}

std::string TestSuite(Report report) {
  // Readers of JUnit take a suite of skipped tests for a good one.
  if (!report.IsGood() && report.Count(Standing::kFailed) + report.Count(Standing::kNotRun) == 0)
    report.results.push_back(
        {.name = "run", .standing = Standing::kFailed, .message = "no case passed"});

  const std::string plugin = Markup(report.plugin);
  std::string cases;
  double seconds = 0;
  for (const Result& result : report.results) {
    seconds += result.seconds;
    absl::StrAppendFormat(
        &cases, "    <testcase classname=\"%s\" name=\"%s\" time=\"%.3f\">%s</testcase>\n", plugin,
        Markup(result.name), result.seconds, Content(result));
  }
  return absl::StrFormat(
      "  <testsuite name=\"%s\" tests=\"%d\" failures=\"%d\" errors=\"%d\" skipped=\"%d\" "
      "time=\"%.3f\">\n%s%s  </testsuite>\n",
      plugin, report.results.size(), report.Count(Standing::kFailed),
      report.Count(Standing::kNotRun),
      report.Count(Standing::kUnsupported) + report.Count(Standing::kOutOfMemory) +
          report.Count(Standing::kKnownFailure),
      seconds, Properties(report), cases);
}

}  // namespace

std::string FormatJUnit(std::span<const Report> reports) {
  std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n";
  for (const Report& report : reports) xml += TestSuite(report);
  return xml + "</testsuites>\n";
}

}  // namespace tenon::conformance
