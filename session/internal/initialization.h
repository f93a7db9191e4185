// Gives variables their initial values.
//
// One plan computes them all. Where it reads a variable that has no value, a new variable that
// holds the initial value stands in. So the order of initializers is the order of the plan, a ring
// of them is a ring in the plan, and no variable changes until every value is ready.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "tenon/session/internal/resources.h"
#include "tenon/session/session.h"

namespace tenon::session {

using VariableList = std::vector<const VariableRecord*>;

// Thread-safe. Callers do not hold the graph's lock.
class Initialization {
 public:
  Initialization(const GraphData& graph, Resources& resources);
  ~Initialization();

  // Of the global and local variables.
  absl::StatusOr<VariableList> Uninitialized();

  // Initializes those of Uninitialized() that can be.
  absl::Status Complete(const NamedTensors& feeds, const Interrupt& interrupt);
  // Initializes these. A plan holds its constants, so it is kept only once a call is repeated.
  absl::Status Reset(const VariableList& variables, const NamedTensors& feeds,
                     const Interrupt& interrupt);

 private:
  struct Planned;

  absl::StatusOr<bool> HasValue(const VariableRecord& variable);
  bool IsUnset(const VariableRecord& variable);
  absl::StatusOr<Planned> MakePlanned(const VariableList& variables, const NamedTensors& feeds);
  bool StillServes(const Planned& planned, const NamedTensors& feeds);
  absl::Status Run(const Planned& planned, const NamedTensors& feeds, const Interrupt& interrupt);

  const GraphData& graph_;
  Resources& resources_;

  std::mutex mutex_;
  // The random initial values that other initializers have read, until their own variables' turn.
  absl::flat_hash_map<const VariableRecord*, AnyTensor> drawn_;
  VariableList last_reset_;
  std::unique_ptr<Planned> kept_plan_;
};

// The variables whose initializers this node is, or groups. None if it does anything else too. The
// caller holds the graph's lock.
std::optional<VariableList> InitializedBy(const GraphData& graph, const Node& target);

// Checks each value against its variable's declaration, and assigns them all or none. Of nodes that
// share one variable, the first counts. The caller does not hold the graph's lock.
absl::Status AssignDeclared(const GraphData& graph, Resources& resources,
                            std::span<const VariableRecord* const> variables,
                            std::vector<AnyTensor> values);

}  // namespace tenon::session
