// Chooses the primitive that writes a slice, and the form of its operand.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <vector>

#include "tenon/variable_ops/slice_layout.h"

namespace tenon::plugin {

// A slice as equal blocks, each contiguous in the variable. Sizes and strides are in elements.
struct SlicePlan {
  // One call of a primitive takes this many, which bounds its table to 16 MiB of host memory.
  static constexpr int64_t kMaxRowCount = 1 << 21;
  static constexpr int64_t kMaxSegmentCount = 1 << 18;
  // The most copies of a scalar value that are made.
  static constexpr int64_t kMaxRepeatCount = 1 << 18;

  enum class Primitive {
    kMap,      // A block is one segment, or several if it is longer than a repeated scalar.
    kScatter,  // A block is one row.
  };
  enum class Operand {
    kValue,           // The op's value itself.
    kRepeatedScalar,  // A temporary with `operand_size` copies of the value's one element.
    kExpandedValue,   // A temporary with the value, broadcast to the slice's shape.
  };

  int64_t CountBlocks() const { return CountPositions(axes); }
  int64_t CountSegmentsPerBlock() const { return (block_size - 1) / operand_size + 1; }
  int64_t CountBlocksPerCall() const {
    if (primitive == Primitive::kScatter) return kMaxRowCount;
    return std::max<int64_t>(kMaxSegmentCount / CountSegmentsPerBlock(), 1);
  }

  Primitive primitive;
  Operand operand;
  int64_t operand_size;
  int64_t block_size;
  std::vector<SliceAxis> axes;  // Enumerate the blocks. `value_stride` refers to the operand.
  // The smallest range of the variable that contains the slice.
  int64_t range_offset;
  int64_t range_size;
  int64_t first_block_offset;  // In that range.
};

// `layout` is not empty, and has the strides of a value of `value_size` elements.
inline SlicePlan PlanSlice(const SliceLayout& layout, int64_t value_size) {
  using enum SlicePlan::Operand;
  SlicePlan plan = {.axes = MergeAxes(layout.axes)};
  const int64_t slice_size = CountPositions(plan.axes);
  SliceAxis run = {1, 1, 1};  // The innermost elements that are contiguous in the variable.
  if (!plan.axes.empty() && plan.axes.back().variable_stride == 1) {
    run = plan.axes.back();
    plan.axes.pop_back();
  }

  // A scatter's rows start at multiples of their size, so that size must divide every stride.
  int64_t row_size = run.extent;
  plan.range_size = run.extent;
  for (const SliceAxis& axis : plan.axes) {
    row_size = std::gcd(row_size, axis.variable_stride);
    const int64_t distance = (axis.extent - 1) * std::abs(axis.variable_stride);
    plan.range_size += distance;
    if (axis.variable_stride < 0) plan.first_block_offset += distance;
  }
  plan.range_offset = layout.offset - plan.first_block_offset;

  // A segment costs several times as much as a row, so it must be long or replace many rows.
  const bool uses_map = run.extent >= 4096 || run.extent / row_size >= 32;
  plan.primitive = uses_map ? SlicePlan::Primitive::kMap : SlicePlan::Primitive::kScatter;
  plan.block_size = uses_map ? run.extent : row_size;
  if (plan.block_size < run.extent)
    plan.axes.push_back({run.extent / row_size, row_size, run.value_stride * row_size});

  // A segment reads any contiguous part of its operand. A scatter reads all of it in order, or one
  // row for every index.
  const bool is_one_block = value_size == plan.block_size && run.extent == plan.block_size;
  if (value_size == slice_size || (run.value_stride == 1 && (uses_map || is_one_block))) {
    plan.operand = kValue;
    plan.operand_size = value_size;
  } else if (value_size == 1) {
    plan.operand = kRepeatedScalar;
    plan.operand_size = std::min(plan.block_size, SlicePlan::kMaxRepeatCount);
  } else {
    plan.operand = kExpandedValue;
    plan.operand_size = slice_size;
    int64_t stride = plan.block_size;
    for (size_t axis = plan.axes.size(); axis-- > 0; stride *= plan.axes[axis].extent)
      plan.axes[axis].value_stride = stride;
  }
  return plan;
}

}  // namespace tenon::plugin
