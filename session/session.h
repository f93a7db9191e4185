// Keeps a graph's variables on devices, and runs the parts of the graph that are asked for.
//
//   TN_ASSIGN_OR_RETURN(const Session session, Session::Open("model", *gpu));
//   TN_ASSIGN_OR_RETURN(const Outputs values, session.Run({"dense/kernel", "dense/bias:0"}));
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tenon/host/op.h"
#include "tenon/host/variable.h"
#include "tenon/session/checkpoint/item.h"
#include "tenon/session/device_chooser.h"
#include "tenon/session/graph.h"

namespace tenon {
namespace session {
class SessionState;
}

using NamedTensors = std::map<std::string, AnyTensor, std::less<>>;

// Called on the running thread every 20 ms or so, between two ops and with no variable locked. If
// it returns an error, the run stops with that error. It may be empty.
using Interrupt = std::function<absl::Status()>;

struct SessionOptions {
  // From the device names that the graph records. A key may be partial: "/job:ps" and "GPU:1" both
  // match "/job:ps/task:0/device:GPU:1". Of several that match, the one with most parts wins. A
  // key that matches no node, when the session is made, is an error.
  std::map<std::string, Device*> device_map = {};
  // Places the variables that the map does not, which otherwise go to the session's device.
  std::optional<DeviceChooser> chooser = {};
  // For Open, as in Graph::Load.
  std::vector<std::string> tags = {};
  Interrupt interrupt = {};
};

// Copies refer to the same session. Thread-safe: runs may overlap, and each op is atomic.
class Session {
 public:
  // Reads what Graph::Load reads. A SavedModel's variables are restored.
  static absl::StatusOr<Session> Open(const std::filesystem::path& path, Device& device,
                                      const SessionOptions& options = {});
  // Every variable starts uninitialized, and belongs to this session alone.
  static absl::StatusOr<Session> Create(const Graph& graph, Device& device,
                                        const SessionOptions& options = {});

  // Even a session that has been moved from still refers to one.
  Session(const Session&) = default;
  Session& operator=(const Session&) = default;

  const Graph& graph() const;

  // Runs what the fetches and the target nodes need, and returns a tensor for each fetch, in host
  // memory or on a device. A variable gives its value at the end of the run, and a node without
  // outputs gives a tensor that holds no value. A feed stands in for a tensor, or for a variable.
  absl::StatusOr<Outputs> Run(const std::vector<std::string>& fetches,
                              const NamedTensors& feeds = {},
                              const std::vector<std::string>& targets = {},
                              const Interrupt& interrupt = {}) const;

  // The variable itself, whose handle() any op or optimizer takes.
  absl::StatusOr<AnyVariable> GetVariable(std::string_view name) const;

  // Each of the next four changes all of its variables at one moment, or none.

  // Initializes the global and local variables that have an initializer and no value yet.
  absl::Status InitializeVariables(const NamedTensors& feeds = {},
                                   const Interrupt& interrupt = {}) const;
  // Gives these variables their initial values, even if they have values.
  absl::Status ResetVariables(const std::vector<std::string>& names, const NamedTensors& feeds = {},
                              const Interrupt& interrupt = {}) const;
  // Each value must have its variable's dtype, and fit its declared shape.
  absl::Status Assign(const NamedTensors& values) const;
  // Reads from a checkpoint what the graph's saver would, or without one every global variable.
  absl::Status Restore(const std::filesystem::path& checkpoint,
                       const Interrupt& interrupt = {}) const;

  // The global and local variables that have no value.
  absl::StatusOr<std::vector<std::string>> UninitializedVariables() const;

  // For SaveCheckpoint and AssignFromCheckpoint: these variables, or else all global ones that
  // Tenon can hold. Each has the name that the graph's own saver gives it, or failing that its own.
  absl::StatusOr<std::vector<CheckpointItem>> CheckpointItems(
      const std::optional<std::vector<std::string>>& names = std::nullopt) const;

 private:
  explicit Session(std::shared_ptr<session::SessionState> state);

  std::shared_ptr<session::SessionState> state_;
};

}  // namespace tenon
