#include "tenon/host/internal/kernel.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/strings/str_join.h"
#include "tenon/host/internal/builtin_ops.h"
#include "tenon/host/internal/device_driver.h"
#include "tenon/host/internal/errors.h"

namespace tenon::internal {
namespace {

using Arguments = google::protobuf::RepeatedPtrField<proto::OpDef::ArgDef>;

DType DTypeIn(const BoundAttributes& attributes, std::string_view name) {
  const auto found = attributes.find(name);
  return found == attributes.end() ? DType::kInvalid : static_cast<DType>(found->second.type());
}

absl::Status NoKernel(const std::vector<const KernelDef*>& candidates,
                      const BoundAttributes& attributes) {
  if (candidates.empty()) return NoKernelFor("this op");
  std::vector<std::string> available;
  std::vector<std::string> wanted;
  for (const KernelDef* kernel : candidates) {
    std::vector<std::string_view> dtypes;
    for (const auto& [name, dtype] : kernel->constraints) {
      dtypes.push_back(NameOf(dtype));
      if (kernel == candidates.front()) wanted.emplace_back(NameOf(DTypeIn(attributes, name)));
    }
    available.push_back(absl::StrJoin(dtypes, "/"));
  }
  return NoKernelFor(
      absl::StrCat(absl::StrJoin(wanted, "/"), ", only for ", absl::StrJoin(available, ", ")));
}

absl::StatusOr<std::vector<Kernel::Port>> ExpandPorts(const Kernel& kernel,
                                                      const Arguments& arguments) {
  std::vector<Kernel::Port> ports;
  for (const auto& argument : arguments) {
    const bool on_host = kernel.definition != nullptr &&
                         absl::c_contains(kernel.definition->host_memory, argument.name());
    const auto port_of = [&](DType dtype) {
      if (argument.is_ref())
        return Kernel::Port{&argument.name(), DType::kResource, &kernel.device, dtype};
      return Kernel::Port{&argument.name(), dtype,
                          on_host && dtype != DType::kResource ? kHost : &kernel.device};
    };
    if (!argument.type_list_attr().empty()) {
      for (const int type : kernel.attributes.at(argument.type_list_attr()).list().type())
        ports.push_back(port_of(static_cast<DType>(type)));
      continue;
    }
    const int64_t count =
        argument.number_attr().empty() ? 1 : kernel.attributes.at(argument.number_attr()).i();
    if (count < 0 || count > kMaxListLength) {
      return InvalidArgument(argument.number_attr(), " is ", count, ", a list holds from 0 to ",
                             kMaxListLength, " tensors");
    }
    ports.insert(
        ports.end(), count,
        port_of(argument.type_attr().empty() ? static_cast<DType>(argument.type())
                                             : DTypeIn(kernel.attributes, argument.type_attr())));
  }
  return ports;
}

absl::Status CheckHostMemoryNames(const proto::OpDef& op, const KernelDef& definition) {
  for (const std::string& name : definition.host_memory) {
    const auto is_named = [&](const auto& argument) { return argument.name() == name; };
    if (absl::c_any_of(op.input_arg(), is_named) || absl::c_any_of(op.output_arg(), is_named))
      continue;
    return InvalidArgument("its kernel wants '", name,
                           "' in host memory, but the op has no such argument");
  }
  return absl::OkStatus();
}

absl::StatusOr<const KernelDef*> ChooseKernel(std::string_view op, const Device& device,
                                              const BoundAttributes& attributes) {
  const std::vector<const KernelDef*> candidates = FindKernels(op, device.type());
  const KernelDef* best = nullptr;
  const auto holds = [&](const auto& constraint) {
    const proto::AttrValue& value = attributes.at(constraint.first);
    const auto is_wanted = [&](int type) { return static_cast<DType>(type) == constraint.second; };
    return value.has_list() ? absl::c_all_of(value.list().type(), is_wanted)
                            : is_wanted(value.type());
  };
  const auto rank = [](const KernelDef* kernel) {
    return std::pair(kernel->priority, kernel->constraints.size());
  };
  for (const KernelDef* kernel : candidates) {
    for (const auto& [name, dtype] : kernel->constraints) {
      if (!attributes.contains(name))
        return InvalidArgument("a kernel has a constraint on '", name,
                               "', which is not an attribute of the op");
    }
    if (absl::c_all_of(kernel->constraints, holds) &&
        (best == nullptr || rank(kernel) > rank(best)))
      best = kernel;
  }
  if (best == nullptr) return NoKernel(candidates, attributes);
  return best;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Kernel>> Kernel::Create(const proto::OpDef& op, Device& device,
                                                             const Attributes& attributes,
                                                             HostKernel host_kernel) {
  auto kernel = std::make_shared<Kernel>(op, device);
  TN_ASSIGN_OR_RETURN(kernel->attributes, BindAttributes(op, attributes));
  kernel->node_name = GetNodeName(op, attributes);
  kernel->full_device_name = "/job:localhost/replica:0/task:0/device:" + device.name();
  if (OnlyReadsVariables(op.name())) kernel->lock_mode = LockMode::kShared;
  if (IsBuiltin(op))
    kernel->variable_dtype = DTypeIn(kernel->attributes, VariableDTypeAttribute(op));

  const absl::StatusOr<const KernelDef*> definition =
      ChooseKernel(op.name(), device, kernel->attributes);
  if (host_kernel.run != nullptr && !(host_kernel.yields_to_plugin && definition.ok())) {
    kernel->run_on_host = host_kernel.run;
  } else {
    TN_RETURN_IF_ERROR(definition.status());
    TN_RETURN_IF_ERROR(CheckHostMemoryNames(op, **definition));
    if (device.driver().is_inherited()) return device.driver().health();
    TF_OpKernelConstruction construction = {*kernel};
    kernel->definition = *definition;
    if (kernel->definition->create != nullptr)
      kernel->state = kernel->definition->create(&construction);
    TN_RETURN_IF_ERROR(construction.status);
  }
  TN_ASSIGN_OR_RETURN(kernel->inputs, ExpandPorts(*kernel, op.input_arg()));
  TN_ASSIGN_OR_RETURN(kernel->outputs, ExpandPorts(*kernel, op.output_arg()));
  return kernel;
}

Kernel::~Kernel() {
  if (definition != nullptr && definition->destroy != nullptr && !device.driver().is_inherited())
    definition->destroy(state);
}

absl::Status NoKernelFor(std::string_view what) {
  absl::Status error =
      absl::UnimplementedError(absl::StrCat("the device has no kernel for ", what));
  error.SetPayload(kNoKernelPayload, absl::Cord());
  return error;
}

absl::Status WithinOp(std::string_view op, const Device& device, const absl::Status& status) {
  return status.ok() ? status : Within(absl::StrCat(op, " on ", device.name()), status);
}

}  // namespace tenon::internal
