// Mistakes in the kernels of ResourceGather and ResourceScatterAdd.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "tenon/testing/faulty/kernels.h"
#include "tenon/variable_ops/gather.h"
#include "tenon/variable_ops/scatter.h"

namespace faulty {
namespace {

using Gather = GatherKernel<Backend>;
using Scatter = ScatterKernel<Backend>;

// Gathers.

Status CopyRows(const Context& ctx, const Tensor& variable, const RowSelection& selection,
                const MutableTensor& output) {
  if (output.size() == 0) return {};
  const int64_t row_bytes = selection.row_size * static_cast<int64_t>(SizeOf(variable.dtype()));
  return ctx.device<Backend>().Gather(
      {output.mutable_data(), variable.data(), row_bytes, selection.rows()});
}

// Returns from the index check without releasing the lock holder.
Status GatherLeakingLock(const Gather& kernel, const Context& ctx) {
  TN_ASSIGN_OR_RETURN(const Tensor indices, ctx.Input(1));
  const int input = 0;
  TF_VariableInputLockHolder* holder = nullptr;
  host.TF_MaybeLockVariableInputMutexesInOrder(ctx.handle(), /*exclusive=*/false, /*sparse=*/true,
                                               &input, 1, RawCopy, &holder, ctx.status().get());
  std::unique_ptr<TF_VariableInputLockHolder, void (*)(TF_VariableInputLockHolder*)> lock(
      holder, host.TF_ReleaseVariableInputLockHolder);
  TN_RETURN_IF_ERROR(ctx.status().Take());

  TF_Tensor* handle = nullptr;
  host.TF_GetInputTensorFromVariable(ctx.handle(), input, /*lock_held=*/true, /*is_variant=*/false,
                                     /*sparse=*/true, RawCopy, &handle, ctx.status().get());
  TN_ASSIGN_OR_RETURN(const Tensor variable, ctx.Adopt<Tensor>(handle));
  Result<RowSelection> selection = SelectRows(ctx, variable, indices, kernel.batch_dims);
  if (!selection.ok()) {
    [[maybe_unused]] const auto* leaked = lock.release();
    return selection.status();
  }
  TN_ASSIGN_OR_RETURN(const MutableTensor output,
                      ctx.AllocateOutput(0, kernel.dtype, selection->shape));
  return CopyRows(ctx, variable, *selection, output);
}

// Gathers into scratch memory, and then outputs a copy that it made on the host.
Status OutputOnHost(const Context& ctx, const Tensor& variable, const RowSelection& selection) {
  const Dims& shape = selection.shape;
  TN_ASSIGN_OR_RETURN(const MutableTensor rows, ctx.AllocateTemp(variable.dtype(), shape));
  TF_AllocatorAttributes attributes = {TF_ALLOCATOR_ATTRIBUTES_STRUCT_SIZE, /*on_host=*/true};
  TF_Tensor* handle =
      host.TF_AllocateTemp(ctx.handle(), ToAbi(variable.dtype()), shape.data(),
                           static_cast<int>(shape.size()), &attributes, ctx.status().get());
  TN_ASSIGN_OR_RETURN(const MutableTensor output, ctx.Adopt<MutableTensor>(handle));
  TN_RETURN_IF_ERROR(CopyRows(ctx, variable, selection, rows));
  if (rows.size() > 0) {
    auto& device = ctx.device<Backend>();
    TN_RETURN_IF_ERROR(device.Download(output.mutable_data(), rows.data(), rows.bytes()));
    TN_RETURN_IF_ERROR(device.Synchronize());
  }
  host.TF_SetOutput(ctx.handle(), 0, output.handle(), ctx.status().get());
  return ctx.status().Take();
}

Status RunGather(const Gather& kernel, const Context& ctx) {
  TN_ASSIGN_OR_RETURN(const Tensor indices, ctx.Input(1));
  TN_ASSIGN_OR_RETURN(const auto locked, LockedVariables<Access::kSparseRead>::Lock(
                                             ctx, 1, kernel.dtype, CopyOn(ctx)));
  Result<RowSelection> selection = SelectRows(ctx, locked[0], indices, kernel.batch_dims);
  // Treats the user's mistake as a broken invariant.
  if (Is("abort-on-bad-index") && !selection.ok()) {
    std::fprintf(stderr, "Check failed: %s\n", selection.status().message());
    std::abort();
  }
  if (!selection.ok()) return selection.status();
  if (Is("output-on-host")) return OutputOnHost(ctx, locked[0], *selection);

  Result<MutableTensor> output = ctx.AllocateOutput(0, kernel.dtype, selection->shape);
  // Goes on with the null handle of an allocation that failed.
  if (Is("allocation-unchecked") && !output.ok()) output = MutableTensor(nullptr);
  if (!output.ok()) return output.status();
  return CopyRows(ctx, locked[0], *selection, *output);
}

// Scatters.

// The rows that the indices name, in range or not. The variable has at least one axis.
RowSelection SelectUnchecked(const Tensor& variable, const Tensor& indices) {
  const Dims dims = variable.dims();
  const std::span row_dims = std::span(dims).subspan(1);
  return {Indices(indices), dims[0], CountIn(row_dims), Join(indices.dims(), row_dims)};
}

Status RunScatter(const Scatter& kernel, const Context& ctx) {
  TN_ASSIGN_OR_RETURN(const Tensor indices, ctx.Input(1));
  TN_ASSIGN_OR_RETURN(const Tensor updates, ctx.Input(2));
  if (updates.rank() == 0) return kernel.Run(ctx);
  TN_ASSIGN_OR_RETURN(const auto locked,
                      SparseWriteLock::Lock(ctx, 1, kernel.bound.dtype, CopyOn(ctx)));
  const auto apply = [&](const RowSelection& selection) {
    TN_RETURN_IF_ERROR(CheckRowsShape(ctx, locked[0], selection, "updates", updates));
    return UpdateRows(ctx, kernel.bound, kNoScalars, locked, selection, updates.data());
  };
  Result<RowSelection> checked = SelectRows(ctx, locked[0], indices);
  if (checked.ok()) return apply(*checked);
  if (locked[0].rank() == 0) return checked.status();

  // An index is out of range, which is where these kernels go wrong.
  RowSelection selection = SelectUnchecked(locked[0], indices);
  std::vector<int64_t> rows(selection.rows().begin(), selection.rows().end());
  const auto apply_rows = [&] {
    selection.indices = Indices(rows);
    return apply(selection);
  };
  const auto in_range = [&](int64_t row) { return row >= 0 && row < selection.row_count; };
  // Leaves it to the device, which drops the row in silence.
  if (Is("no-bounds-check")) return apply(selection);
  // Converts the indices for the shader first, and checks them second.
  if (Is("index-32-bits")) {
    for (int64_t& row : rows) row = static_cast<int32_t>(row);
    if (std::ranges::all_of(rows, in_range)) return apply_rows();
  }
  // Checks each index as it comes to it.
  if (Is("rows-before-bad-index")) {
    rows.erase(std::ranges::find_if_not(rows, in_range), rows.end());
    TN_RETURN_IF_ERROR(apply_rows());
  }
  // Cleans up by hand a handle that already has an owner.
  if (Is("handle-deleted-twice")) host.TF_DeleteTensor(indices.handle());
  return checked.status();
}

template <auto kRun>
Status OverrideGather() {
  return Override<Variant<Gather, Gather::Create, kRun>>("ResourceGather", kAllDTypes,
                                                         {"resource", "indices"});
}

}  // namespace

Status RegisterSparseFault() {
  if (Is("lock-leaked")) return OverrideGather<GatherLeakingLock>();
  if (Is("abort-on-bad-index") || Is("output-on-host") || Is("allocation-unchecked"))
    return OverrideGather<RunGather>();
  // The kernel reads its indices on the host, but its registration does not say so.
  if (Is("indices-on-device")) return Override<Gather>("ResourceGather", kAllDTypes, {"resource"});
  if (Is("no-bounds-check") || Is("index-32-bits") || Is("rows-before-bad-index") ||
      Is("handle-deleted-twice")) {
    return Override<Variant<Scatter, Scatter::Create<Arithmetic::kAdd>, RunScatter>>(
        "ResourceScatterAdd", kNumericDTypes, {"resource", "indices"});
  }
  return {};
}

}  // namespace faulty
