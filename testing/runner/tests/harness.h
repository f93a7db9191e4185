// Runs the command line on a suite that a test makes up.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string>
#include <vector>

#include "tenon/testing/runner/main.h"
#include "tenon/tools/test_support.h"

namespace tenon::conformance {

using Catch::Matchers::ContainsSubstring;
using Strings = std::vector<std::string>;

inline constexpr char kOp[] = "AssignVariableOp";

inline void Passes(Trial& /*trial*/) {}
inline void Fails(Trial& trial) { trial.Expect(Rule::kCopies, false, "expected 1, actual 2"); }

// A float32 case of kOp for each topic.
inline Suite SuiteOf(
    std::initializer_list<std::pair<const char*, std::function<void(Trial&)>>> topics) {
  Suite suite;
  constexpr Scope kOnce = {.watch = Watch::kFully};
  for (const auto& [topic, body] : topics) suite.Add(kOp, {DType::kFloat}, topic, body, kOnce);
  return suite;
}

inline std::string ScratchPath(std::string_view name) {
  return std::filesystem::path(TestFile("TEST_TMPDIR")) / name;
}

inline std::string ScratchFile(std::string_view name, std::string_view text) {
  std::ofstream(ScratchPath(name)) << text;
  return ScratchPath(name);
}

inline std::string Contents(const std::string& file) {
  return (std::ostringstream() << std::ifstream(file).rdbuf()).str();
}

struct Transcript {
  const nlohmann::json& run(int index = 0) const { return json.at("runs").at(index); }

  // One field of each of the first run's results.
  Strings Column(const char* field) const {
    Strings column;
    for (const nlohmann::json& result : run().at("cases"))
      column.push_back(result.value(field, ""));
    return column;
  }

  int status;
  std::string text;     // Standard output and error.
  nlohmann::json json;  // Null if no report was written.
};

inline Transcript Conform(const Suite& suite, const Strings& arguments, const char* fault = "") {
  setenv("TENON_TEST_FAULT", fault, /*replace=*/1);
  const std::string report = ScratchPath("report.json");
  std::filesystem::remove(report);
  std::vector<const char*> argv = {"conform", "--json", report.c_str()};
  for (const std::string& argument : arguments) argv.push_back(argument.c_str());

  std::stringbuf text;
  std::streambuf* out = std::cout.rdbuf(&text);
  std::streambuf* err = std::cerr.rdbuf(&text);
  std::streambuf* log = std::clog.rdbuf(&text);  // Catch2's buffer would not last a worker's exit.
  const int status = Main(suite, static_cast<int>(argv.size()), argv.data());
  std::cout.rdbuf(out);
  std::cerr.rdbuf(err);
  std::clog.rdbuf(log);
  return {status, text.str(),
          std::filesystem::exists(report) ? nlohmann::json::parse(Contents(report)) : nullptr};
}

inline std::string Unruly() { return TestFile("UNRULY"); }

}  // namespace tenon::conformance
