// Each function returns nothing if the arrays agree. Otherwise it describes how their types or
// shapes differ, or else their first differing element:
//
//   float32[2,3] at [1,0]: expected 4, actual 4.5 (2 of 6 elements differ)
#pragma once

#include <optional>
#include <string>

#include "tenon/reference/array.h"

namespace tenon::reference {

// Allows |actual - expected| <= absolute + relative * |expected|.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

// Every bit must agree.
std::optional<std::string> DiffBits(const Array& expected, const Array& actual);

// As DiffBits, so the sign of zero matters, except that any NaN equals any other.
std::optional<std::string> DiffValues(const Array& expected, const Array& actual);

// Finite floating values may differ by the tolerance, complex ones measured by modulus. NaNs,
// infinities, integers and bools must agree as in DiffValues.
std::optional<std::string> DiffWithin(const Array& expected, const Array& actual,
                                      Tolerance tolerance);

}  // namespace tenon::reference
