#include "tenon/session/session.h"

#include <utility>

#include "tenon/session/collections.h"
#include "tenon/session/internal/execute.h"
#include "tenon/session/internal/saved_variables.h"
#include "tenon/session/internal/steps.h"

namespace tenon {

class session::SessionState {
 public:
  SessionState(const Graph& graph, Device& device, DeviceMap device_map,
               const SessionOptions& options)
      : graph(graph), resources(data, device, std::move(device_map), options.chooser) {}

  absl::StatusOr<VariableList> Find(const std::vector<std::string>& names) const {
    const std::shared_lock lock(data.mutex);
    VariableList variables;
    for (const std::string& name : names) {
      TN_ASSIGN_OR_RETURN(variables.emplace_back(), data.GetVariable(name));
    }
    return variables;
  }

  const Graph graph;
  const GraphData& data = graph.data();
  Resources resources;
  Initialization initialization{data, resources};
  Steps steps{data, resources};
};

using session::VariableList;

Session::Session(std::shared_ptr<session::SessionState> state) : state_(std::move(state)) {}

absl::StatusOr<Session> Session::Create(const Graph& graph, Device& device,
                                        const SessionOptions& options) {
  const std::shared_lock lock(graph.data().mutex);
  TN_ASSIGN_OR_RETURN(auto device_map,
                      session::DeviceMap::Create(options.device_map, graph.data()));
  return Session(
      std::make_shared<session::SessionState>(graph, device, std::move(device_map), options));
}

absl::StatusOr<Session> Session::Open(const std::filesystem::path& path, Device& device,
                                      const SessionOptions& options) {
  TN_ASSIGN_OR_RETURN(const Graph graph, Graph::Load(path, options.tags));
  TN_ASSIGN_OR_RETURN(Session opened, Create(graph, device, options));
  if (const auto& checkpoint = graph.data().checkpoint; !checkpoint.empty()) {
    TN_RETURN_IF_ERROR(RestoreVariables(graph.data(), opened.state_->resources, checkpoint,
                                        session::IfAbsent::kSkip, options.interrupt));
  }
  return opened;
}

const Graph& Session::graph() const { return state_->graph; }

absl::StatusOr<Outputs> Session::Run(const std::vector<std::string>& fetches,
                                     const NamedTensors& feeds,
                                     const std::vector<std::string>& targets,
                                     const Interrupt& interrupt) const {
  TN_ASSIGN_OR_RETURN(const auto step, state_->steps.Get(fetches, feeds, targets));
  TN_ASSIGN_OR_RETURN(session::Values arguments, step->feeds.Arguments(feeds));
  if (!step->resets.empty())
    TN_RETURN_IF_ERROR(state_->initialization.Reset(step->resets, feeds, interrupt));
  TN_ASSIGN_OR_RETURN(Outputs results, Execute(step->plan, arguments, interrupt));
  for (const size_t position : step->empty_fetches)
    results.emplace(results.begin() + static_cast<ptrdiff_t>(position));
  return results;
}

absl::StatusOr<AnyVariable> Session::GetVariable(std::string_view name) const {
  const std::shared_lock lock(state_->data.mutex);
  TN_ASSIGN_OR_RETURN(const auto* variable, state_->data.GetVariable(name));
  return state_->resources.GetVariable(*variable);
}

absl::Status Session::InitializeVariables(const NamedTensors& feeds,
                                          const Interrupt& interrupt) const {
  return state_->initialization.Complete(feeds, interrupt);
}

absl::Status Session::ResetVariables(const std::vector<std::string>& names,
                                     const NamedTensors& feeds, const Interrupt& interrupt) const {
  TN_ASSIGN_OR_RETURN(const VariableList variables, state_->Find(names));
  return state_->initialization.Reset(variables, feeds, interrupt);
}

absl::Status Session::Assign(const NamedTensors& values) const {
  std::vector<std::string> names;
  std::vector<AnyTensor> tensors;
  for (const auto& [name, value] : values) {
    if (values.contains(name + ":0"))
      return session::InvalidArgument("variable '", name, "' is named twice");
    names.push_back(name);
    tensors.push_back(value);
  }
  TN_ASSIGN_OR_RETURN(const VariableList variables, state_->Find(names));
  return AssignDeclared(state_->data, state_->resources, variables, std::move(tensors));
}

absl::Status Session::Restore(const std::filesystem::path& checkpoint,
                              const Interrupt& interrupt) const {
  return RestoreVariables(state_->data, state_->resources, checkpoint, session::IfAbsent::kFail,
                          interrupt);
}

absl::StatusOr<std::vector<std::string>> Session::UninitializedVariables() const {
  TN_ASSIGN_OR_RETURN(const VariableList variables, state_->initialization.Uninitialized());
  std::vector<std::string> names;
  for (const auto* variable : variables) names.push_back(variable->node->name);
  return names;
}

absl::StatusOr<std::vector<CheckpointItem>> Session::CheckpointItems(
    const std::optional<std::vector<std::string>>& names) const {
  VariableList variables;
  if (names.has_value()) {
    TN_ASSIGN_OR_RETURN(variables, state_->Find(*names));
  } else {
    const std::shared_lock lock(state_->data.mutex);
    variables = state_->data.VariablesIn({kGlobalVariables});
    std::erase_if(variables, [&](auto* variable) { return !state_->resources.CanHold(*variable); });
  }
  return ItemsFor(state_->data, state_->resources, variables);
}

}  // namespace tenon
