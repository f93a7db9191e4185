#include "tenon/testing/formats/escape.h"

#include <utf8_validity.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace tenon::conformance {
namespace {

// UTF-8 sorts as its code points do.
constexpr std::pair<std::string_view, std::string_view> kUnsafeRanges[] = {
    {"", "\x1f"},                      // Controls.
    {"\x7f", "\xc2\x9f"},              // More controls.
    {"\xe2\x80\xa8", "\xe2\x80\xae"},  // Line separators and overrides of direction.
    {"\xe2\x81\xa6", "\xe2\x81\xa9"},  // Isolates of direction.
    {"\xef\xbf\xbe", "\xef\xbf\xbf"},  // Not allowed in XML.
};

bool IsSafe(std::string_view character) {
  return utf8_range::IsStructurallyValid(character) &&
         std::ranges::none_of(kUnsafeRanges, [&](const auto& range) {
           return range.first <= character && character <= range.second;
         });
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string printable;
  while (!text.empty()) {
    const auto lead = static_cast<unsigned char>(text.front());
    const std::string_view character = text.substr(0, std::max(1, std::countl_one(lead)));
    if (IsSafe(character)) {
      printable += character;
      text.remove_prefix(character.size());
    } else {
      absl::StrAppend(&printable, "\\x", absl::Hex(lead, absl::kZeroPad2));
      text.remove_prefix(1);
    }
  }
  return printable;
}

std::string PrintableLines(std::string_view text, std::string_view indent) {
  return absl::StrJoin(absl::StrSplit(absl::StripSuffix(text, "\n"), '\n'), "\n",
                       [&](std::string* out, std::string_view line) {
                         absl::StrAppend(out, indent, Printable(line));
                       });
}

std::string Markup(std::string_view text) {
  return absl::StrReplaceAll(
      PrintableLines(text),
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

std::string ShellWord(std::string_view word) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("_-./", c);
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  return absl::StrCat("'", absl::StrReplaceAll(word, {{"'", "'\\''"}}), "'");
}

}  // namespace tenon::conformance
