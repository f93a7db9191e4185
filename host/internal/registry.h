// The process's op definitions and kernels. Entries are never removed, so pointers stay valid.
#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tenon/host/abi/tensorflow_api.h"
#include "tenon/host/internal/op_spec.h"
#include "tenon/host/internal/platform.h"
#include "tenon/host/proto/op_def.pb.h"
#include "tenon/kernel_api/c/kernels.h"
#include "tenon/kernel_api/dtype.h"

namespace tenon::internal {

struct KernelDef {
  std::string op;
  std::string device_type;
  std::vector<std::pair<std::string, DType>> constraints;
  std::vector<std::string> host_memory;
  std::string label;
  int priority = 0;
  void* (*create)(TF_OpKernelConstruction*) = nullptr;
  void (*compute)(void*, TF_OpKernelContext*) = nullptr;
  void (*destroy)(void*) = nullptr;
  // If set, `compute` calls this and waits.
  void (*compute_async)(void*, TF_OpKernelContext*, TF_AsyncOpKernelDoneCallback*) = nullptr;
};

// Collects what a plugin registers on this thread, so that all of it takes effect or none.
class Registration {
 public:
  Registration(std::string file, Platform& platform);
  // Simulates TensorFlow, which defines `tensorflow_ops` and has no TN_ table. Do not commit it.
  Registration(std::string file, Platform& platform, std::set<std::string> tensorflow_ops);
  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;
  ~Registration();

  // Null unless this thread is loading a plugin.
  static Registration* Current();

  Platform& platform() const { return platform_; }

  bool simulates_tensorflow() const { return simulates_tensorflow_; }
  const std::set<std::string>& tensorflow_ops() const { return tensorflow_ops_; }

  // The first error of these two also fails Commit, whatever the plugin makes of it.
  absl::Status AddOp(const OpSpec& spec);
  absl::Status AddKernel(KernelDef kernel);

  // The new ops so far.
  std::span<const proto::OpDef> ops() const { return ops_; }
  // The name in each call of AddOp, failed and repeated calls included.
  std::span<const std::string> op_names() const { return op_names_; }
  // Every distinct kernel so far.
  std::span<const KernelDef> kernels() const { return kernels_; }
  const absl::Status& first_error() const { return first_error_; }

  // False if the kernel has a label, another device type, or an op that a host-only op hides.
  bool IsSelectable(const KernelDef& kernel) const;

  // Publishes the ops and the selectable kernels.
  absl::Status Commit();

 private:
  absl::Status Remember(absl::Status status);
  absl::Status CheckRepeatedKernels() const;

  const std::string file_;
  Platform& platform_;
  const bool simulates_tensorflow_ = false;
  const std::set<std::string> tensorflow_ops_;
  std::vector<proto::OpDef> ops_;
  std::vector<std::string> op_names_;
  std::vector<std::string> namesakes_;
  std::vector<KernelDef> kernels_;
  std::vector<KernelDef> repeated_kernels_;
  absl::Status first_error_;
};

absl::StatusOr<const proto::OpDef*> FindOp(std::string_view name);

// Whether the host defines the op, which FindOp returned.
bool IsBuiltin(const proto::OpDef& op);

// In the order of definition, the host's first.
std::vector<const proto::OpDef*> AllOps();

std::vector<const KernelDef*> AllKernels();
std::vector<const KernelDef*> FindKernels(std::string_view op, std::string_view device_type);

}  // namespace tenon::internal
