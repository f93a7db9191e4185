// What a session keeps for the nodes of its graph: variables, and positions in random streams.
#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "absl/status/statusor.h"
#include "tenon/host/variable.h"
#include "tenon/session/internal/device_map.h"
#include "tenon/session/internal/graph_data.h"
#include "tenon/session/ops/host_op.h"
#include "tenon/session/session.h"

namespace tenon::session {

// Thread-safe. Callers hold the graph's lock.
class Resources {
 public:
  Resources(const GraphData& graph, Device& device, DeviceMap device_map,
            std::optional<DeviceChooser> chooser);

  // Where the node's recorded device leads.
  Device& DeviceFor(const Node& node) const;

  // UNIMPLEMENTED if Tenon or the device lacks its dtype. An error does not name the node.
  absl::StatusOr<AnyVariable> FindVariable(const Node& node);
  // An error names the variable.
  absl::StatusOr<AnyVariable> GetVariable(const VariableRecord& variable);
  // Whether Tenon and the variable's device have its dtype.
  bool CanHold(const VariableRecord& variable);

  StreamPosition& StreamOf(const Node& node);

 private:
  Device& Place(const Node& node) const;
  absl::StatusOr<AnyVariable> NewVariable(const Node& node, Device* chosen);

  const GraphData& graph_;
  Device& device_;
  const DeviceMap device_map_;
  const std::optional<DeviceChooser> chooser_;

  std::mutex mutex_;
  size_t placed_ = 0;  // Of the graph's variables, which are placed in its order.
  absl::flat_hash_map<const Node*, absl::StatusOr<AnyVariable>> by_node_;
  // Nodes of one container and shared name are one variable.
  absl::flat_hash_map<std::pair<std::string, std::string>, AnyVariable> by_name_;
  absl::node_hash_map<const Node*, StreamPosition> streams_;
};

}  // namespace tenon::session
