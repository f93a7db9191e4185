// The subcommands, apart from the parsing of their arguments. Each is in the file of its name.
//
// `program` is argv[0], for the commands that they print.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/testing/runner/main.h"

namespace tenon::cli {

using conformance::ExitStatus;
using conformance::Refuse;
using enum conformance::ExitStatus;

inline constexpr char kPluginHelp[] = "A plugin file, or cpu or vulkan";

ExitStatus Devices(bool as_json);

// Takes the whole command line, since the conformance library parses its own.
ExitStatus Conform(int argc, char** argv);
// How that library names `tenon conform`, and finds its plugins.
conformance::Program ConformProgram(std::string_view program);

struct BenchOptions {
  std::vector<std::string> plugins;
  int device = 0;
  std::string filter = "*";
};

ExitStatus Bench(const BenchOptions& options);

struct ReportOptions {
  std::string plugin;
  int device = 0;
  std::string folder;
  std::string cases = "*";
  std::string workloads = "*";
  bool large = false;
};

// Writes all that there is to know of one device in a folder, and replaces nothing.
ExitStatus Report(const ReportOptions& options, std::string_view program);

struct InspectOptions {
  std::string plugin;
  bool as_json = false;
  double timeout = 20;  // In seconds, for each step that runs the plugin's code.
};

ExitStatus Inspect(const InspectOptions& options);

struct NewOptions {
  std::string folder;
  std::optional<std::string> device_type;  // By default, after the folder.
};

// Writes all of a plugin project's files or none, and replaces nothing.
ExitStatus New(const NewOptions& options, std::string_view program);

struct CheckpointOptions {
  std::string path;
  std::string destination;
  bool as_json = false;
  int shards = 1;
  bool skip_unsupported = false;
};

ExitStatus ListCheckpoint(const CheckpointOptions& options);
ExitStatus ConvertCheckpoint(const CheckpointOptions& options);

// The parts of this installation, by name.
std::map<std::string, std::filesystem::path> InstalledPaths();
ExitStatus Path(const std::string& part);

}  // namespace tenon::cli
