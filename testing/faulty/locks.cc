// Mistakes in how AssignAddVariableOp takes its lock, or describes itself.
#include <atomic>

#include "tenon/testing/faulty/kernels.h"
#include "tenon/testing/faulty/lock_holder.h"
#include "tenon/variable_ops/assign.h"

namespace faulty {
namespace {

using UpdateKernel = AssignUpdateKernel<Backend>;

Status AddInPlace(const UpdateKernel& kernel, const Context& ctx) {
  TN_ASSIGN_OR_RETURN(const Tensor value, ctx.Input(1));
  TN_ASSIGN_OR_RETURN(const MutableTensor current, GetVariable(ctx, 0, {}));
  TN_RETURN_IF_ERROR(CheckSameShape(ctx, 0, current, "value", value));
  const Segment segment = {{current.mutable_data()}, current.data(), value.data(), value.size()};
  return segment.count == 0
             ? Status()
             : ctx.device<Backend>().Map(kernel.rule.routine, kNoScalars, {&segment, 1});
}

template <bool kExclusive, auto kRun>
Status UnderLock(const UpdateKernel& kernel, const Context& ctx) {
  const LockHolder holder = LockInputs(ctx, {0}, {.exclusive = kExclusive});
  return kRun(kernel, ctx);
}

// Does not know that the host's function takes the lock itself.
Status AddThroughHost(const UpdateKernel& /*kernel*/, const Context& ctx) {
  host.TF_AssignUpdateVariable(
      ctx.handle(), 0, 1, 0, 0, RawCopy,
      [](auto*, TF_Tensor* tensor, TF_Tensor* value, int) {
        host.TF_DeleteTensor(tensor);
        host.TF_DeleteTensor(value);
      },
      ctx.status().get());
  return ctx.status().Take();
}

// Has only the shader for one workgroup so far.
Status AddSmallOnly(const UpdateKernel& kernel, const Context& ctx) {
  TN_ASSIGN_OR_RETURN(const Tensor value, ctx.Input(1));
  return value.size() > 1024 ? Error(TF_UNIMPLEMENTED, "more than one workgroup") : kernel.Run(ctx);
}

// Keeps its workspace for the next run, which is right, or forgets that it has one.
template <bool kRemembers>
Status AddWithWorkspace(const UpdateKernel& kernel, const Context& ctx) {
  static std::atomic<bool> has_workspace = false;
  if (!has_workspace) {
    TN_ASSIGN_OR_RETURN(MutableTensor workspace, ctx.AllocateTemp(DType::kInt32, {}));
    static std::atomic<MutableTensor*> kept;
    kept = new MutableTensor(std::move(workspace));
    has_workspace = kRemembers;
  }
  return kernel.Run(ctx);
}

template <auto kRun>
using Add = Variant<UpdateKernel, UpdateKernel::Create<Arithmetic::kAdd>, kRun>;

template <auto kRun>
Status OverrideAdd() {
  return Override<Add<kRun>>("AssignAddVariableOp", {DType::kFloat});
}

}  // namespace

Status RegisterLockFault() {
  if (Is("lock-missing")) return OverrideAdd<AddInPlace>();
  if (Is("lock-shared")) return OverrideAdd<UnderLock<false, AddInPlace>>();
  if (Is("lock-twice")) return OverrideAdd<UnderLock<true, AddThroughHost>>();
  if (Is("refuses-large")) return OverrideAdd<AddSmallOnly>();
  if (Is("workspace-leaked")) return OverrideAdd<AddWithWorkspace<false>>();
  if (Is("none-workspace")) return OverrideAdd<AddWithWorkspace<true>>();
  // Takes the attribute's name from the optimizers.
  if (Is("wrong-attribute"))
    return RegisterKernel<Add<AddInPlace>>(
        {"AssignAddVariableOp", kDeviceType, {{"T", DType::kFloat}}});
  return {};
}

}  // namespace faulty
