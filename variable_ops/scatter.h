// A rule over chosen rows: the ResourceScatter*, ResourceScatterNd* and ResourceSparseApply* ops.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "tenon/kernel_api/context.h"
#include "tenon/kernel_api/variables.h"
#include "tenon/variable_ops/backend.h"
#include "tenon/variable_ops/bound_rule.h"
#include "tenon/variable_ops/copy.h"
#include "tenon/variable_ops/rows.h"

namespace tenon::plugin {

using SparseWriteLock = LockedVariables<Access::kSparseWrite>;

enum class OperandRows { kOnePerIndex, kOneForAll };

template <Backend B>
Status UpdateRows(const Context& ctx, const BoundRule<B>& bound, const Scalars& scalars,
                  const SparseWriteLock& locked, const RowSelection& selection, const void* operand,
                  OperandRows operand_rows = OperandRows::kOnePerIndex) {
  if (selection.rows().empty() || locked[0].size() == 0) return {};
  const int64_t row_size = selection.row_size * bound.width;
  RowUpdate update = {{},       selection.row_count,
                      row_size, selection.rows(),
                      operand,  operand_rows == OperandRows::kOnePerIndex ? row_size : 0};
  for (int slot = 0; slot < bound.rule->slots; ++slot)
    update.slots[slot] = locked[slot].mutable_data();
  return ctx.device<B>().Scatter(bound.routine, scalars, update);
}

// Integer divisors are in host memory, so that a zero is found before anything is written.
constexpr bool HasHostDivisors(int rule, DType dtype) {
  return rule == Arithmetic::kDiv && kIntegralDTypes.contains(dtype);
}

inline Result<MutableTensor> UploadDivisors(const Context& ctx, const Tensor& divisors) {
  const int64_t zero = VisitDType(divisors.dtype(), [&]<class E>(std::type_identity<E>) -> int64_t {
    if constexpr (Integral<E>) {
      const std::span values(static_cast<const E*>(divisors.data()), divisors.size());
      return std::ranges::find(values, E{0}) - values.begin();
    }
    return 0;
  });
  if (zero < divisors.size()) {
    return InvalidArgument("element ", zero, " of the updates is 0, which cannot divide ",
                           DescribeVariable(ctx, 0));
  }
  TN_ASSIGN_OR_RETURN(MutableTensor uploaded, ctx.AllocateTemp(divisors.dtype(), divisors.dims()));
  if (divisors.size() > 0) {
    TN_RETURN_IF_ERROR(
        ctx.device<Device>().Upload(uploaded.mutable_data(), divisors.data(), divisors.bytes()));
  }
  return uploaded;
}

template <Backend B>
struct ScatterKernel {
  template <int kRule>
  static Result<ScatterKernel> Create(const Attributes& attributes) {
    TN_ASSIGN_OR_RETURN(const DType dtype, attributes.Type("dtype"));
    return ScatterKernel{BindArithmetic<B>(kRule, dtype), HasHostDivisors(kRule, dtype)};
  }

  Status Run(const Context& ctx) const {
    TN_ASSIGN_OR_RETURN(const Tensor indices, ctx.Input(1));
    TN_ASSIGN_OR_RETURN(Tensor updates, ctx.Input(2));
    if (has_host_divisors) {
      TN_ASSIGN_OR_RETURN(updates, UploadDivisors(ctx, updates));
    }
    TN_ASSIGN_OR_RETURN(const auto locked, SparseWriteLock::Lock(ctx, 1, bound.dtype, CopyOn(ctx)));
    TN_ASSIGN_OR_RETURN(const RowSelection selection, SelectRows(ctx, locked[0], indices));
    if (updates.rank() > 0) {
      TN_RETURN_IF_ERROR(CheckRowsShape(ctx, locked[0], selection, "updates", updates));
      return UpdateRows(ctx, bound, kNoScalars, locked, selection, updates.data());
    }
    if (selection.rows().empty() || selection.row_size == 0) return {};
    TN_ASSIGN_OR_RETURN(const MutableTensor row, Repeat(ctx, updates, selection.row_size));
    return UpdateRows(ctx, bound, kNoScalars, locked, selection, row.data(),
                      OperandRows::kOneForAll);
  }

  // Gathers a first piece, and then doubles it.
  static Result<MutableTensor> Repeat(const Context& ctx, const Tensor& scalar, int64_t count) {
    TN_ASSIGN_OR_RETURN(MutableTensor row, ctx.AllocateTemp(scalar.dtype(), {&count, 1}));
    auto* start = static_cast<char*>(row.mutable_data());
    const std::vector<int64_t> zeros(std::min<int64_t>(count, 4096));
    TN_RETURN_IF_ERROR(ctx.device<B>().Gather(
        {start, scalar.data(), static_cast<int64_t>(scalar.bytes()), zeros}));
    for (size_t done = zeros.size() * scalar.bytes(); done < row.bytes(); done *= 2) {
      TN_RETURN_IF_ERROR(
          ctx.device<B>().Copy(start + done, start, std::min(done, row.bytes() - done)));
    }
    return row;
  }

  BoundRule<B> bound;
  bool has_host_divisors;
};

template <Backend B>
struct ScatterNdKernel {
  template <int kRule>
  static Result<ScatterNdKernel> Create(const Attributes& attributes) {
    TN_ASSIGN_OR_RETURN(const DType dtype, attributes.Type("T"));
    std::string policy;
    if (attributes.Has("bad_indices_policy")) {  // TensorFlow's older releases lack it.
      TN_ASSIGN_OR_RETURN(policy, attributes.String("bad_indices_policy"));
    }
    if (!policy.empty() && policy != "DEFAULT" && policy != "ERROR" && policy != "IGNORE") {
      return InvalidArgument("bad_indices_policy is '", policy,
                             "', it must be DEFAULT, ERROR or IGNORE");
    }
    return ScatterNdKernel{BindArithmetic<B>(kRule, dtype),
                           policy == "IGNORE" ? BadIndices::kSkip : BadIndices::kRefuse};
  }

  Status Run(const Context& ctx) const {
    TN_ASSIGN_OR_RETURN(const Tensor indices, ctx.Input(1));
    TN_ASSIGN_OR_RETURN(const Tensor updates, ctx.Input(2));
    Dims dims = indices.dims();
    if (dims.empty() || (dims.size() > 1 && dims.back() == 0)) {
      return InvalidArgument("the indices are ", indices.Describe(),
                             ", they need a last axis that is not empty");
    }
    TN_ASSIGN_OR_RETURN(const auto locked, SparseWriteLock::Lock(ctx, 1, bound.dtype, CopyOn(ctx)));
    // A vector is one position in TensorFlow's docs, and a list of rows in its kernel.
    if (dims.size() == 1 && updates.rank() == locked[0].rank()) dims.push_back(1);
    const std::span outer = std::span(dims).first(dims.size() - 1);
    TN_ASSIGN_OR_RETURN(const RowSelection selection,
                        SelectRowsNd(ctx, locked[0], indices, outer, dims.back(), bad_indices));
    TN_RETURN_IF_ERROR(CheckRowsShape(ctx, locked[0], selection, "updates", updates));
    return UpdateRows(ctx, bound, kNoScalars, locked, selection, updates.data());
  }

  BoundRule<B> bound;
  BadIndices bad_indices;
};

template <Backend B>
struct SparseApplyKernel {
  Status Run(const Context& ctx) const {
    const Rule& rule = *bound.rule;
    TN_ASSIGN_OR_RETURN(const Scalars scalars, ReadScalars(ctx, rule, bound.flag, rule.slots, 2));
    if (rule.spec.sparse_check != nullptr) TN_RETURN_IF_ERROR(rule.spec.sparse_check(scalars));
    TN_ASSIGN_OR_RETURN(const Tensor grad, ctx.Input(rule.operand_input()));
    TN_ASSIGN_OR_RETURN(const Tensor indices, ctx.Input(rule.operand_input() + 1));
    if (indices.rank() != 1)
      return InvalidArgument("the indices are ", indices.Describe(), ", they must be a vector");
    TN_ASSIGN_OR_RETURN(const auto locked,
                        SparseWriteLock::Lock(ctx, rule.slots, bound.dtype, CopyOn(ctx)));
    for (int slot = 1; slot < rule.slots; ++slot) {
      TN_RETURN_IF_ERROR(CheckSameShape(ctx, slot, locked[slot], rule.spec.inputs[0], locked[0]));
    }
    TN_ASSIGN_OR_RETURN(const RowSelection selection, SelectRows(ctx, locked[0], indices));
    TN_RETURN_IF_ERROR(CheckRowsShape(ctx, locked[0], selection, "a grad", grad));
    return UpdateRows(ctx, bound, scalars, locked, selection, grad.data());
  }

  BoundRule<B> bound;
};

}  // namespace tenon::plugin
