// What a command asks for, before and after its checking.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tenon/testing/runner/lists.h"
#include "tenon/testing/runner/main.h"
#include "tenon/testing/suite.h"

namespace tenon::conformance {

inline constexpr double kDefaultTimeout = 60;
inline constexpr double kDefaultLargeTimeout = 600;

// The command line. An empty file name means no file.
struct Options {
  std::vector<std::string> plugins;
  std::string filter = "*";
  bool list = false;
  int device = 0;
  uint64_t seed = kDefaultSeed;
  std::optional<double> timeout;  // In seconds.
  bool large = false;
  bool in_process = false;
  std::optional<Profile> profile;
  std::string require;
  std::string known_failures;
  std::string junit;
  std::string json;
  std::string html;
};

struct Plan {
  // Reads the lists and selects the cases. `suite` must outlive the result.
  static absl::StatusOr<Plan> Make(const Suite& suite, Program program, Options options);

  // Whether a run in `profile` includes the cases of `scope` that match the filter.
  bool Includes(const Scope& scope, Profile profile) const {
    return scope.profile <= profile && (options.large || !scope.is_large);
  }

  // The selected cases that `profile` asks for.
  std::vector<const Case*> CasesFor(Profile profile) const;

  const Suite& suite;
  Program program;
  Options options;
  Suite selection;
  std::vector<Requirement> requirements;
  std::vector<KnownFailure> known_failures;
};

}  // namespace tenon::conformance
