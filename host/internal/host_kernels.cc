#include "tenon/host/internal/host_kernels.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "tenon/host/internal/context.h"
#include "tenon/host/internal/errors.h"
#include "tenon/host/internal/variable_state.h"

namespace tenon::internal {
namespace {

absl::Status VarHandle(TF_OpKernelContext& ctx) {
  const BoundAttributes& attributes = ctx.kernel.attributes;
  const auto dtype = static_cast<DType>(attributes.at("dtype").type());
  const std::string& name = attributes.at("shared_name").s();
  TN_ASSIGN_OR_RETURN(
      ctx.outputs[0],
      name.empty() || name == kAnonymousName
          ? NewVariable(ctx.kernel.device, dtype, attributes.at("debug_name").s())
          : SharedVariable(ctx.kernel.device, dtype, name, attributes.at("container").s()));
  return absl::OkStatus();
}

// As TensorFlow reads: with the device's memcpy, where a copy is due.
absl::Status ReadVariable(TF_OpKernelContext& ctx) {
  const VariableState& variable = *ctx.Variable(0);
  TN_RETURN_IF_ERROR(variable.CheckInitialized());
  if (variable.copy_on_read) {
    const TraceSpan span =
        variable.TraceCopy("a read of a copy-on-read variable", variable.value.bytes());
    TN_ASSIGN_OR_RETURN(ctx.outputs[0], Duplicate(variable.value));
  } else {
    ctx.outputs[0] = variable.value;
  }
  return absl::OkStatus();
}

absl::Status VarIsInitialized(TF_OpKernelContext& ctx) {
  TN_ASSIGN_OR_RETURN(ctx.outputs[0],
                      Tensor<bool>::Create(kHost, {}, {ctx.Variable(0)->value.has_value()}));
  return absl::OkStatus();
}

absl::Status VariableShape(TF_OpKernelContext& ctx) {
  const VariableState& variable = *ctx.Variable(0);
  TN_RETURN_IF_ERROR(variable.CheckInitialized());
  const Shape& shape = variable.value.shape();
  if (ctx.kernel.outputs[0].dtype == DType::kInt64) {
    TN_ASSIGN_OR_RETURN(ctx.outputs[0], Tensor<int64_t>::Create(kHost, {std::ssize(shape)}, shape));
    return absl::OkStatus();
  }
  if (!std::ranges::all_of(shape, std::in_range<int32_t, int64_t>)) {
    return InvalidArgument(variable.Describe(), " is ", variable.value.Describe(),
                           ", which needs out_type int64");
  }
  TN_ASSIGN_OR_RETURN(ctx.outputs[0],
                      Tensor<int32_t>::Create(kHost, {std::ssize(shape)},
                                              std::vector<int32_t>(shape.begin(), shape.end())));
  return absl::OkStatus();
}

absl::Status DestroyResource(TF_OpKernelContext& ctx) {
  VariableState& variable = *ctx.Variable(0);
  if (!variable.value.has_value() && !ctx.kernel.attributes.at("ignore_lookup_error").b()) {
    return absl::NotFoundError(absl::StrCat(variable.Describe(), " has no value to destroy"));
  }
  variable.value = AnyTensor();
  variable.copy_on_read = false;
  return absl::OkStatus();
}

absl::Status DisableCopyOnRead(TF_OpKernelContext& ctx) {
  TN_RETURN_IF_ERROR(ctx.Variable(0)->CheckInitialized());
  ctx.Variable(0)->copy_on_read = false;
  return absl::OkStatus();
}

}  // namespace

HostKernel FindHostKernel(std::string_view op) {
  if (op == "VarHandleOp") return {VarHandle};
  if (op == "ReadVariableOp") return {ReadVariable, /*yields_to_plugin=*/true};
  if (op == "VarIsInitializedOp") return {VarIsInitialized};
  if (op == "VariableShape") return {VariableShape};
  if (op == "DestroyResourceOp") return {DestroyResource};
  if (op == "DisableCopyOnRead") return {DisableCopyOnRead};
  return {};
}

}  // namespace tenon::internal
