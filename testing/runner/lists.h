// The files of --require and --known-failures, as people type them. Errors give file and line.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tenon/testing/suite.h"

namespace tenon::conformance {

// A line that is more than a comment.
struct ListEntry {
  std::string place;  // As in "required.txt:3".
  std::vector<std::string> words;
};

using List = std::vector<ListEntry>;

absl::StatusOr<List> SplitList(std::string_view file_name, std::string_view text);
absl::StatusOr<List> ReadList(const std::string& file);

struct Requirement {
  std::string place;
  std::string op;  // As the suite spells it.
  DType dtype;
};

// Each entry is an op and one or more dtypes, for each of which `suite` has a case.
absl::StatusOr<std::vector<Requirement>> ParseRequirements(const List& list, const Suite& suite);

struct KnownFailure {
  // Whether the pattern matches the name, or its op, or its op and dtype.
  bool Matches(const std::string& case_name) const;

  std::string place;
  std::string pattern;
};

absl::StatusOr<std::vector<KnownFailure>> ParseKnownFailures(const List& list);

}  // namespace tenon::conformance
