#include "tenon/testing/runner/main.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tenon/testing/formats/escape.h"
#include "tenon/testing/formats/terminal.h"
#include "tenon/testing/runner/flags.h"
#include "tenon/testing/runner/plan.h"
#include "tenon/testing/runner/report_files.h"
#include "tenon/testing/runner/run.h"

namespace tenon::conformance {
namespace {

void AddFlags(CLI::App& app, Options& options) {
  const auto add_file = [&](const char* flag, std::string& file, const char* help) {
    app.add_option(flag, file, help)->type_name("FILE")->check([](const std::string& name) {
      return name.empty() ? "the file name is empty" : "";
    });
  };
  app.add_option("--filter", options.filter,
                 "Run only the cases that match, as in 'ResourceGather/float32/*'")
      ->type_name("GLOB");
  app.add_flag("--list", options.list, "Print the names of the cases, and run none");
  app.add_option("--device", options.device, "Which of a plugin's devices to test")
      ->transform(Between(0))
      ->type_name("N");
  app.add_option("--seed", options.seed, "Draw other test data")
      ->transform(Between<uint64_t>(0))
      ->type_name("N")
      ->capture_default_str();
  app.add_option("--timeout", options.timeout,
                 absl::StrCat("Seconds that a case may take: by default ", kDefaultTimeout, ", or ",
                              kDefaultLargeTimeout, " with --large"))
      ->transform(Seconds())
      ->type_name("S");
  app.add_flag("--large", options.large, "Add the cases that need gigabytes");
  app.add_flag("--in-process", options.in_process,
               "Load plugins into this process, for a debugger; there is then no timeout");
  app.add_option_function<std::string>(
         "--profile",
         [&options](const std::string& name) {
           options.profile = name == "tenon" ? Profile::kTenon : Profile::kTensorFlow;
         },
         "Which contract to test: by default tenon, if the plugin fetches the TN_ table")
      ->transform(CLI::IsMember({"tenon", "tensorflow"}, CLI::ignore_case).description(""))
      ->type_name("tenon|tensorflow");
  add_file("--require", options.require, "Op and dtype pairs that must be supported");
  add_file("--known-failures", options.known_failures, "Cases that may fail");
  add_file("--junit", options.junit, "Write a JUnit report");
  add_file("--json", options.json, "Write a JSON report");
  add_file("--html", options.html, "Write a web page");
}

ExitStatus Execute(const Plan& plan) {
  const Options& options = plan.options;
  if (options.list) {
    for (const Case* test : plan.CasesFor(options.profile.value_or(Profile::kTenon)))
      std::cout << test->name() << '\n';
    return kGood;
  }
  if (const absl::Status files = CheckReportFiles(options); !files.ok())
    return Refuse(files.message());

  ExitStatus status = kGood;
  std::vector<Report> reports;
  for (const std::string& plugin : options.plugins) {
    const Report& report = reports.emplace_back(RunPlugin(plan, plugin, std::cout));
    if (report.is_bad_input) status = Refuse(report.results.front().message);
    if (!report.IsGood()) status = std::max(status, kCheckFailed);
  }
  const absl::Status written = WriteReportFiles(options, reports);
  return written.ok() ? status : Refuse(written.message());
}

}  // namespace

ExitStatus Refuse(std::string_view message) {
  Complain(message);
  return kBadInput;
}

ExitStatus Main(const Suite& suite, int argc, const char* const* argv, Program program) {
  if (program.command.empty()) program.command = ShellWord(argv[0]);
  CLI::App app("Tests plugins against the variable contract.", program.command);
  app.footer(kExitStatusHelp);
  Options options;
  app.add_option("PLUGIN", options.plugins, program.plugin_help)->type_name("");
  AddFlags(app, options);
  try {
    app.parse(argc, argv);
    if (options.plugins.empty() && !options.list) throw CLI::RequiredError("PLUGIN");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kGood : kBadInput;
  }
  const absl::StatusOr<Plan> plan = Plan::Make(suite, std::move(program), std::move(options));
  return plan.ok() ? Execute(*plan) : Refuse(plan.status().message());
}

}  // namespace tenon::conformance
