#include "tenon/reference/compare.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "tenon/reference/element.h"

namespace tenon::reference {
namespace {

template <typename T>
bool SameBits(T a, T b) {
  using Bytes = std::array<unsigned char, sizeof(T)>;
  return std::memcmp(std::bit_cast<Bytes>(a).data(), std::bit_cast<Bytes>(b).data(), sizeof(T)) ==
         0;
}

template <typename T>
bool SameValue(T a, T b) {
  if constexpr (IsComplex<T>) {
    return SameValue(a.real, b.real) && SameValue(a.imag, b.imag);
  } else {
    return SameBits(a, b) || (std::isnan(ToDouble(a)) && std::isnan(ToDouble(b)));
  }
}

bool Allows(Tolerance tolerance, double error, double magnitude) {
  return std::isfinite(error) && error <= tolerance.absolute + tolerance.relative * magnitude;
}

template <typename T>
bool IsClose(T expected, T actual, Tolerance tolerance) {
  if (SameValue(expected, actual)) return true;
  if constexpr (IsComplex<T>) {
    const double real = expected.real;
    const double imag = expected.imag;
    return Allows(tolerance, std::hypot(actual.real - real, actual.imag - imag),
                  std::hypot(real, imag));
  } else if constexpr (IsFloating<T>) {
    const double value = ToDouble(expected);
    return Allows(tolerance, std::abs(ToDouble(actual) - value), std::abs(value));
  } else {
    return false;
  }
}

// An element's bytes as one little-endian number.
std::string HexText(const Array& array, int64_t index) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  const size_t width = SizeOf(array.type());
  std::string text = "0x";
  for (size_t i = width; i-- > 0;) {
    const auto byte = std::to_integer<size_t>(array.bytes()[index * width + i]);
    text += kDigits[byte / 16];
    text += kDigits[byte % 16];
  }
  return text;
}

std::string Report(const Array& expected, const Array& actual, int64_t first, int64_t count) {
  std::string expected_text = expected.Text(first);
  std::string actual_text = actual.Text(first);
  if (expected_text == actual_text) {  // Only their bits tell two NaNs apart.
    expected_text += " " + HexText(expected, first);
    actual_text += " " + HexText(actual, first);
  }
  return expected.Describe() + " at " + ListText(UnravelIndex(first, expected.shape())) +
         ": expected " + expected_text + ", actual " + actual_text + " (" + std::to_string(count) +
         " of " + std::to_string(expected.size()) + " elements differ)";
}

template <typename Agree>
std::optional<std::string> Diff(const Array& expected, const Array& actual, const Agree& agree) {
  if (expected.type() != actual.type() || expected.shape() != actual.shape()) {
    return "expected " + expected.Describe() + ", actual " + actual.Describe();
  }
  int64_t first = 0;
  int64_t count = 0;
  Dispatch(expected.type(), [&]<typename T>() {
    for (int64_t i = 0; i < expected.size(); ++i) {
      if (agree(Load<T>(expected.bytes(), i), Load<T>(actual.bytes(), i))) continue;
      if (count == 0) first = i;
      ++count;
    }
  });
  if (count == 0) return std::nullopt;
  return Report(expected, actual, first, count);
}

}  // namespace

std::optional<std::string> DiffBits(const Array& expected, const Array& actual) {
  return Diff(expected, actual, [](auto a, auto b) { return SameBits(a, b); });
}

std::optional<std::string> DiffValues(const Array& expected, const Array& actual) {
  return Diff(expected, actual, [](auto a, auto b) { return SameValue(a, b); });
}

std::optional<std::string> DiffWithin(const Array& expected, const Array& actual,
                                      Tolerance tolerance) {
  return Diff(expected, actual, [=](auto a, auto b) { return IsClose(a, b, tolerance); });
}

}  // namespace tenon::reference
