// What one plugin's run found. Its strings may hold any bytes; formats/ makes them safe to show.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tenon/testing/suite.h"

namespace tenon::conformance {

// The steps before the first case and after the last. They have a result only if they fail.
inline constexpr char kLoadStep[] = "load";
inline constexpr char kExitStep[] = "exit";

// Reports do not tell missing arithmetic from a missing kernel.
constexpr Standing AsReported(Standing standing) {
  return standing == Standing::kNoArithmetic ? Standing::kUnsupported : standing;
}

// Whether a case ended without a verdict on the plugin, for lack of a kernel or of memory.
constexpr bool IsSkipped(Standing standing) {
  return AsReported(standing) == Standing::kUnsupported || standing == Standing::kOutOfMemory;
}

struct Result {
  bool is_failure() const {
    return standing == Standing::kFailed || standing == Standing::kKnownFailure;
  }

  std::string name;
  std::string op;  // Empty for a step.
  DType dtype = DType::kInvalid;
  Standing standing = Standing::kPassed;
  Rule rule = Rule::kNone;
  std::string message;
  double seconds = 0;

  // For a failure only.
  std::string backtrace;
  std::string output;   // The end of what the plugin printed.
  std::string command;  // Repeats it.
};

struct DeviceInfo {
  std::string name;  // Empty if the device did not open.
  std::string hardware;
  std::string vendor;
  std::string read_path;  // What copies a variable for a read.
};

// A kernel that the plugin registered.
struct RegisteredKernel {
  auto operator<=>(const RegisteredKernel&) const = default;

  std::string op;
  std::vector<std::pair<std::string, DType>> constraints;  // By attribute.
  std::string other_device_type;  // Empty if it is the type of the device under test.
  bool is_selectable = true;      // False if the host never chooses it, so no case can run it.
};

struct KernelCoverage {
  int registered_count = 0;
  int tested_count = 0;                    // A case that passed or failed ran them.
  std::vector<RegisteredKernel> untested;  // Sorted. The rest have cases that --filter excluded.
};

// Each cell has the highest standing of its cases.
using Table = std::map<std::string, std::map<DType, Standing>>;

struct Report {
  // Of the results that are reported as `standing`.
  int Count(Standing standing) const;
  // Skipped cases count neither way, but a run in which nothing passed is not good.
  bool IsGood() const;
  Table Tabulate() const;

  std::string plugin;  // As the user gave it.
  DeviceInfo device;
  Profile profile = Profile::kTensorFlow;
  uint64_t seed = kDefaultSeed;
  bool is_bad_input = false;  // There is no such plugin or device; the only result says why.
  int hangs = 0;
  std::vector<Result> results;
  KernelCoverage kernels;
  std::vector<std::string> untested_ops;       // They have kernels, and the suite has no case.
  std::vector<std::string> unexpected_passes;  // Listed as known failures.
  std::vector<std::string> unmatched_entries;  // Known failures that name no case.
};

std::string_view NameOf(Standing standing);
std::string_view NameOf(Profile profile);

// As in "bf16".
std::string Abbreviate(DType dtype);

// As in "rule 3 (copies): ...".
std::string DescribeFailure(Rule rule, std::string_view message);

// As in "12 passed, 1 failed, 30 unsupported".
std::string DescribeTotals(const Report& report);

// As in "T=float32, Tindices=int64", or "T=float32, device type CPU". Empty for a kernel with no
// constraint.
std::string DescribeConstraints(const RegisteredKernel& kernel);

// As in "Relu (T=float32)".
std::string DescribeKernel(const RegisteredKernel& kernel);

// As in "3 of 40 registered kernels had no case".
std::string DescribeCoverage(const KernelCoverage& coverage);

// Whether the plugin has none of an op's dtypes.
bool IsAbsent(const Table::value_type& row);

}  // namespace tenon::conformance
