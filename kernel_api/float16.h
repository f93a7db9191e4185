// The two 16-bit floating-point formats. They only store: compute in float, then round once.
#pragma once

#include <bit>
#include <cstdint>

namespace tenon {

// IEEE 754 binary16.
struct Half {
  Half() = default;

  // Rounds to nearest, ties to even.
  explicit constexpr Half(float value) {
    const auto word = std::bit_cast<uint32_t>(value);
    const uint32_t magnitude = word & 0x7FFF'FFFF;
    uint32_t rounded = 0;
    if (magnitude >= 0x4780'0000) {  // 2^16 and above.
      rounded = magnitude > 0x7F80'0000 ? 0x7E00 : 0x7C00;
    } else if (magnitude < 0x3880'0000) {  // Below 2^-14: floats near 0.5 have the same spacing.
      rounded = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3F00'0000;
    } else {
      rounded = (magnitude - kBiasDifference + 0xFFF + ((magnitude >> 13) & 1)) >> 13;
    }
    bits = static_cast<uint16_t>(((word >> 16) & 0x8000) | rounded);
  }

  explicit constexpr operator float() const {
    const uint32_t magnitude = bits & 0x7FFFU;
    uint32_t word = (magnitude << 13) + kBiasDifference;
    if (magnitude >= 0x7C00) word += kBiasDifference;
    if (magnitude < 0x0400)
      word = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    return std::bit_cast<float>(word | ((bits & 0x8000U) << 16));
  }

  uint16_t bits;

 private:
  static constexpr uint32_t kBiasDifference = (127 - 15) << 23;
};

// The upper half of a float.
struct BFloat16 {
  BFloat16() = default;

  // Rounds to nearest, ties to even.
  explicit constexpr BFloat16(float value)
      : bits(static_cast<uint16_t>(RoundInWord(value) >> 16)) {}

  explicit constexpr operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16); }

  // A word whose upper half is the rounded `value`. The two types may also be vectors.
  template <class Word = uint32_t, class Float>
  static constexpr Word RoundInWord(Float value) {
    const auto word = std::bit_cast<Word>(value);
    const auto is_nan = value != value;  // NOLINT(misc-redundant-expression)
    return is_nan ? word | 0x0040'0000 : word + 0x7FFF + ((word >> 16) & 1);
  }

  uint16_t bits;
};

}  // namespace tenon
