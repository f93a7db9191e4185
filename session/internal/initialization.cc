#include "tenon/session/internal/initialization.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "tenon/session/collections.h"
#include "tenon/session/internal/execute.h"
#include "tenon/session/internal/feeds.h"

namespace tenon::session {

struct Initialization::Planned {
  VariableList wanted;  // Each once.
  Feeds feeds;
  Plan plan;

  // All that it depends on.
  std::vector<std::string> feed_names;
  size_t node_count = 0;
  std::vector<std::pair<const VariableRecord*, bool>> were_unset;
  bool uses_drawn_values = false;
};

Initialization::Initialization(const GraphData& graph, Resources& resources)
    : graph_(graph), resources_(resources) {}

Initialization::~Initialization() = default;

// A variable that cannot be held has no value either.
absl::StatusOr<bool> Initialization::HasValue(const VariableRecord& variable) {
  const absl::StatusOr<AnyVariable> found = resources_.FindVariable(*variable.node);
  return found.ok() ? found->IsInitialized() : false;
}

// If its device is lost, reading the variable will say so.
bool Initialization::IsUnset(const VariableRecord& variable) {
  return !HasValue(variable).value_or(true);
}

absl::StatusOr<VariableList> Initialization::Uninitialized() {
  const std::shared_lock lock(graph_.mutex);
  VariableList variables;
  for (const VariableRecord* variable : graph_.VariablesIn({kGlobalVariables, kLocalVariables})) {
    TN_ASSIGN_OR_RETURN(const bool has_value, HasValue(*variable));
    if (!has_value) variables.push_back(variable);
  }
  return variables;
}

absl::Status Initialization::Complete(const NamedTensors& feeds, const Interrupt& interrupt) {
  const std::lock_guard lock(mutex_);
  TN_ASSIGN_OR_RETURN(VariableList variables, Uninitialized());
  {
    const std::shared_lock graph_lock(graph_.mutex);
    std::erase_if(variables, [&](const VariableRecord* variable) {
      return graph_.InitializerOf(*variable) == nullptr || !resources_.CanHold(*variable);
    });
  }
  TN_ASSIGN_OR_RETURN(const Planned planned, MakePlanned(variables, feeds));
  return Run(planned, feeds, interrupt);
}

absl::Status Initialization::Reset(const VariableList& variables, const NamedTensors& feeds,
                                   const Interrupt& interrupt) {
  const std::lock_guard lock(mutex_);
  const bool is_repeat = std::exchange(last_reset_, variables) == variables;
  if (!is_repeat || kept_plan_ == nullptr || !StillServes(*kept_plan_, feeds)) {
    kept_plan_ = nullptr;
    TN_ASSIGN_OR_RETURN(Planned planned, MakePlanned(variables, feeds));
    if (!is_repeat) return Run(planned, feeds, interrupt);
    kept_plan_ = std::make_unique<Planned>(std::move(planned));
  }
  return Run(*kept_plan_, feeds, interrupt);
}

absl::StatusOr<Initialization::Planned> Initialization::MakePlanned(const VariableList& variables,
                                                                    const NamedTensors& feeds) {
  const std::shared_lock graph_lock(graph_.mutex);
  Planned planned;

  for (const auto& [name, value] : feeds) planned.feed_names.push_back(name);
  planned.node_count = graph_.main.nodes().size();

  absl::flat_hash_set<const VariableRecord*> seen;
  for (const VariableRecord* variable : variables) {
    if (!seen.insert(variable).second) continue;
    TN_RETURN_IF_ERROR(resources_.GetVariable(*variable).status());
    if (graph_.InitializerOf(*variable) == nullptr)
      return internal::FailedPrecondition(Describe(*variable->node), " has no initializer");
    planned.wanted.push_back(variable);
  }
  TN_ASSIGN_OR_RETURN(planned.feeds, Feeds::Resolve(graph_, resources_, feeds));
  const auto is_unset = [&](const VariableRecord& variable) {
    return planned.were_unset.emplace_back(&variable, IsUnset(variable)).second;
  };
  const auto drawn = [&](const VariableRecord& variable) {
    const auto found = drawn_.find(&variable);
    return found != drawn_.end() && is_unset(variable) ? found->second : AnyTensor();
  };
  planned.uses_drawn_values = !drawn_.empty();
  const Request request = {.feeds = planned.feeds.tensors(),
                           .initial_values = planned.wanted,
                           .is_unset = is_unset,
                           .drawn = drawn};
  TN_ASSIGN_OR_RETURN(planned.plan, MakePlan(graph_, resources_, request));
  return planned;
}

bool Initialization::StillServes(const Planned& planned, const NamedTensors& feeds) {
  const std::shared_lock graph_lock(graph_.mutex);
  return std::ranges::equal(planned.feed_names, std::views::keys(feeds)) &&
         planned.node_count == graph_.main.nodes().size() && !planned.uses_drawn_values &&
         drawn_.empty() && std::ranges::all_of(planned.were_unset, [&](const auto& answer) {
           return IsUnset(*answer.first) == answer.second;
         });
}

absl::Status Initialization::Run(const Planned& planned, const NamedTensors& feeds,
                                 const Interrupt& interrupt) {
  const VariableList& wanted = planned.wanted;
  const Plan& plan = planned.plan;
  TN_ASSIGN_OR_RETURN(Values arguments, planned.feeds.Arguments(feeds));
  TN_ASSIGN_OR_RETURN(const Outputs values, Execute(plan, arguments, interrupt));
  TN_RETURN_IF_ERROR(AssignDeclared(graph_, resources_, wanted, {values.begin(), values.end()}));
  for (size_t i = 0; i < values.size(); ++i) {
    if (i < wanted.size()) {
      drawn_.erase(wanted[i]);
    } else if (plan.is_random[i]) {
      drawn_[plan.initialized[i]] = values[i];
    }
  }
  return absl::OkStatus();
}

std::optional<VariableList> InitializedBy(const GraphData& graph, const Node& target) {
  VariableList variables;
  absl::flat_hash_set<const Node*> seen = {&target};
  for (std::deque<const Node*> queue = {&target}; !queue.empty(); queue.pop_front()) {
    const Node& node = *queue.front();
    if (node.op != "NoOp") {
      const auto* variable = IsAssignment(node) ? graph.FindVariable(node.inputs[0]) : nullptr;
      if (variable == nullptr || graph.InitializerOf(*variable) != &node) return std::nullopt;
      variables.push_back(variable);
      continue;
    }
    for (const std::string& input : node.inputs) {
      const Node* member = graph.main.Find(TensorName(input).node);
      if (member == nullptr) return std::nullopt;
      if (seen.insert(member).second) queue.push_back(member);
    }
  }
  if (variables.empty()) return std::nullopt;
  return variables;
}

absl::Status AssignDeclared(const GraphData& graph, Resources& resources,
                            std::span<const VariableRecord* const> variables,
                            std::vector<AnyTensor> values) {
  std::vector<Assignment> assignments;
  assignments.reserve(variables.size());
  absl::flat_hash_set<const internal::Storage*> seen(variables.size());
  std::shared_lock lock(graph.mutex);
  for (size_t i = 0; i < variables.size(); ++i) {
    TN_ASSIGN_OR_RETURN(const AnyVariable variable, resources.GetVariable(*variables[i]));
    TN_RETURN_IF_ERROR(CheckFitsDeclaration(*variables[i]->node, values[i]));
    if (seen.insert(variable.handle().storage()).second)
      assignments.push_back({variable, std::move(values[i])});
  }
  lock.unlock();
  return AssignAll(std::move(assignments));
}

}  // namespace tenon::session
