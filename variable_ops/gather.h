// ResourceGather and ResourceGatherNd.
#pragma once

#include "tenon/kernel_api/context.h"
#include "tenon/kernel_api/variables.h"
#include "tenon/variable_ops/backend.h"
#include "tenon/variable_ops/copy.h"
#include "tenon/variable_ops/rows.h"

namespace tenon::plugin {

// Sets output 0 to the rows that select(variable, indices) picks.
template <Backend B, class Select>
Status GatherRows(const Context& ctx, DType dtype, Select select) {
  TN_ASSIGN_OR_RETURN(const Tensor indices, ctx.Input(1));
  TN_ASSIGN_OR_RETURN(const auto locked,
                      LockedVariables<Access::kSparseRead>::Lock(ctx, 1, dtype, CopyOn(ctx)));
  TN_ASSIGN_OR_RETURN(const RowSelection selection, select(locked[0], indices));
  TN_ASSIGN_OR_RETURN(const MutableTensor output, ctx.AllocateOutput(0, dtype, selection.shape));
  if (output.size() == 0) return {};
  const int64_t row_bytes = selection.row_size * static_cast<int64_t>(SizeOf(dtype));
  return ctx.device<B>().Gather(
      {output.mutable_data(), locked[0].data(), row_bytes, selection.rows()});
}

template <Backend B>
struct GatherKernel {
  static Result<GatherKernel> Create(const Attributes& attributes) {
    TN_ASSIGN_OR_RETURN(const DType dtype, attributes.Type("dtype"));
    TN_ASSIGN_OR_RETURN(const int64_t batch_dims, attributes.Int("batch_dims"));
    if (batch_dims < 0)
      return InvalidArgument("batch_dims is ", batch_dims, ", it must be at least 0");
    return GatherKernel{dtype, batch_dims};
  }

  Status Run(const Context& ctx) const {
    return GatherRows<B>(ctx, dtype, [&](const Tensor& variable, const Tensor& indices) {
      return SelectRows(ctx, variable, indices, batch_dims);
    });
  }

  DType dtype;
  int64_t batch_dims;
};

template <Backend B>
struct GatherNdKernel {
  static Result<GatherNdKernel> Create(const Attributes& attributes) {
    TN_ASSIGN_OR_RETURN(const DType dtype, attributes.Type("dtype"));
    return GatherNdKernel{dtype};
  }

  Status Run(const Context& ctx) const {
    return GatherRows<B>(
        ctx, dtype, [&](const Tensor& variable, const Tensor& indices) -> Result<RowSelection> {
          const Dims dims = indices.dims();
          if (dims.empty())
            return InvalidArgument("the indices are a scalar, they need at least one axis");
          return SelectRowsNd(ctx, variable, indices, std::span(dims).first(dims.size() - 1),
                              dims.back(), BadIndices::kRefuse);
        });
  }

  DType dtype;
};

}  // namespace tenon::plugin
