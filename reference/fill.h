// Random test data. The same arguments give the same result on every platform.
#pragma once

#include <cstdint>
#include <vector>

#include "tenon/reference/array.h"

namespace tenon::reference {

// Any bit pattern, NaNs and subnormals included. A bool is 0 or 1.
Array RandomBits(Type type, Shape shape, uint64_t seed);

// Values for arithmetic. Floating values and complex parts have either sign and a magnitude in
// [1/4, 8], so no sum or difference is subnormal, even in half. Integers cover their whole range,
// so that results wrap, but are never zero, so that they can divide.
Array RandomValues(Type type, Shape shape, uint64_t seed);

// Uniform over [low, high], then rounded to the type. Both parts of a complex number are drawn.
// For an integer type or bool, the bounds must be whole numbers.
Array RandomUniform(Type type, Shape shape, double low, double high, uint64_t seed);

// Indices in [0, limit). Given two or more, at least one repeats.
std::vector<int64_t> RandomIndices(int64_t count, int64_t limit, uint64_t seed);

// Indices in [0, limit), in no order and with no repeats. Needs count <= limit.
std::vector<int64_t> RandomDistinctIndices(int64_t count, int64_t limit, uint64_t seed);

}  // namespace tenon::reference
