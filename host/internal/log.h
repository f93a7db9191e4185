// Messages that have no status to travel in.
#pragma once

#include <cstdio>
#include <string>
#include <string_view>

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"

namespace tenon::internal {

// Writes one line to standard error. The text may be a plugin's, so control characters are escaped.
inline void Log(std::string_view text) {
  const std::string line =
      absl::StrReplaceAll(absl::Utf8SafeCHexEscape(text), {{"\\'", "'"}, {"\\\"", "\""}});
  std::fprintf(stderr, "tenon: %s\n", line.c_str());
}

}  // namespace tenon::internal
