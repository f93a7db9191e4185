#include "tenon/session/internal/device_op.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "tenon/host/internal/device_driver.h"
#include "tenon/host/internal/kernel.h"
#include "tenon/host/internal/op_spec.h"
#include "tenon/host/internal/out_of_memory.h"
#include "tenon/host/internal/registry.h"
#include "tenon/host/internal/variable_state.h"
#include "tenon/host/op.h"

namespace tenon::session {
namespace {

using Argument = proto::OpDef::ArgDef;

const proto::OpDef* OwnForm(std::string_view op) { return internal::FindOp(op).value_or(nullptr); }

// Null unless this is an op on ref variables.
const proto::OpDef* ResourceForm(std::string_view op) {
  if (op == "Assign" || op == "AssignAdd" || op == "AssignSub")
    return OwnForm(absl::StrCat(op, "VariableOp"));
  if (op == "IsVariableInitialized") return OwnForm("VarIsInitializedOp");
  for (const char* family :
       {"Scatter", "Apply", "SparseApply", "CountUpTo", "StridedSliceAssign"}) {
    if (op.starts_with(family)) return OwnForm(absl::StrCat("Resource", op));
  }
  return nullptr;
}

const proto::OpDef* EitherForm(std::string_view op) {
  const proto::OpDef* own = OwnForm(op);
  return own != nullptr ? own : ResourceForm(op);
}

bool IsList(const Argument& argument) {
  return !argument.number_attr().empty() || !argument.type_list_attr().empty();
}

// How many tensors an argument stands for, or `otherwise` if the node does not say.
int64_t LengthOf(const Argument& argument, const Node& node, int64_t otherwise) {
  if (!IsList(argument)) return 1;
  const auto* dtypes = FindAttribute<std::vector<DType>>(node, argument.type_list_attr());
  if (dtypes != nullptr) return std::ssize(*dtypes);
  return std::clamp<int64_t>(AttributeOr(node, argument.number_attr(), otherwise), 0,
                             internal::kMaxListLength);
}

DType ContentDType(const AnyTensor& tensor) {
  return IsHandle(tensor) ? internal::VariableState::Of(tensor).value_dtype : tensor.dtype();
}

Attributes GetKernelAttributes(const Node& node) {
  Attributes attributes = node.attributes;
  attributes[internal::kNodeNameAttribute] = node.name;
  return attributes;
}

absl::StatusOr<Op> AsResourceOp(const proto::OpDef& form, const Node& node, const Values& inputs,
                                Device& device) {
  Attributes attributes = GetKernelAttributes(node);
  for (const char* name : {"T", "dtype", "use_locking"}) {
    if (internal::FindAttribute(form, name) == nullptr) attributes.erase(name);
  }
  if (node.op == "Assign") attributes.emplace("validate_shape", true);
  return Op::ForInputs(form.name(), inputs, std::move(attributes), &device);
}

// An assign accepts a value in host memory when the device has no memory for it.
absl::Status IgnoreOutOfMemoryForAssign(const Op& op, absl::Status status) {
  if (status.ok() || !internal::IsDeviceOutOfMemory(status)) return status;
  return internal::IsAssignKernel(op.kernel()) ? absl::OkStatus() : status;
}

}  // namespace

struct DeviceOp::Binding {
  Op op;
  bool forwards_reference;
  const Device* device;
  const Binding* older;
  std::vector<DType> dtypes = {};
  std::vector<AnyTensor> constants = {};  // Where the kernel wants them.
};

bool DeviceOp::Exists(std::string_view op) { return EitherForm(op) != nullptr; }

bool DeviceOp::HasOutputs(std::string_view op) {
  return ResourceForm(op) != nullptr || !OwnForm(op)->output_arg().empty();
}

int DeviceOp::OutputIndex(const Node& node, const TensorName& name) {
  const proto::OpDef* op = OwnForm(node.op);
  if (op == nullptr) return name.index;
  int64_t index = name.index;
  for (const Argument& argument : op->output_arg()) {
    if (argument.name() == name.argument) break;
    index += LengthOf(argument, node, 1);
  }
  return static_cast<int>(std::min<int64_t>(index, INT32_MAX));
}

DeviceOp::DeviceOp(const Node& node, Device& fallback, std::vector<bool> is_constant)
    : node_(node), fallback_(fallback), is_constant_(std::move(is_constant)) {
  const proto::OpDef& op = *EitherForm(node.op);
  // Lists of unstated length share the inputs that the other arguments leave.
  const int64_t lists = std::ranges::count_if(op.input_arg(), IsList);
  const int64_t share =
      (std::ssize(is_constant_) - op.input_arg_size()) / std::max<int64_t>(lists, 1) + 1;
  for (const Argument& argument : op.input_arg()) {
    takes_handle_.insert(takes_handle_.end(), LengthOf(argument, node, share),
                         argument.is_ref() || argument.type() == proto::DT_RESOURCE);
  }
  takes_handle_.resize(is_constant_.size());
  gives_reference_ =
      ResourceForm(node.op) != nullptr || std::ranges::any_of(op.output_arg(), &Argument::is_ref);
}

DeviceOp::~DeviceOp() = default;

const DeviceOp::Binding* DeviceOp::FindBinding(const Device& device, const Values& inputs) const {
  const Binding* binding = newest_.load(std::memory_order_acquire);
  while (binding != nullptr && (binding->device != &device ||
                                !std::ranges::equal(inputs, binding->dtypes, {}, ContentDType)))
    binding = binding->older;
  return binding;
}

absl::StatusOr<const DeviceOp::Binding*> DeviceOp::Bind(Device& device, const Values& inputs,
                                                        Transfer transfer) const {
  const std::lock_guard lock(mutex_);
  if (const Binding* binding = FindBinding(device, inputs)) return binding;

  const proto::OpDef* resource_form = ResourceForm(node_.op);
  const bool runs_as_itself =
      resource_form == nullptr || (OwnForm(node_.op) != nullptr && !inputs.empty() &&
                                   CheckSupported(node_.op, device, ContentDType(inputs[0])).ok());
  TN_ASSIGN_OR_RETURN(
      Op op, runs_as_itself ? Op::ForInputs(node_.op, inputs, GetKernelAttributes(node_), &device)
                            : AsResourceOp(*resource_form, node_, inputs, device));
  auto binding = std::make_unique<Binding>(
      std::move(op), !runs_as_itself && resource_form->output_arg().empty(), &device, newest_);
  const auto& ports = binding->op.kernel().inputs;
  binding->constants.resize(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    binding->dtypes.push_back(ContentDType(inputs[i]));
    if (!is_constant_[i] || i >= ports.size()) continue;
    TN_RETURN_IF_ERROR(IgnoreOutOfMemoryForAssign(binding->op, transfer(i, ports[i].device)));
    binding->constants[i] = inputs[i];
  }
  newest_.store(binding.get(), std::memory_order_release);
  return bindings_.emplace_back(std::move(binding)).get();
}

absl::Status DeviceOp::Run(Values& values, Transfer transfer) const {
  const auto handle = std::ranges::find_if(values, IsHandle);
  Device& device = handle != values.end() ? *handle->device() : fallback_;
  const Binding* binding = FindBinding(device, values);
  if (binding == nullptr) [[unlikely]] {
    TN_ASSIGN_OR_RETURN(binding, Bind(device, values, transfer));
  }
  const auto& ports = binding->op.kernel().inputs;
  for (size_t i = 0; i < std::min(values.size(), ports.size()); ++i) {
    if (binding->constants[i].has_value()) {
      values[i] = binding->constants[i];
    } else if (values[i].device() != ports[i].device && !IsHandle(values[i])) {
      TN_RETURN_IF_ERROR(IgnoreOutOfMemoryForAssign(binding->op, transfer(i, ports[i].device)));
    }
  }
  TN_ASSIGN_OR_RETURN(Outputs outputs, binding->op.Run(values));
  if (binding->forwards_reference) {
    values.resize(1);
  } else {
    values.assign(std::move_iterator(outputs.begin()), std::move_iterator(outputs.end()));
  }
  return absl::OkStatus();
}

}  // namespace tenon::session
