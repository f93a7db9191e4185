#include "tenon/testing/runner/lists.h"

#include <fnmatch.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <span>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "tenon/kernel_api/status_macros.h"
#include "tenon/testing/report.h"

namespace tenon::conformance {
namespace {

constexpr size_t kMaxBytes = 4 << 20;
// Quotes too, since no name has one and spreadsheets add them.
constexpr char kSeparators[] = " \t,;/\"'";
constexpr char kGlobCharacters[] = "*?[]!^";

template <class... Parts>
absl::Status Mistake(std::string_view place, const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(place, ": ", parts...));
}

bool IsGlob(std::string_view word) { return word.find_first_of(kGlobCharacters) != word.npos; }

bool IsWordCharacter(char c) {
  return absl::ascii_isalnum(c) || absl::StrContains("_-.+", c) || IsGlob({&c, 1});
}

// Takes Tenon's names, those of its table's columns, TensorFlow's and NumPy's.
absl::StatusOr<DType> ParseDType(std::string_view place, std::string_view word) {
  constexpr std::pair<std::string_view, DType> kAliases[] = {
      {"half", DType::kHalf},  {"fp16", DType::kHalf},     {"float", DType::kFloat},
      {"fp32", DType::kFloat}, {"double", DType::kDouble}, {"fp64", DType::kDouble}};
  const std::string lower = absl::AsciiStrToLower(word);
  std::string_view name = lower;
  for (const std::string_view prefix : {"dt_", "tf_", "tf.", "np."})
    absl::ConsumePrefix(&name, prefix);
  for (const DType dtype : kElementDTypes) {
    if (name == NameOf(dtype) || name == Abbreviate(dtype)) return dtype;
  }
  for (const auto& [alias, dtype] : kAliases) {
    if (name == alias) return dtype;
  }
  return Mistake(place, "'", word, "' is not a dtype such as float32, half or DT_INT64");
}

}  // namespace

absl::StatusOr<List> SplitList(std::string_view file_name, std::string_view text) {
  if (absl::StrContains(text, '\0'))
    return Mistake(file_name, "this is binary or UTF-16; save the list as UTF-8");
  const std::string plain =
      absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}, {"\uFEFF", ""}, {"\u00A0", " "}});
  List list;
  int number = 0;
  for (const std::string_view line : absl::StrSplit(plain, '\n')) {
    ListEntry entry = {absl::StrCat(file_name, ":", ++number),
                       absl::StrSplit(line.substr(0, line.find('#')), absl::ByAnyChar(kSeparators),
                                      absl::SkipEmpty())};
    for (const std::string& word : entry.words) {
      if (!std::ranges::all_of(word, IsWordCharacter))
        return Mistake(entry.place, "'", word, "' is not a name; a comment starts with #");
    }
    if (!entry.words.empty()) list.push_back(std::move(entry));
  }
  return list;
}

absl::StatusOr<List> ReadList(const std::string& file) {
  std::string text(kMaxBytes, '\0');
  std::ifstream stream(file, std::ios::binary);
  if (stream.read(text.data(), kMaxBytes)) return Mistake(file, "this is too long for a list");
  if (!stream.eof()) return absl::ErrnoToStatus(errno, absl::StrCat("cannot read ", file));
  text.resize(stream.gcount());
  return SplitList(file, text);
}

absl::StatusOr<std::vector<Requirement>> ParseRequirements(const List& list, const Suite& suite) {
  std::vector<Requirement> requirements;
  for (const auto& [place, words] : list) {
    const auto named = std::ranges::find_if(
        suite.cases(), [&](const Case& test) { return absl::EqualsIgnoreCase(test.op, words[0]); });
    if (named == suite.cases().end())
      return Mistake(place, "the suite has no op '", words[0], "'; --list shows their names");
    const std::string& op = named->op;
    if (words.size() == 1) return Mistake(place, "add a dtype, as in '", op, " float32'");

    for (const std::string& word : std::span(words).subspan(1)) {
      TN_ASSIGN_OR_RETURN(const DType dtype, ParseDType(place, word));
      const auto is_pair = [&](const auto& item) { return item.op == op && item.dtype == dtype; };
      if (std::ranges::none_of(suite.cases(), is_pair))
        return Mistake(place, "the suite has no case for ", op, " on ", NameOf(dtype));
      if (std::ranges::none_of(requirements, is_pair)) requirements.push_back({place, op, dtype});
    }
  }
  return requirements;
}

bool KnownFailure::Matches(const std::string& case_name) const {
  return fnmatch(pattern.c_str(), case_name.c_str(), FNM_CASEFOLD | FNM_LEADING_DIR) == 0;
}

absl::StatusOr<std::vector<KnownFailure>> ParseKnownFailures(const List& list) {
  std::vector<KnownFailure> known_failures;
  for (auto [place, words] : list) {
    if (words.size() > 3 || (words.size() == 3 && ParseDType(place, words[2]).ok()))
      return Mistake(place, "expected one op/dtype/topic on a line; a comment starts with #");
    if (words.size() > 1 && !IsGlob(words[1])) {
      const absl::StatusOr<DType> dtype = ParseDType(place, words[1]);
      const bool may_be_topic = words.size() == 2 && IsGlob(words[0]);  // As in "*/large".
      if (!dtype.ok() && !may_be_topic) return dtype.status();
      if (dtype.ok()) words[1] = NameOf(*dtype);
    }
    known_failures.push_back({place, absl::StrJoin(words, "/")});
  }
  return known_failures;
}

}  // namespace tenon::conformance
