// What every command line of Tenon's has in common.
#pragma once

#include <CLI/CLI.hpp>
#include <charconv>
#include <limits>
#include <string>

#include "absl/strings/str_cat.h"
#include "tenon/testing/formats/escape.h"

namespace tenon::conformance {

inline constexpr char kExitStatusHelp[] =
    "Exit status: 0 good, 1 a check failed, 2 bad usage or input.";

// A transform for a number. CLI11's own take "nan", wrap "-1", and read "010" as octal.
template <class T>
CLI::Validator Between(T low, T high = std::numeric_limits<T>::max()) {
  const auto check = [=](std::string& text) {
    T value = {};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || *end != '\0' || !(value >= low && value <= high))
      return absl::StrCat("'", Printable(text), "' is not a number from ", low, " to ", high);
    text = absl::StrCat(value);
    return std::string();
  };
  return {check, ""};
}

inline CLI::Validator Seconds() { return Between(0.01, 86400.0); }

}  // namespace tenon::conformance
