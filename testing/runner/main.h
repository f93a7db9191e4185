// The command line of `tenon conform`, for any suite.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "tenon/testing/suite.h"

namespace tenon::conformance {

enum ExitStatus { kGood = 0, kCheckFailed = 1, kBadInput = 2 };

// Writes the message to standard error, and returns kBadInput.
ExitStatus Refuse(std::string_view message);

struct Program {
  // The shell words that start the program, for help and for the commands that repeat failures.
  // By default, argv[0].
  std::string command;
  // Turns a PLUGIN argument into a file.
  std::function<std::filesystem::path(std::string_view)> find_plugin = [](std::string_view path) {
    return path;
  };
  std::string plugin_help = "A plugin file";
};

// It forks, so call it before starting a thread or loading a plugin.
ExitStatus Main(const Suite& suite, int argc, const char* const* argv, Program program = {});

}  // namespace tenon::conformance
