// Parses the command line, and runs one subcommand.
#include <CLI/CLI.hpp>
#include <iostream>
#include <string>
#include <string_view>

#include "tenon/cli/commands.h"
#include "tenon/testing/runner/flags.h"
#include "tenon/version.h"

namespace tenon::cli {
namespace {

using conformance::Between;

void AddDeviceFlag(CLI::App& command, int& device) {
  command.add_option("--device", device, "Which of a plugin's devices to use")
      ->transform(Between(0))
      ->type_name("N");
}

void AddBench(CLI::App& app, BenchOptions& options) {
  CLI::App& bench = *app.add_subcommand("bench", "Time plugins' ops");
  bench.add_option("PLUGIN", options.plugins, kPluginHelp)->required();
  AddDeviceFlag(bench, options.device);
  bench.add_option("--filter", options.filter, "Time only the workloads that match, as in 'add/*'")
      ->type_name("GLOB");
}

void AddReport(CLI::App& app, ReportOptions& options) {
  CLI::App& report = *app.add_subcommand("report", "Test and time one device, and write a report");
  report.add_option("PLUGIN", options.plugin, kPluginHelp)->required();
  report.add_option("--out", options.folder, "The folder to write in")
      ->required()
      ->type_name("DIR");
  AddDeviceFlag(report, options.device);
  report.add_flag("--large", options.large, "Add the cases that need gigabytes");
  report.add_option("--cases", options.cases, "Run only the cases that match")->type_name("GLOB");
  report.add_option("--workloads", options.workloads, "Time only the workloads that match")
      ->type_name("GLOB");
}

void AddInspect(CLI::App& app, InspectOptions& options) {
  CLI::App& inspect = *app.add_subcommand(
      "inspect", "Say why a plugin will or will not load, here and in TensorFlow");
  inspect.add_option("PLUGIN", options.plugin, kPluginHelp)->required();
  inspect.add_flag("--json", options.as_json, "Print JSON");
  inspect.add_option("--timeout", options.timeout, "Seconds to wait for each step of the load")
      ->transform(conformance::Seconds())
      ->type_name("S")
      ->capture_default_str();
}

void AddNew(CLI::App& app, NewOptions& options) {
  CLI::App& create = *app.add_subcommand("new", "Write a plugin project that has every op");
  create.add_option("DIR", options.folder, "The project's folder; no file in it is replaced")
      ->required();
  create
      .add_option("--type", options.device_type,
                  "The device type: by default the folder's name, in capitals")
      ->type_name("TYPE");
}

void AddCheckpoint(CLI::App& app, CheckpointOptions& options) {
  const char* source = "A .safetensors file, or a bundle's prefix, .index file or folder";
  CLI::App& command = *app.add_subcommand("checkpoint", "List or convert a checkpoint");
  command.require_subcommand(1);

  CLI::App& list = *command.add_subcommand("list", "List a checkpoint's tensors");
  list.add_option("PATH", options.path, source)->required();
  list.add_flag("--json", options.as_json, "Print JSON");

  CLI::App& convert = *command.add_subcommand("convert", "Copy a checkpoint, in either format");
  convert.add_option("FROM", options.path, source)->required();
  convert.add_option("TO", options.destination, "A .safetensors file, or a bundle's prefix")
      ->required();
  convert.add_option("--shards", options.shards, "Spread a bundle over this many data files")
      ->transform(Between(1))
      ->type_name("N");
  convert.add_flag("--skip-unsupported", options.skip_unsupported,
                   "Leave out tensors whose dtype the new format lacks");
}

ExitStatus Main(int argc, char** argv) {
  if (argc > 1 && std::string_view(argv[1]) == "conform") return Conform(argc, argv);

  bool devices_as_json = false;
  BenchOptions bench;
  ReportOptions report;
  InspectOptions inspect;
  NewOptions project;
  CheckpointOptions checkpoint;
  std::string part;

  CLI::App app("Loads, tests and times device plugins.", "tenon");
  app.footer(conformance::kExitStatusHelp);
  app.set_version_flag("--version", "tenon " TN_VERSION);
  app.require_subcommand(0, 1);
  app.add_subcommand("devices",
                     "List the devices of the bundled plugins and of those on TENON_PLUGIN_PATH")
      ->add_flag("--json", devices_as_json, "Print JSON");
  app.add_subcommand("conform", "Test plugins against the variable contract");
  AddBench(app, bench);
  AddReport(app, report);
  AddInspect(app, inspect);
  AddNew(app, project);
  AddCheckpoint(app, checkpoint);
  app.add_subcommand("path", "Print where a part of this installation is")
      ->add_option("WHAT", part, "A bundled plugin, the headers, or the files for a build system")
      ->required()
      ->check(CLI::IsMember(InstalledPaths()));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kGood : kBadInput;
  }

  if (app.got_subcommand("devices")) return Devices(devices_as_json);
  if (app.got_subcommand("bench")) return Bench(bench);
  if (app.got_subcommand("report")) return Report(report, argv[0]);
  if (app.got_subcommand("inspect")) return Inspect(inspect);
  if (app.got_subcommand("new")) return New(project, argv[0]);
  if (app.got_subcommand("checkpoint")) {
    const bool lists = app.get_subcommand("checkpoint")->got_subcommand("list");
    return lists ? ListCheckpoint(checkpoint) : ConvertCheckpoint(checkpoint);
  }
  if (app.got_subcommand("path")) return Path(part);
  std::cerr << app.help();
  return kBadInput;
}

}  // namespace
}  // namespace tenon::cli

int main(int argc, char** argv) {
  const tenon::cli::ExitStatus status = tenon::cli::Main(argc, argv);
  return std::cout.flush() ? status : tenon::cli::Refuse("cannot write to standard output");
}
