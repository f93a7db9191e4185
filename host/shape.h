// Tensor shapes.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "tenon/kernel_api/dtype.h"

namespace tenon {

// The extent of each axis, outermost first. A scalar has none.
using Shape = absl::InlinedVector<int64_t, 4>;

inline constexpr size_t kMaxRank = 254;

// Refuses a negative extent, too many axes, and extents whose product in bytes overflows.
absl::StatusOr<int64_t> CountElements(DType dtype, std::span<const int64_t> shape);

// As in "float32[2,3]".
std::string Describe(DType dtype, std::span<const int64_t> shape);

}  // namespace tenon
