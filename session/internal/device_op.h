// A node that runs on a plugin's device: one of the host's variable ops, or a plugin's own op.
//
// An op on ref variables, such as Assign or ApplyAdam, runs as its resource form unless the plugin
// has a kernel for the op itself.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "tenon/host/device.h"
#include "tenon/session/internal/node.h"

namespace tenon::session {

// An instruction's inputs, and then its outputs.
using Values = absl::InlinedVector<AnyTensor, 4>;

// Thread-safe.
class DeviceOp {
 public:
  // Replaces one of the values with its copy on a device, or in host memory.
  using Transfer = absl::FunctionRef<absl::Status(size_t input, Device* to)>;

  static bool Exists(std::string_view op);
  static bool HasOutputs(std::string_view op);
  static int OutputIndex(const Node& node, const TensorName& name);

  // The op must exist. It runs on its variables' device, or on `fallback` if it has none. The
  // inputs that are constant are copied there once.
  DeviceOp(const Node& node, Device& fallback, std::vector<bool> is_constant);
  ~DeviceOp();

  bool TakesHandle(size_t input) const { return takes_handle_[input]; }
  bool gives_reference() const { return gives_reference_; }

  // Replaces the inputs with the outputs.
  absl::Status Run(Values& values, Transfer transfer) const;

 private:
  struct Binding;

  // In a function, one node may meet variables of several devices and dtypes.
  const Binding* FindBinding(const Device& device, const Values& inputs) const;
  absl::StatusOr<const Binding*> Bind(Device& device, const Values& inputs,
                                      Transfer transfer) const;

  const Node& node_;
  Device& fallback_;
  const std::vector<bool> is_constant_;
  std::vector<bool> takes_handle_;
  bool gives_reference_ = false;

  mutable std::mutex mutex_;  // For adding a binding. Finding one needs no lock.
  mutable std::vector<std::unique_ptr<Binding>> bindings_;
  mutable std::atomic<const Binding*> newest_ = nullptr;
};

}  // namespace tenon::session
