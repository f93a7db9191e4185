// ResourceStridedSliceAssign.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "tenon/kernel_api/context.h"
#include "tenon/kernel_api/variables.h"
#include "tenon/variable_ops/backend.h"
#include "tenon/variable_ops/bound_rule.h"
#include "tenon/variable_ops/copy.h"
#include "tenon/variable_ops/rows.h"
#include "tenon/variable_ops/scatter.h"
#include "tenon/variable_ops/slice_layout.h"
#include "tenon/variable_ops/slice_plan.h"

namespace tenon::plugin {

inline Result<SliceMasks> ReadSliceMasks(const Attributes& attributes) {
  SliceMasks masks;
  for (const auto& [name, mask] : {std::pair("begin_mask", &masks.begin),
                                   {"end_mask", &masks.end},
                                   {"ellipsis_mask", &masks.ellipsis},
                                   {"new_axis_mask", &masks.new_axis},
                                   {"shrink_axis_mask", &masks.shrink_axis}}) {
    TN_ASSIGN_OR_RETURN(const int64_t bits, attributes.Int(name));
    if (!std::in_range<int32_t>(bits))
      return InvalidArgument(name, " is ", bits, ", it must fit in int32");
    *mask = static_cast<uint32_t>(bits);
  }
  return masks;
}

// Checks inputs 1 to 3, which are in host memory, and `value` against `variable`. An empty slice
// gives no layout, and as in TensorFlow takes a value of any shape.
inline Result<std::optional<SliceLayout>> ReadSliceLayout(const Context& ctx,
                                                          const SliceMasks& masks,
                                                          const Tensor& variable,
                                                          const Tensor& value) {
  TN_ASSIGN_OR_RETURN(const Tensor begin, ctx.Input(1));
  TN_ASSIGN_OR_RETURN(const Tensor end, ctx.Input(2));
  TN_ASSIGN_OR_RETURN(const Tensor strides, ctx.Input(3));
  if (begin.rank() != 1 || begin.size() >= 32 || !end.HasShapeOf(begin) ||
      !strides.HasShapeOf(begin)) {
    return InvalidArgument("begin, end and strides are ", begin.Describe(), ", ", end.Describe(),
                           " and ", strides.Describe(),
                           ", they must be vectors of one length below 32");
  }
  Result<SliceLayout> layout = ResolveSlice(
      {Indices(begin).values(), Indices(end).values(), Indices(strides).values(), masks},
      variable.dims());
  if (!layout.ok()) {
    return InvalidArgument(layout.status().message(), ": ", DescribeVariable(ctx, 0), " is ",
                           variable.Describe());
  }
  const Dims shape = layout->GetShape();
  if (std::ranges::count(shape, 0) > 0) return std::optional<SliceLayout>();
  if (!BroadcastValue(value.dims(), *layout)) {
    return InvalidArgument("the value is ", value.Describe(), ", which cannot be broadcast to ",
                           ShapeText(shape), ", the shape of the slice of ",
                           DescribeVariable(ctx, 0));
  }
  return std::optional(std::move(*layout));
}

// Writes one slice with a backend's primitives. A failure leaves the variable unchanged.
template <Backend B>
class SliceWriter {
 public:
  // `update` is the rule Arithmetic::kUpdate.
  SliceWriter(const Context& ctx, const BoundRule<B>& update)
      : ctx_(ctx), update_(update), element_bytes_(static_cast<int64_t>(SizeOf(update.dtype))) {}

  Status WriteSlice(const MutableTensor& variable, const SliceLayout& layout,
                    const Tensor& value) const {
    const SlicePlan plan = PlanSlice(layout, value.size());
    char* range = static_cast<char*>(variable.mutable_data()) + plan.range_offset * element_bytes_;
    if (plan.operand == SlicePlan::Operand::kValue) return WriteRange(plan, range, value);
    TN_ASSIGN_OR_RETURN(const MutableTensor operand,
                        plan.operand == SlicePlan::Operand::kRepeatedScalar
                            ? ScatterKernel<B>::Repeat(ctx_, value, plan.operand_size)
                            : ExpandValue(layout, value));
    return WriteRange(plan, range, operand);
  }

 private:
  Result<MutableTensor> ExpandValue(const SliceLayout& layout, const Tensor& value) const {
    std::vector<SliceAxis> axes = MergeAxes(layout.axes);
    const int64_t size = CountPositions(axes);
    int64_t row_size = 1;
    if (axes.back().value_stride == 1) {
      row_size = axes.back().extent;
      axes.pop_back();
    }
    for (SliceAxis& axis : axes) axis.value_stride /= row_size;

    TN_ASSIGN_OR_RETURN(MutableTensor expanded, ctx_.AllocateTemp(update_.dtype, {&size, 1}));
    const int64_t row_count = size / row_size;
    const int64_t row_bytes = row_size * element_bytes_;
    std::vector<int64_t> rows;
    for (int64_t first = 0; first < row_count; first += std::ssize(rows)) {
      rows.resize(std::min(row_count - first, SlicePlan::kMaxRowCount));
      FillOffsets(axes, &SliceAxis::value_stride, 0, first, rows);
      TN_RETURN_IF_ERROR(
          ctx_.device<B>().Gather({static_cast<char*>(expanded.mutable_data()) + first * row_bytes,
                                   value.data(), row_bytes, rows}));
    }
    return expanded;
  }

  // A primitive that fails has queued nothing, but the calls before it have. So a slice that needs
  // several calls is written to a copy of its range, which one more call copies back.
  Status WriteRange(const SlicePlan& plan, char* range, const Tensor& operand) const {
    if (plan.CountBlocks() <= plan.CountBlocksPerCall()) return WriteBlocks(plan, range, operand);
    TN_ASSIGN_OR_RETURN(const MutableTensor staging,
                        ctx_.AllocateTemp(update_.dtype, {&plan.range_size, 1}));
    TN_RETURN_IF_ERROR(ctx_.device<B>().Copy(staging.mutable_data(), range, staging.bytes()));
    TN_RETURN_IF_ERROR(WriteBlocks(plan, static_cast<char*>(staging.mutable_data()), operand));
    return ctx_.device<B>().Copy(range, staging.data(), staging.bytes());
  }

  Status WriteBlocks(const SlicePlan& plan, char* range, const Tensor& operand) const {
    const auto* source = static_cast<const char*>(operand.data());
    const int64_t block_count = plan.CountBlocks();
    for (int64_t first = 0; first < block_count; first += plan.CountBlocksPerCall()) {
      const int64_t count = std::min(block_count - first, plan.CountBlocksPerCall());
      TN_RETURN_IF_ERROR(plan.primitive == SlicePlan::Primitive::kMap
                             ? MapBlocks(plan, range, source, first, count)
                             : ScatterBlocks(plan, range, source, first, count));
    }
    return {};
  }

  // These two write `count` blocks, from block `first`, with one call.

  Status MapBlocks(const SlicePlan& plan, char* range, const char* operand, int64_t first,
                   int64_t count) const {
    std::vector<int64_t> range_offsets(count);
    std::vector<int64_t> operand_offsets(count);
    FillOffsets(plan.axes, &SliceAxis::variable_stride, plan.first_block_offset, first,
                range_offsets);
    FillOffsets(plan.axes, &SliceAxis::value_stride, 0, first, operand_offsets);
    std::vector<Segment> segments;
    segments.reserve(count * plan.CountSegmentsPerBlock());
    for (int64_t block = 0; block < count; ++block) {
      for (int64_t start = 0; start < plan.block_size; start += plan.operand_size) {
        char* dest = range + (range_offsets[block] + start) * element_bytes_;
        segments.push_back({{dest},
                            dest,
                            operand + operand_offsets[block] * element_bytes_,
                            std::min(plan.block_size - start, plan.operand_size) * update_.width});
      }
    }
    return ctx_.device<B>().Map(update_.routine, kNoScalars, segments);
  }

  Status ScatterBlocks(const SlicePlan& plan, char* range, const char* operand, int64_t first,
                       int64_t count) const {
    std::vector<SliceAxis> axes = plan.axes;
    for (SliceAxis& axis : axes) axis.variable_stride /= plan.block_size;
    std::vector<int64_t> rows(count);
    FillOffsets(axes, &SliceAxis::variable_stride, plan.first_block_offset / plan.block_size, first,
                rows);
    const int64_t operand_stride = plan.operand_size == plan.block_size ? 0 : plan.block_size;
    return ctx_.device<B>().Scatter(update_.routine, kNoScalars,
                                    {.slots = {range},
                                     .row_count = plan.range_size / plan.block_size,
                                     .row_size = plan.block_size * update_.width,
                                     .rows = rows,
                                     .operand = operand + first * operand_stride * element_bytes_,
                                     .operand_stride = operand_stride * update_.width});
  }

  const Context& ctx_;
  const BoundRule<B>& update_;
  const int64_t element_bytes_;
};

// As in TensorFlow, this is a sparse write: the variable becomes copy-on-read.
template <Backend B>
struct SliceAssignKernel {
  static Result<SliceAssignKernel> Create(const Attributes& attributes) {
    TN_ASSIGN_OR_RETURN(const DType dtype, attributes.Type("T"));
    TN_ASSIGN_OR_RETURN(const SliceMasks masks, ReadSliceMasks(attributes));
    return SliceAssignKernel{BindArithmetic<B>(Arithmetic::kUpdate, dtype), masks};
  }

  Status Run(const Context& ctx) const {
    TN_ASSIGN_OR_RETURN(const Tensor value, ctx.Input(4));
    TN_ASSIGN_OR_RETURN(const auto locked,
                        SparseWriteLock::Lock(ctx, 1, update.dtype, CopyOn(ctx)));
    TN_ASSIGN_OR_RETURN(const std::optional<SliceLayout> layout,
                        ReadSliceLayout(ctx, masks, locked[0], value));
    if (!layout.has_value()) return {};
    return SliceWriter<B>(ctx, update).WriteSlice(locked[0], *layout, value);
  }

  BoundRule<B> update;
  SliceMasks masks;
};

}  // namespace tenon::plugin
