// Assignment to a strided slice.
#pragma once

#include <cstdint>
#include <vector>

#include "tenon/reference/array.h"

namespace tenon::reference {

// The inputs and attributes of StridedSlice. Bit i of a mask applies to entry i of the vectors.
struct Slice {
  std::vector<int64_t> begin;
  std::vector<int64_t> end;
  std::vector<int64_t> strides;
  int64_t begin_mask = 0;
  int64_t end_mask = 0;
  int64_t ellipsis_mask = 0;
  int64_t new_axis_mask = 0;
  int64_t shrink_axis_mask = 0;
};

// The shape of `slice` in an array of `shape`.
Shape GetSliceShape(const Shape& shape, const Slice& slice);

// ResourceStridedSliceAssign. `value` is broadcast to the slice's shape, and may have extra leading
// axes of extent 1. If the slice is empty, `value` is ignored.
void AssignSlice(Array& params, const Slice& slice, const Array& value);

}  // namespace tenon::reference
