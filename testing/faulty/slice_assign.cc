// Mistakes in the kernel of ResourceStridedSliceAssign.
#include "tenon/variable_ops/slice_assign.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "tenon/testing/faulty/kernels.h"

namespace faulty {
namespace {

using SliceAssign = SliceAssignKernel<Backend>;

Result<std::vector<int64_t>> ReadIndexVector(const Context& ctx, int input) {
  TN_ASSIGN_OR_RETURN(const Tensor tensor, ctx.Input(input));
  const Indices indices(tensor);
  std::vector<int64_t> values(indices.values().begin(), indices.values().end());
  // Narrows the bounds to the shader's integers before it clamps them.
  if (Is("slice-bounds-32-bits")) {
    for (int64_t& value : values) value = static_cast<int32_t>(value);
  }
  return values;
}

Status AssignSlice(const SliceAssign& kernel, const Context& ctx) {
  TN_ASSIGN_OR_RETURN(const auto begin, ReadIndexVector(ctx, 1));
  TN_ASSIGN_OR_RETURN(const auto end, ReadIndexVector(ctx, 2));
  TN_ASSIGN_OR_RETURN(auto strides, ReadIndexVector(ctx, 3));
  TN_ASSIGN_OR_RETURN(const Tensor value, ctx.Input(4));
  if (end.size() != begin.size()) return kernel.Run(ctx);
  // Avoids a division by zero where it should report an error.
  if (Is("slice-stride-zero")) std::ranges::replace(strides, 0, 1);
  SliceMasks masks = kernel.masks;
  // Reads one attribute twice.
  if (Is("slice-end-mask-ignored")) masks.end = masks.begin;

  TN_ASSIGN_OR_RETURN(const auto locked, SparseWriteLock::Lock(ctx, 1, DType::kFloat, CopyOn(ctx)));
  Result<SliceLayout> layout = ResolveSlice({begin, end, strides, masks}, locked[0].dims());
  if (!layout.ok()) return ReadSliceLayout(ctx, masks, locked[0], value).status();
  // Returns early only for an empty value, and otherwise writes at least one element.
  if (CountPositions(layout->axes) == 0) {
    if (!Is("slice-empty-writes") || value.size() == 0) return {};
    return SliceWriter(ctx, kernel.update)
        .WriteSlice(locked[0], {0, {{value.size(), 1, 1}}}, value);
  }
  if (!BroadcastValue(value.dims(), *layout))
    return ReadSliceLayout(ctx, masks, locked[0], value).status();
  // Follows TensorFlow's docs, which are older than its kernel.
  if (Is("slice-no-broadcast") && value.dims() != layout->GetShape())
    return Error(TF_UNIMPLEMENTED, "the value's shape differs from the slice's");
  // Makes each stride positive, and forgets to reverse the value.
  for (SliceAxis& axis : layout->axes) {
    if (!Is("slice-not-reversed") || axis.variable_stride >= 0) continue;
    layout->offset += (axis.extent - 1) * axis.variable_stride;
    axis.variable_stride = -axis.variable_stride;
  }
  return SliceWriter(ctx, kernel.update).WriteSlice(locked[0], *layout, value);
}

}  // namespace

Status RegisterSliceFault() {
  if (ChosenIndex() < 0 || !kNames[ChosenIndex()].starts_with("slice-")) return {};
  return RegisterKernel<Variant<SliceAssign, SliceAssign::Create, AssignSlice>>(
      {"ResourceStridedSliceAssign",
       kDeviceType,
       {{"T", DType::kFloat}},
       {"ref", "begin", "end", "strides"},
       /*priority=*/1});
}

}  // namespace faulty
