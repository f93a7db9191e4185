// TensorFlow 1's reference variables. A reference is a variable's handle at a Ref(T) argument, so
// it has the storage, the lock and the snapshots of any other variable.
#include <string>
#include <utility>

#include "tenon/host/abi/handles.h"
#include "tenon/host/abi/tensorflow_api.h"
#include "tenon/host/abi/variables.h"
#include "tenon/kernel_api/c/variables.h"

namespace {

using tenon::AnyTensor;
using tenon::internal::InvalidArgument;
using tenon::internal::Report;
using tenon::internal::VariableState;
using LockEvent = tenon::internal::Observer::LockEvent;

absl::StatusOr<VariableState*> Referent(TF_OpKernelContext& ctx, int input) {
  VariableState* variable = ctx.Variable(input);
  TN_RETURN_IF_ERROR(ctx.status);
  if (ctx.kernel.inputs[input].is_reference()) return variable;
  return InvalidArgument("the kernel took input ", input, " for a reference");
}

absl::Status CheckRefersTo(const TF_OpKernelContext& ctx, int output, tenon::DType dtype) {
  TN_ASSIGN_OR_RETURN(const auto* port, ctx.Output(output));
  if (port->referent == dtype) return absl::OkStatus();
  return InvalidArgument("the kernel took output '", *port->name, "' for a reference to ",
                         NameOf(dtype));
}

absl::Status Forward(TF_OpKernelContext& ctx, int input, int output) {
  TN_ASSIGN_OR_RETURN(const VariableState* variable, Referent(ctx, input));
  TN_RETURN_IF_ERROR(CheckRefersTo(ctx, output, variable->value_dtype));
  ctx.outputs[output] = *ctx.inputs[input];
  return absl::OkStatus();
}

absl::Status AdoptAsTemporary(TF_OpKernelContext& ctx, tenon::DType dtype, std::string name,
                              AnyTensor value) {
  TN_RETURN_IF_ERROR(CheckRefersTo(ctx, 0, dtype));
  if (value.dtype() != dtype || value.device() != &ctx.kernel.device)
    return InvalidArgument("the kernel's allocator gave no ", NameOf(dtype), " on the device");
  TN_ASSIGN_OR_RETURN(ctx.outputs[0],
                      tenon::internal::NewVariable(ctx.kernel.device, dtype, std::move(name)));
  VariableState::Of(ctx.outputs[0]).value = std::move(value);
  return absl::OkStatus();
}

absl::Status Drain(TF_OpKernelContext& ctx, int input) {
  TN_ASSIGN_OR_RETURN(VariableState * variable, Referent(ctx, input));
  TN_RETURN_IF_ERROR(variable->CheckInitialized());
  TF_Tensor value = {variable->value};
  TN_RETURN_IF_ERROR(tenon::internal::CallWithStatus(TF_SetOutput, &ctx, 0, &value));
  variable->value = AnyTensor();
  return absl::OkStatus();
}

}  // namespace

void TF_OpKernelContext_ForwardRefInputToRefOutput(TF_OpKernelContext* ctx, int32_t input,
                                                   int32_t output) {
  if (ctx->Variable(input) != nullptr && ctx->kernel.inputs[input].is_reference())
    ctx->Fail(Forward(*ctx, input, output));
}

void TF_AssignRefVariable(TF_OpKernelContext* ctx, int variable, int output, int value,
                          bool use_locking, bool validate_shape, TN_CopyFunctor copy,
                          TF_Status* status) {
  tenon::internal::NotifyObserver(
      ctx,
      {.kind = LockEvent::kAssignReference, .inputs = {&variable, 1}, .exclusive = use_locking});
  ctx->Fail(Forward(*ctx, variable, output));  // If it fails, so does the assignment.
  Report(ctx, tenon::internal::AssignVariables(*ctx, variable, value, 1, validate_shape, copy),
         status);
}

void TF_TemporaryVariable(TF_OpKernelContext* ctx, TF_DataType dtype, const int64_t* dims, int rank,
                          TF_StringView* name,
                          void (*allocate)(TF_OpKernelContext*, TF_Tensor*, TF_DataType,
                                           const int64_t*, int, TF_Status*),
                          TF_Status* status) {
  TF_Tensor* lent = tenon::internal::NewHandle(AnyTensor());
  absl::Status outcome = tenon::internal::CallWithStatus(allocate, ctx, lent, dtype, dims, rank);
  if (outcome.ok()) {
    outcome = AdoptAsTemporary(*ctx, tenon::FromAbi(dtype), std::string(name->data, name->len),
                               lent->tensor);
  }
  TF_DeleteTensor(lent);
  Report(ctx, outcome, status);
}

void TF_DestroyTemporaryVariable(TF_OpKernelContext* ctx, int input, TF_StringView* /*name*/,
                                 TF_Status* status) {
  Report(ctx, Drain(*ctx, input), status);
}
