#include "tenon/host/abi/variables.h"

#include <span>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "tenon/host/abi/handles.h"
#include "tenon/host/internal/device_driver.h"
#include "tenon/host/internal/variable_state.h"
#include "tenon/kernel_api/c/variables.h"

namespace tenon::internal {
namespace {

absl::StatusOr<AnyTensor> AllocateLike(const AnyTensor& tensor) {
  return AnyTensor::Allocate(tensor.device(), tensor.dtype(), tensor.shape());
}

TN_Buffer BufferOf(const AnyTensor& tensor) { return {tensor.storage()->data, tensor.size()}; }

absl::Status NullFunctor() { return InvalidArgument("the kernel passed a null functor"); }

absl::StatusOr<AnyTensor> CopyWith(TN_CopyFunctor copy, TF_OpKernelContext& ctx,
                                   const AnyTensor& source) {
  if (copy == nullptr) return NullFunctor();
  TN_ASSIGN_OR_RETURN(AnyTensor dest, AllocateLike(source));
  TN_RETURN_IF_ERROR(Before(Observer::Step::kCopy));
  copy(&ctx, NewHandle(source), NewHandle(dest));
  TN_RETURN_IF_ERROR(ctx.status);
  ++ctx.kernel.device.driver().copies;
  return dest;
}

absl::Status Unshare(TF_OpKernelContext& ctx, VariableState& variable, TN_CopyFunctor copy) {
  if (!variable.value.is_shared()) return absl::OkStatus();
  const TraceSpan span = variable.TraceCopy("a write to a shared buffer", variable.value.bytes());
  TN_ASSIGN_OR_RETURN(variable.value, CopyWith(copy, ctx, variable.value));
  return absl::OkStatus();
}

// Fails if the op has failed already, or if it may not write to `variable`, which may be null.
[[gnu::always_inline]] inline absl::Status CheckWrite(const TF_OpKernelContext& ctx,
                                                      const VariableState* variable,
                                                      const AnyTensor* value) {
  TN_RETURN_IF_ERROR(ctx.status);
  if (ctx.kernel.lock_mode != LockMode::kExclusive)
    return FailedPrecondition("the kernel tried to write in an op that only reads");
  if (value->dtype() != variable->value_dtype) {
    return InvalidArgument(variable->Describe(), " is ", NameOf(variable->value_dtype),
                           ", the value is ", value->Describe());
  }
  return absl::OkStatus();
}

// The kernel has asked for `value_input`, so the op has failed if there is none.
[[gnu::always_inline]] inline absl::Status CheckUpdate(const TF_OpKernelContext& ctx,
                                                       const VariableState* variable,
                                                       int value_input) {
  TN_RETURN_IF_ERROR(ctx.status);
  const AnyTensor& value = *ctx.inputs[value_input];
  TN_RETURN_IF_ERROR(CheckWrite(ctx, variable, &value));
  TN_RETURN_IF_ERROR(variable->CheckInitialized());
  return variable->CheckMatches(*ctx.kernel.inputs[value_input].name, value);
}

absl::Status UpdateInPlace(TF_OpKernelContext& ctx, int input, int value_input, int op,
                           TN_CopyFunctor copy, TN_InPlaceUpdateFunctor update) {
  VariableState* variable = ctx.Variable(input);
  const AnyTensor* value = ctx.Input(value_input);
  TN_RETURN_IF_ERROR(CheckUpdate(ctx, variable, value_input));
  if (update == nullptr) return NullFunctor();
  TN_RETURN_IF_ERROR(Unshare(ctx, *variable, copy));
  update(&ctx, NewHandle(variable->value), NewHandle(*value), op);
  return ctx.status;
}

absl::Status GetValue(TF_OpKernelContext& ctx, int input, TN_CopyFunctor copy, TF_Tensor** tensor) {
  VariableState* variable = ctx.Variable(input);
  TN_RETURN_IF_ERROR(ctx.status);
  TN_RETURN_IF_ERROR(variable->CheckInitialized());
  if (ctx.kernel.inputs[input].is_reference()) {
    TN_RETURN_IF_ERROR(variable->Unshare());  // TensorFlow calls no functor for a reference.
  } else if (ctx.kernel.lock_mode == LockMode::kExclusive) {
    TN_RETURN_IF_ERROR(Unshare(ctx, *variable, copy));
  }
  *tensor = NewHandle(variable->value);
  return absl::OkStatus();
}

// As in TensorFlow, a sparse lock unshares the resource variables at `inputs` with its own functor.
// Invalid indices and a null `copy` are left to the validation layer.
absl::Status UnshareForSparseWrite(TF_OpKernelContext& ctx, std::span<const int> inputs,
                                   TN_CopyFunctor copy) {
  if (ctx.kernel.lock_mode != LockMode::kExclusive || copy == nullptr) return absl::OkStatus();
  for (const int input : inputs) {
    if (static_cast<size_t>(input) >= ctx.inputs.size()) continue;
    const Kernel::Port& port = ctx.kernel.inputs[input];
    if (port.dtype != DType::kResource || port.is_reference()) continue;
    VariableState& variable = *ctx.Variable(input);
    if (variable.value.has_value()) TN_RETURN_IF_ERROR(Unshare(ctx, variable, copy));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadVariable(TF_OpKernelContext& ctx, int input, int output, TN_CopyFunctor copy) {
  const VariableState* variable = ctx.Variable(input);
  TN_RETURN_IF_ERROR(ctx.status);
  TN_RETURN_IF_ERROR(ctx.Output(output).status());
  TN_RETURN_IF_ERROR(variable->CheckInitialized());
  if (variable->copy_on_read.load(std::memory_order_relaxed)) {
    const TraceSpan span =
        variable->TraceCopy("a read of a copy-on-read variable", variable->value.bytes());
    TN_ASSIGN_OR_RETURN(ctx.outputs[output], CopyWith(copy, ctx, variable->value));
  } else {
    ctx.outputs[output] = variable->value;
  }
  return absl::OkStatus();
}

absl::Status AssignVariables(TF_OpKernelContext& ctx, int first_variable, int first_value,
                             int count, bool validate_shape, TN_CopyFunctor copy) {
  NotifyObserver(&ctx, {Observer::LockEvent::kExtensionWrite});
  absl::InlinedVector<AnyTensor, 1> values;
  for (int i = 0; i < count; ++i) {
    const VariableState* variable = ctx.Variable(first_variable + i);
    const AnyTensor* value = ctx.Input(first_value + i);
    TN_RETURN_IF_ERROR(CheckWrite(ctx, variable, value));
    if (value->device() == kHost)
      return FailedPrecondition(
          "the kernel keeps the value in host memory, where no variable can be");
    if (validate_shape && variable->value.has_value())
      TN_RETURN_IF_ERROR(variable->CheckMatches("value", *value));
    values.push_back(*value);
    if (variable->copy_on_read.load(std::memory_order_relaxed)) {
      const TraceSpan span =
          variable->TraceCopy("an assign to a copy-on-read variable", value->bytes());
      TN_ASSIGN_OR_RETURN(values.back(), CopyWith(copy, ctx, *value));
    }
  }
  for (int i = 0; i < count; ++i) ctx.Variable(first_variable + i)->value = std::move(values[i]);
  return absl::OkStatus();
}

absl::Status UpdateVariable(TF_OpKernelContext& ctx, int input, int value_input,
                            TN_UpdateFunctor update, void* user_data) {
  NotifyObserver(&ctx, {Observer::LockEvent::kExtensionWrite});
  VariableState* variable = ctx.Variable(input);
  const AnyTensor* value = ctx.Input(value_input);
  TN_RETURN_IF_ERROR(CheckUpdate(ctx, variable, value_input));
  if (update == nullptr) return NullFunctor();
  AnyTensor& current = variable->value;
  if (!current.is_shared()) {
    update(&ctx, Lend(current), Lend(*value), Lend(current), user_data);
    return ctx.status;
  }
  const TraceSpan span =
      variable->TraceCopy("an update of a shared buffer, fused with its copy", current.bytes());
  TN_ASSIGN_OR_RETURN(AnyTensor result, AllocateLike(current));
  TN_RETURN_IF_ERROR(Before(Observer::Step::kCopy));
  update(&ctx, Lend(current), Lend(*value), Lend(result), user_data);
  TN_RETURN_IF_ERROR(ctx.status);
  ++ctx.kernel.device.driver().fused_updates;
  current = std::move(result);
  return absl::OkStatus();
}

absl::Status GetDenseBuffers(TF_OpKernelContext& ctx, int variables, int first_operand,
                             int operands, TN_CopyFunctor copy, TN_Buffer* buffers) {
  NotifyObserver(&ctx, {Observer::LockEvent::kExtensionWrite});
  const bool may_write = ctx.status.ok() && ctx.kernel.lock_mode == LockMode::kExclusive;
  for (int item = 0; item < operands; ++item) {
    const AnyTensor* operand = ctx.Input(first_operand + item);
    if (operand == nullptr) return ctx.status;
    const DType dtype = operand->dtype();
    const std::span<const int64_t> shape = operand->shape();
    for (int input = item; input < variables; input += operands) {
      VariableState* variable = ctx.Variable(input);
      if (!may_write || variable == nullptr || variable->value_dtype != dtype ||
          !variable->CanWriteInPlace(shape)) [[unlikely]] {
        TN_RETURN_IF_ERROR(CheckUpdate(ctx, variable, first_operand + item));
        TN_RETURN_IF_ERROR(Unshare(ctx, *variable, copy));
      }
      buffers[input] = BufferOf(variable->value);
    }
    buffers[variables + item] = BufferOf(*operand);
  }
  return ctx.status;
}

}  // namespace tenon::internal

using tenon::internal::NotifyObserver;
using tenon::internal::Report;
using LockEvent = tenon::internal::Observer::LockEvent;

void TF_AssignVariable(TF_OpKernelContext* ctx, int variable, int value, bool validate_shape,
                       TN_CopyFunctor copy, TF_Status* status) {
  NotifyObserver(ctx, {LockEvent::kAssign, {&variable, 1}});
  Report(ctx, tenon::internal::AssignVariables(*ctx, variable, value, 1, validate_shape, copy),
         status);
}

void TF_AssignUpdateVariable(TF_OpKernelContext* ctx, int variable, int value, int op,
                             int /*is_variant*/, TN_CopyFunctor copy,
                             TN_InPlaceUpdateFunctor update, TF_Status* status) {
  NotifyObserver(ctx, {LockEvent::kUpdate, {&variable, 1}});
  Report(ctx, tenon::internal::UpdateInPlace(*ctx, variable, value, op, copy, update), status);
}

// The host locks all of an op's variables for the whole kernel, and as the op needs rather than as
// the kernel asks. So a holder holds nothing, and no plugin can race, deadlock or leak a lock. The
// validation layer checks that the kernel's requests would suffice in TensorFlow.

void TF_MaybeLockVariableInputMutexesInOrder(TF_OpKernelContext* ctx, bool exclusive, bool sparse,
                                             const int* inputs, size_t count, TN_CopyFunctor copy,
                                             TF_VariableInputLockHolder** holder,
                                             TF_Status* status) {
  const std::span<const int> indices(inputs, inputs == nullptr ? 0 : count);
  ctx->made_sparse_access |= sparse;
  NotifyObserver(ctx, {.kind = LockEvent::kLock,
                       .inputs = indices,
                       .exclusive = exclusive,
                       .sparse = sparse,
                       .has_copy_functor = copy != nullptr});
  *holder = reinterpret_cast<TF_VariableInputLockHolder*>(ctx);
  Report(ctx,
         sparse ? tenon::internal::UnshareForSparseWrite(*ctx, indices, copy) : absl::OkStatus(),
         status);
}

void TF_ReleaseVariableInputLockHolder(TF_VariableInputLockHolder* holder) {
  if (holder != nullptr) NotifyObserver(holder, {LockEvent::kRelease});
}

void TF_GetInputTensorFromVariable(TF_OpKernelContext* ctx, int input, bool lock_held,
                                   bool /*is_variant*/, bool sparse, TN_CopyFunctor copy,
                                   TF_Tensor** tensor, TF_Status* status) {
  ctx->made_sparse_access |= sparse;
  NotifyObserver(
      ctx,
      {.kind = LockEvent::kGet, .inputs = {&input, 1}, .sparse = sparse, .lock_held = lock_held});
  Report(ctx, tenon::internal::GetValue(*ctx, input, copy, tensor), status);
}
