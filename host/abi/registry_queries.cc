// What a plugin can ask about the registered ops and kernels.
#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/host/abi/tensorflow_api.h"
#include "tenon/host/internal/errors.h"
#include "tenon/host/internal/registry.h"

namespace tenon::internal {
namespace {

TF_Buffer* SerializeToBuffer(const google::protobuf::MessageLite& message) {
  const std::string bytes = message.SerializeAsString();
  return TF_NewBufferFromString(bytes.data(), bytes.size());
}

absl::StatusOr<const proto::OpDef*> FindPendingOrRegisteredOp(std::string_view name) {
  if (const Registration* registration = Registration::Current()) {
    for (const proto::OpDef& op : registration->ops()) {
      if (op.name() == name) return &op;
    }
  }
  return FindOp(name);
}

proto::OpList ListOps() {
  const Registration* registration = Registration::Current();
  proto::OpList list;
  if (registration != nullptr && registration->simulates_tensorflow()) {
    for (const std::string& name : registration->tensorflow_ops()) {
      proto::OpDef& op = *list.add_op();
      if (const auto definition = FindOp(name); definition.ok()) op = **definition;
      op.set_name(name);
    }
  } else {
    for (const proto::OpDef* op : AllOps()) *list.add_op() = *op;
  }
  if (registration != nullptr) {
    for (const proto::OpDef& op : registration->ops()) *list.add_op() = op;
  }
  return list;
}

void ConvertKernel(const KernelDef& kernel, proto::KernelDef& message) {
  message.set_op(kernel.op);
  message.set_device_type(kernel.device_type);
  for (const auto& [attribute, dtype] : kernel.constraints) {
    auto& constraint = *message.add_constraint();
    constraint.set_name(attribute);
    constraint.mutable_allowed_values()->mutable_list()->add_type(
        static_cast<proto::DataType>(dtype));
  }
  for (const std::string& argument : kernel.host_memory) message.add_host_memory_arg(argument);
  message.set_label(kernel.label);
  message.set_priority(kernel.priority);
}

proto::KernelList ListKernels(std::optional<std::string_view> op_name) {
  std::vector<const KernelDef*> kernels = AllKernels();
  if (const Registration* registration = Registration::Current()) {
    for (const KernelDef& kernel : registration->kernels()) kernels.push_back(&kernel);
  }
  proto::KernelList list;
  for (const KernelDef* kernel : kernels) {
    if (!op_name.has_value() || kernel->op == *op_name) ConvertKernel(*kernel, *list.add_kernel());
  }
  return list;
}

bool IsStateful(const proto::OpDef& op) {
  const auto is_resource = [](const auto& argument) {
    return argument.type() == proto::DT_RESOURCE;
  };
  return op.is_stateful() || std::ranges::any_of(op.input_arg(), is_resource) ||
         std::ranges::any_of(op.output_arg(), is_resource);
}

}  // namespace
}  // namespace tenon::internal

namespace internal = tenon::internal;

TF_Buffer* TF_GetAllOpList() { return internal::SerializeToBuffer(internal::ListOps()); }

TF_Buffer* TF_GetAllRegisteredKernels(TF_Status* status) {
  *status = absl::OkStatus();
  return internal::SerializeToBuffer(internal::ListKernels(std::nullopt));
}

TF_Buffer* TF_GetRegisteredKernelsForOp(const char* op_name, TF_Status* status) {
  *status = absl::OkStatus();
  return internal::SerializeToBuffer(internal::ListKernels(absl::NullSafeStringView(op_name)));
}

int TF_OpIsStateful(const char* op_name, TF_Status* status) {
  const auto op = internal::FindPendingOrRegisteredOp(absl::NullSafeStringView(op_name));
  *status = op.status();
  return op.ok() && internal::IsStateful(**op) ? 1 : 0;
}
