#include "tenon/cli/tensorflow_names.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace tenon::cli {
namespace {

constexpr char kTable[] =
#include "tenon/cli/tensorflow_names.txt.text"
    ;

std::set<std::string> FindNamesWithTag(TensorFlowVersion version, std::string_view kind) {
  const std::string tag = absl::StrCat(GetVersionName(version), ":", kind);
  std::set<std::string> names;
  bool has_tag = false;
  for (const std::string_view line : absl::StrSplit(kTable, '\n')) {
    if (line.starts_with('[')) {
      has_tag = absl::StrContains(line, tag);
    } else if (has_tag) {
      for (const std::string_view name : absl::StrSplit(line, ' ', absl::SkipEmpty()))
        names.emplace(name);
    }
  }
  return names;
}

}  // namespace

std::string_view GetVersionName(TensorFlowVersion version) {
  return version == TensorFlowVersion::k2_19 ? "2.19" : "2.22";
}

TensorFlowNames GetTensorFlowNames(TensorFlowVersion version) {
  return {FindNamesWithTag(version, "op"), FindNamesWithTag(version, "framework"),
          FindNamesWithTag(version, "cc")};
}

}  // namespace tenon::cli
