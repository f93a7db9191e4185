// Lock requests that do not suffice in TensorFlow, in kernels that call the C ABI themselves.
#include <vector>

#include "tenon/testing/faulty/kernels.h"
#include "tenon/testing/faulty/lock_holder.h"
#include "tenon/variable_ops/assign.h"
#include "tenon/variable_ops/register_optimizers.h"
#include "tenon/variable_ops/rules/optimizers.h"

namespace faulty {
namespace {

using Dense = DenseKernel<Backend>;
using Scatter = ScatterKernel<Backend>;
using ScatterNd = ScatterNdKernel<Backend>;

// ResourceApplyMomentum(var, accum, lr, grad, momentum).

std::vector<int> GetMomentumLockInputs() {
  // Passes the size of a list that it has not filled yet.
  if (Is("lock-list-empty")) return {};
  // Was copied from gradient descent, which has one variable.
  if (Is("lock-list-incomplete") || Is("lock-nested")) return {0};
  // Counts the inputs from 1.
  if (Is("lock-wrong-index")) return {1, 2};
  // Passes the length of a longer array.
  if (Is("lock-index-out-of-range")) return {0, 1, 7};
  return {0, 1};
}

Status ApplyMomentum(const Dense& kernel, const Context& ctx) {
  const BoundRule<Backend>& bound = kernel.bound;
  TN_ASSIGN_OR_RETURN(const Scalars scalars, ReadScalars(ctx, *bound.rule, bound.flag, 2, 1));
  TN_ASSIGN_OR_RETURN(const Tensor grad, ctx.Input(3));
  LockHolder holder = LockInputs(ctx, GetMomentumLockInputs(), {});
  // Locks each variable with a call of its own.
  const LockHolder inner_holder = Is("lock-nested") ? LockInputs(ctx, {1}, {}) : nullptr;
  // Its guard is a temporary.
  if (Is("lock-released-before-get")) holder.reset();
  // Takes `sparse` for the get from another constant than for the lock.
  const LockOptions get_options = {.sparse = Is("lock-dense-get-sparse")};
  TN_ASSIGN_OR_RETURN(const MutableTensor var, GetVariable(ctx, 0, get_options));
  TN_ASSIGN_OR_RETURN(const MutableTensor accum, GetVariable(ctx, 1, get_options));
  TN_RETURN_IF_ERROR(CheckSameShape(ctx, 0, var, "grad", grad));
  TN_RETURN_IF_ERROR(CheckSameShape(ctx, 1, accum, "grad", grad));
  const Segment segment = {
      {var.mutable_data(), accum.mutable_data()}, var.data(), grad.data(), grad.size()};
  // Its guard lives in the helper that returns the addresses.
  if (Is("lock-released-before-write")) holder.reset();
  if (segment.count > 0)
    TN_RETURN_IF_ERROR(ctx.device<Backend>().Map(bound.routine, scalars, {&segment, 1}));
  // Releases explicitly a holder that has a guard.
  if (Is("lock-released-twice")) host.TF_ReleaseVariableInputLockHolder(holder.get());
  return {};
}

Status ReadWithoutExclusiveLock(const ReadKernel& /*kernel*/, const Context& ctx) {
  // Either expects lock_held=false to take the lock, or shares it as TensorFlow's own read does.
  const LockHolder holder =
      Is("read-lock-missing") ? nullptr : LockInputs(ctx, {0}, {.exclusive = false});
  TN_ASSIGN_OR_RETURN(const MutableTensor value, GetVariable(ctx, 0, {.exclusive = false}));
  host.TF_SetOutput(ctx.handle(), 0, value.handle(), ctx.status().get());
  return ctx.status().Take();
}

void SkipCopy(TF_OpKernelContext* /*ctx*/, TF_Tensor* source, TF_Tensor* dest) {
  host.TF_DeleteTensor(source);
  host.TF_DeleteTensor(dest);
}

// Adds rows, for ResourceScatterAdd and for ResourceScatterNdAdd with indices of depth 1.
template <class K>
Status AddRows(const K& kernel, const Context& ctx) {
  LockOptions options = {.sparse = true};
  // Shares the lock in every scatter, as TensorFlow's ResourceScatterAdd does.
  options.exclusive = !Is("scatter-lock-shared") && !Is("use-locking-ignored");
  // Expects that only the get calls a copy functor.
  if (Is("lock-functor-null")) options.copy = nullptr;
  if (Is("lock-functor-empty")) options.copy = SkipCopy;
  TN_ASSIGN_OR_RETURN(const Tensor indices, ctx.Input(1));
  TN_ASSIGN_OR_RETURN(const Tensor updates, ctx.Input(2));
  const LockHolder holder = LockInputs(ctx, {0}, options);
  TN_ASSIGN_OR_RETURN(const MutableTensor variable, GetVariable(ctx, 0, {.sparse = true}));
  TN_ASSIGN_OR_RETURN(const RowSelection selection, SelectRows(ctx, variable, indices));
  if (updates.size() != CountIn(selection.shape)) return InvalidArgument("wrong size of updates");
  if (updates.size() == 0) return {};
  return ctx.device<Backend>().Scatter(kernel.bound.routine, kNoScalars,
                                       {{variable.mutable_data()},
                                        selection.row_count,
                                        selection.row_size,
                                        selection.rows(),
                                        updates.data(),
                                        selection.row_size});
}

template <Kernel K>
Status OverrideFloatKernel(const char* op, std::vector<std::string> host_memory) {
  return RegisterKernel<K>(
      {op, kDeviceType, {{"T", DType::kFloat}}, std::move(host_memory), /*priority=*/1});
}

}  // namespace

Status RegisterLockRequestFault() {
  if (Is("lock-list-empty") || Is("lock-list-incomplete") || Is("lock-wrong-index") ||
      Is("lock-index-out-of-range") || Is("lock-nested") || Is("lock-dense-get-sparse") ||
      Is("lock-released-before-get") || Is("lock-released-before-write") ||
      Is("lock-released-twice") || Is("none-lock-requests")) {
    constexpr auto kCreate =
        plugin::internal::CreateOptimizer<Dense, Backend, Optimizers, Optimizers::kMomentum>;
    return OverrideFloatKernel<Variant<Dense, kCreate, ApplyMomentum>>(
        "ResourceApplyMomentum", {"var", "accum", "lr", "momentum"});
  }
  if (Is("read-lock-missing") || Is("read-lock-shared")) {
    return Override<Variant<ReadKernel, ReadKernel::Create, ReadWithoutExclusiveLock>>(
        "ReadVariableOp", {DType::kFloat});
  }
  if (Is("scatter-lock-shared") || Is("lock-functor-null") || Is("lock-functor-empty")) {
    return Override<Variant<Scatter, Scatter::Create<Arithmetic::kAdd>, AddRows<Scatter>>>(
        "ResourceScatterAdd", {DType::kFloat}, {"resource", "indices"});
  }
  if (Is("use-locking-ignored")) {
    return OverrideFloatKernel<
        Variant<ScatterNd, ScatterNd::Create<Arithmetic::kAdd>, AddRows<ScatterNd>>>(
        "ResourceScatterNdAdd", {"ref", "indices"});
  }
  return {};
}

}  // namespace faulty
