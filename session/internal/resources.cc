#include "tenon/session/internal/resources.h"

#include "absl/strings/strip.h"

namespace tenon::session {

Resources::Resources(const GraphData& graph, Device& device, DeviceMap device_map,
                     std::optional<DeviceChooser> chooser)
    : graph_(graph),
      device_(device),
      device_map_(std::move(device_map)),
      chooser_(std::move(chooser)) {}

Device& Resources::DeviceFor(const Node& node) const {
  Device* mapped = device_map_.Find(node.device);
  return mapped != nullptr ? *mapped : device_;
}

Device& Resources::Place(const Node& node) const {
  // An optimizer's slot goes with its variable, since one op updates both.
  for (const std::string& group : AttributeOr(node, "_class", std::vector<std::string>())) {
    const auto partner = by_node_.find(graph_.main.Find(absl::StripPrefix(group, "loc:@")));
    if (partner != by_node_.end() && partner->second.ok()) return partner->second->device();
  }
  if (chooser_.has_value() && device_map_.Find(node.device) == nullptr)
    return chooser_->Choose(DeclaredBytes(node));
  return DeviceFor(node);
}

absl::StatusOr<AnyVariable> Resources::NewVariable(const Node& node, Device* chosen) {
  const DType dtype = AttributeOr(node, "dtype", DType::kInvalid);
  TN_RETURN_IF_ERROR(CheckHeld(dtype));
  std::pair key(AttributeOr(node, "container", std::string()),
                AttributeOr(node, "shared_name", std::string()));
  if (key.second.empty() || IsAnonymous(node)) key.second = node.name;
  if (const auto shared = by_name_.find(key); shared != by_name_.end()) {
    if (shared->second.dtype() == dtype) return shared->second;
    return InvalidArgument("it is ", NameOf(dtype), ", but has the shared name of ",
                           shared->second.Describe(), ", which is ",
                           NameOf(shared->second.dtype()));
  }
  Device& device = chosen != nullptr ? *chosen : Place(node);
  TN_RETURN_IF_ERROR(CheckSupported("AssignVariableOp", device, dtype));
  TN_ASSIGN_OR_RETURN(AnyVariable variable, AnyVariable::Uninitialized(device, dtype, node.name));
  by_name_.emplace(std::move(key), variable);
  return variable;
}

absl::StatusOr<AnyVariable> Resources::FindVariable(const Node& node) {
  const std::lock_guard lock(mutex_);
  for (; placed_ < graph_.variables.size(); ++placed_) {
    const VariableRecord& variable = graph_.variables[placed_];
    absl::StatusOr<AnyVariable> made = variable.first_twin != nullptr
                                           ? by_node_.at(variable.first_twin->node)
                                           : NewVariable(*variable.node, variable.device);
    by_node_.emplace(variable.node, std::move(made));
  }
  if (const auto found = by_node_.find(&node); found != by_node_.end()) return found->second;
  return by_node_.emplace(&node, NewVariable(node, nullptr)).first->second;
}

absl::StatusOr<AnyVariable> Resources::GetVariable(const VariableRecord& variable) {
  absl::StatusOr<AnyVariable> found = FindVariable(*variable.node);
  if (!found.ok()) return Within(Describe(*variable.node), found.status());
  return found;
}

bool Resources::CanHold(const VariableRecord& variable) {
  return !absl::IsUnimplemented(FindVariable(*variable.node).status());
}

StreamPosition& Resources::StreamOf(const Node& node) {
  const std::lock_guard lock(mutex_);
  return streams_[&node];
}

}  // namespace tenon::session
