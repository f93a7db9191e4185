// Changing the dtype of numbers, where they fit. Nothing here touches Python.
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <span>
#include <variant>

#include "absl/status/status.h"
#include "tenon/kernel_api/dtype.h"

namespace tenon::python {

// Holds an element of any dtype exactly.
using Number = std::variant<bool, int64_t, uint64_t, double, std::complex<double>>;

Number LoadNumber(DType dtype, const std::byte* source);

// A floating dtype rounds to nearest. An error if the number would lose more than that: its
// fraction, its imaginary part, or its magnitude to overflow.
absl::Status StoreNumber(const Number& number, DType dtype, std::byte* dest);

// Likewise for an array. The error names the first number that does not fit.
absl::Status ConvertNumbers(DType from, std::span<const std::byte> source, DType to,
                            std::byte* dest);

// Reverses the bytes of each number, or of each part of a complex one.
void SwapBytes(DType dtype, std::span<std::byte> numbers);

}  // namespace tenon::python
