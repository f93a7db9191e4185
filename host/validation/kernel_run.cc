#include "tenon/host/validation/kernel_run.h"

#include "absl/strings/str_cat.h"
#include "tenon/host/validation/findings.h"
#include "tenon/host/validation/injection.h"
#include "tenon/host/validation/shadow.h"
#include "tenon/host/validation/validation.h"

namespace tenon::validation {
namespace {

constinit thread_local KernelRun* current = nullptr;

LockedOp DescribeLockedOp(const TF_OpKernelContext& ctx) {
  const internal::Kernel& kernel = ctx.kernel;
  LockedOp op = {.name = kernel.op.name(),
                 .is_known_to_write = internal::IsBuiltin(kernel.op) &&
                                      kernel.lock_mode == internal::LockMode::kExclusive,
                 .must_be_atomic = kernel.device.driver().platform().fetched_extension};
  if (const auto found = kernel.attributes.find("use_locking"); found != kernel.attributes.end())
    op.use_locking = found->second.b();
  op.inputs.resize(ctx.inputs.size());
  for (size_t i = 0; i < ctx.inputs.size(); ++i) {
    if (kernel.inputs[i].dtype != DType::kResource) continue;
    const auto& variable = internal::VariableState::Of(*ctx.inputs[i]);
    op.inputs[i] = {&variable, variable.name, kernel.inputs[i].is_reference()};
  }
  return op;
}

}  // namespace

KernelRun* KernelRun::Current() { return current; }

void KernelRun::Run(absl::FunctionRef<void()> compute) {
  Shadow shadow;
  if (depth_ >= Depth::kBuffers) ctx_.Fail(buffers_.Start(ctx_));
  if (depth_ >= Depth::kResults) ctx_.Fail(shadow.Start(ctx_));
  if (!ctx_.status.ok()) return;

  current = this;
  compute();
  current = nullptr;
  Settle(unlocked_writes_.CompareContents(ctx_));
  if (ctx_.status.ok()) CountSubmission(ctx_.kernel.device.driver());

  if (depth_ >= Depth::kBuffers) Settle(buffers_.Finish(ctx_));
  CheckLeaks();
  if (ctx_.kernel.definition != nullptr) CheckOutputs();
  if (depth_ >= Depth::kResults && ctx_.status.ok() && first_finding_.ok())
    Settle(shadow.Finish(ctx_));
  for (const auto& [device, block] : retired_) device->driver().allocator().Free(block);
  ctx_.Fail(first_finding_);
}

void KernelRun::Settle(const absl::StatusOr<std::string>& check) {
  ctx_.Fail(check.status());
  if (check.ok() && !check->empty()) Blame(*check);
}

void KernelRun::Blame(const std::string& mistake) {
  Report(absl::StrCat(ctx_.kernel.op.name(), " on ", ctx_.kernel.device.name(), ": ", mistake))
      .IgnoreError();
  first_finding_.Update(absl::InternalError("validation: " + mistake));
}

void KernelRun::OnLock(const LockEvent& event) {
  // Contents are fetched only on the kernel's thread: on another, the layer's mutex is held.
  const bool checks_contents = depth_ >= Depth::kBuffers && current == this;
  if (event.kind != LockEvent::kRelease && event.kind != LockEvent::kGet) {
    // From here on, the kernel may write again.
    if (checks_contents) Settle(unlocked_writes_.CompareContents(ctx_));
    unlocked_writes_.Clear();
  }
  if (event.kind == LockEvent::kExtensionWrite) return;

  if (!lock_checker_.has_value()) lock_checker_.emplace(DescribeLockedOp(ctx_));
  if (event.kind == LockEvent::kRelease && checks_contents && ctx_.status.ok() &&
      ctx_.kernel.lock_mode == internal::LockMode::kExclusive)
    ctx_.Fail(unlocked_writes_.RecordContents(ctx_, lock_checker_->GetGuardedInputs()));
  Settle(lock_checker_->CheckCall(event));
}

void KernelRun::CheckLeaks() {
  if (lock_checker_.has_value()) Settle(lock_checker_->CheckReturn());
  // A plugin may keep a handle until its queued work is done.
  if (ledgers_.tensors.HoldsAny(this)) ctx_.Fail(ctx_.kernel.device.driver().Synchronize());
  const auto is_too_many = [](int kept) { return kept > kHandlesThatMayBeKept; };
  ledgers_.tensors.Bequeath(this, &ctx_.kernel, [&](const TF_Tensor& handle, int kept) {
    if (handle.tensor.is_shared() || is_too_many(kept))
      Blame("it leaked a tensor handle to " + buffers_.Describe(handle.tensor));
  });
  ledgers_.statuses.Bequeath(this, &ctx_.kernel, [&](const TF_Status&, int kept) {
    if (is_too_many(kept)) Blame("it leaked a TF_Status");
  });
}

void KernelRun::CheckOutputs() {
  for (size_t i = 0; i < ctx_.outputs.size(); ++i) {
    const internal::Kernel::Port& port = ctx_.kernel.outputs[i];
    if (!ctx_.outputs[i].has_value() || ctx_.outputs[i].device() == port.device) continue;
    Blame(absl::StrCat("its output '", *port.name, "' is in the wrong memory space: it must be in ",
                       port.device == kHost ? "host" : "device", " memory"));
  }
}

}  // namespace tenon::validation
