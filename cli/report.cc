#include <sys/utsname.h>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "tenon/cli/bench.h"
#include "tenon/cli/commands.h"
#include "tenon/cli/terminal.h"
#include "tenon/kernel_api/status_macros.h"
#include "tenon/testing/cases/cases.h"
#include "tenon/testing/runner/report_files.h"
#include "tenon/testing/runner/run.h"
#include "tenon/version.h"

namespace tenon::cli {
namespace {

namespace fs = std::filesystem;

constexpr char kText[] = "report.txt";
constexpr char kHtml[] = "conformance.html";
constexpr char kJson[] = "conformance.json";

absl::Status PrepareFolder(const fs::path& folder) {
  const auto refuse = [&](std::string_view cause) {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot write a report in '", folder.string(), "': ", cause));
  };
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) return refuse(error.message());
  for (const char* file : {kText, kHtml, kJson}) {
    if (fs::exists(fs::symlink_status(folder / file, error)))
      return refuse(absl::StrCat("it has ", file, " already"));
  }
  return absl::OkStatus();
}

// Writes conformance's own files, unless the input is bad.
absl::StatusOr<conformance::Report> RunConformance(const ReportOptions& options,
                                                   std::string_view program) {
  const conformance::Suite suite = conformance::StandardSuite();
  const conformance::Options request = {.filter = options.cases,
                                        .device = options.device,
                                        .large = options.large,
                                        .json = fs::path(options.folder) / kJson,
                                        .html = fs::path(options.folder) / kHtml};
  TN_ASSIGN_OR_RETURN(const auto plan,
                      conformance::Plan::Make(suite, ConformProgram(program), request));
  TN_RETURN_IF_ERROR(PrepareFolder(options.folder));
  TN_RETURN_IF_ERROR(CheckReportFiles(request));
  conformance::Report run = RunPlugin(plan, options.plugin, std::cout);
  if (run.is_bad_input) return absl::InvalidArgumentError(run.results.front().message);
  TN_RETURN_IF_ERROR(WriteReportFiles(request, {&run, 1}));
  return run;
}

// It has no name of the machine or of its user.
void WriteHeading(const ReportOptions& options, std::ostream& out) {
  utsname system = {};
  uname(&system);
  out << "Tenon " TN_VERSION ", " << absl::FormatTime("%F", absl::Now(), absl::UTCTimeZone())
      << '\n'
      << system.sysname << ' ' << system.release << ", " << std::thread::hardware_concurrency()
      << " hardware threads\n"
      << "Cases " << Printable(options.cases) << (options.large ? " with --large" : "")
      << ", workloads " << Printable(options.workloads) << '\n';
}

void WriteConformance(const conformance::Report& run, std::ostream& out) {
  out << "\nConformance of " << Printable(run.device.name + "  " + run.device.hardware) << '\n'
      << DescribeTotals(run) << '\n';
  if (run.kernels.registered_count > 0) out << DescribeCoverage(run.kernels) << '\n';
  for (const conformance::Result& result : run.results) {
    if (result.standing == conformance::Standing::kOutOfMemory)
      out << "  " << result.name << ": out of memory\n";
    if (!result.is_failure()) continue;
    out << "  " << result.name << ": " << Printable(DescribeFailure(result.rule, result.message))
        << '\n';
  }
}

// The benchmark runs in this process, so it leaves alone a plugin that might never let it end.
std::string RunBenchmark(const ReportOptions& options, const conformance::Report& run,
                         ExitStatus& status) {
  if (run.hangs > 0) return "Nothing was timed, since the plugin hung.\n";
  Device* const device =
      run.device.name.empty() ? nullptr : OpenDevice(options.plugin, options.device, status);
  if (device == nullptr) return "Nothing was timed, since the device did not open.\n";
  std::cout << "\nTiming the workloads\n" << std::flush;
  const absl::StatusOr<std::string> tables = TimeWorkloads({&device, 1}, options.workloads, status);
  return tables.ok() ? *tables
                     : "The benchmark failed: " + Printable(tables.status().message()) + '\n';
}

}  // namespace

ExitStatus Report(const ReportOptions& options, std::string_view program) {
  // Conformance forks, so it comes before this process loads the plugin.
  const absl::StatusOr<conformance::Report> run = RunConformance(options, program);
  if (!run.ok()) return Refuse(run.status().message());
  ExitStatus status = run->IsGood() ? kGood : kCheckFailed;

  const fs::path file = fs::path(options.folder) / kText;
  std::ofstream out(file);
  WriteHeading(options, out);
  WriteConformance(*run, out);
  out.flush();  // So much is kept, even if the driver now crashes.

  const std::string times = RunBenchmark(options, *run, status);
  std::cout << '\n' << times;
  if (!(out << '\n' << times << std::flush)) return Refuse("cannot write " + file.string());
  std::cout << "\nWrote " << Printable(file.string()) << ", " << kHtml << " and " << kJson << '\n';
  return status;
}

}  // namespace tenon::cli
