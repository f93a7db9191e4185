#include "tenon/host/internal/out_of_memory.h"

#include <string>
#include <utility>
#include <vector>

#include "tenon/host/internal/assign_all.h"
#include "tenon/host/internal/device_driver.h"

namespace tenon::internal {

bool IsAssignKernel(const Kernel& kernel) {
  const std::string& op = kernel.op.name();
  return op == "AssignVariableOp" || op == "AssignVariableOpList" || op == "Assign";
}

absl::Status AssignWithoutKernel(TF_OpKernelContext& ctx) {
  const size_t variable_count = ctx.inputs.size() / 2;
  std::vector<Assignment> assignments;
  for (size_t i = 0; i < variable_count; ++i) {
    TN_ASSIGN_OR_RETURN(const AnyVariable variable, AnyVariable::FromHandle(*ctx.inputs[i]));
    assignments.push_back({variable, *ctx.inputs[variable_count + i]});
  }
  const ShapeCheck check =
      ctx.kernel.attributes.at("validate_shape").b() ? ShapeCheck::kMustMatch : ShapeCheck::kNone;
  TN_RETURN_IF_ERROR(CommitAssignments(assignments, check, absl::OkStatus));
  if (!ctx.outputs.empty()) ctx.outputs[0] = *ctx.inputs[0];  // Assign forwards its reference.
  return absl::OkStatus();
}

absl::Status RecoverFromOutOfMemory(TF_OpKernelContext& ctx) {
  if (!IsDeviceOutOfMemory(ctx.status)) return ctx.status;
  if (IsAssignKernel(ctx.kernel)) return AssignWithoutKernel(ctx);
  if (ctx.kernel.op.name() != "ReadVariableOp") return ctx.status;
  // A snapshot that shared the buffer would make the next update fail for lack of memory.
  const VariableState& variable = *ctx.Variable(0);
  TN_RETURN_IF_ERROR(variable.CheckInitialized());
  TN_ASSIGN_OR_RETURN(ctx.outputs[0], variable.value.To(kHost));
  return absl::OkStatus();
}

}  // namespace tenon::internal
