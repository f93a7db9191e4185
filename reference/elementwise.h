#pragma once

#include <cstddef>
#include <span>

#include "tenon/reference/array.h"

namespace tenon::reference {

// How an element `a` takes in an operand `b`.
//
// Integers wrap; their division truncates, and refuses a zero divisor. Half and bfloat16 are
// computed in float and rounded once. Complex products and quotients use the textbook formulas,
// with no scaling. kMin and kMax keep `a` unless `b` is strictly beyond it, which settles NaNs and
// signed zeros. Complex types lack those two, and bool has only kUpdate, which keeps every bit of
// `b`.
enum class Combine { kUpdate, kAdd, kSub, kMul, kDiv, kMin, kMax };

// Combines two arrays of the same type and shape.
Array Apply(Combine combine, const Array& a, const Array& b);

// Combines two runs of elements of the same length, leaving the result in `a`.
void ApplyInPlace(Combine combine, Type type, std::span<std::byte> a, std::span<const std::byte> b);

}  // namespace tenon::reference
