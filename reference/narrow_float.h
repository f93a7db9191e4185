#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

namespace tenon::reference {

// A 16-bit IEEE 754 number: a sign, an exponent and `kFractionBits` of fraction.
//
// Conversions work on values rather than on bit patterns. A finite number is a whole count of
// steps, whose length is set by its exponent, so rounding is the rounding of that count.
template <int kFractionBits>
struct NarrowFloat {
  // The nearest number, ties to even. Every NaN becomes a quiet NaN.
  static NarrowFloat Round(double value) {
    const int sign = std::signbit(value) ? kSign : 0;
    if (std::isnan(value)) return {static_cast<uint16_t>(sign | kInfinity | kOne / 2)};

    const double magnitude = std::min(std::abs(value), PowerOfTwo(kMaxExponent + 1));
    const int exponent = std::max(ExponentOf(magnitude), kMinExponent);
    const int steps = static_cast<int>(std::rint(magnitude * PowerOfTwo(kFractionBits - exponent)));
    // Each exponent holds kOne numbers, and encodings rise with value all the way to infinity.
    return {static_cast<uint16_t>(sign | ((exponent - kMinExponent) * kOne + steps))};
  }

  // Exact, but for a NaN's payload.
  double Value() const {
    const int rank = bits & ~kSign;
    if (rank > kInfinity) return std::numeric_limits<double>::quiet_NaN();

    const int exponents_below = std::max(rank / kOne - 1, 0);
    const int steps = rank - exponents_below * kOne;
    const double magnitude =
        rank == kInfinity ? std::numeric_limits<double>::infinity()
                          : steps * PowerOfTwo(kMinExponent + exponents_below - kFractionBits);
    return std::copysign(magnitude, static_cast<int16_t>(bits));
  }

  uint16_t bits;

 private:
  static constexpr int kSign = 0x8000;
  static constexpr int kOne = 1 << kFractionBits;  // The steps in the leading 1 of a significand.
  static constexpr int kInfinity = kSign - kOne;
  static constexpr int kMaxExponent = (1 << (14 - kFractionBits)) - 1;
  static constexpr int kMinExponent = 1 - kMaxExponent;

  // As std::ldexp(1, exponent) and std::ilogb, which are too slow to call for every element.
  static double PowerOfTwo(int exponent) {
    return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
  }
  static int ExponentOf(double magnitude) {
    return static_cast<int>(std::bit_cast<uint64_t>(magnitude) >> 52) - 1023;
  }
};

using Half = NarrowFloat<10>;
using Bfloat16 = NarrowFloat<7>;

}  // namespace tenon::reference
