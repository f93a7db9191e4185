#include "tenon/host/internal/registry.h"

#include <algorithm>
#include <deque>
#include <mutex>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tenon/host/internal/builtin_ops.h"
#include "tenon/host/internal/errors.h"
#include "tenon/host/internal/fork.h"
#include "tenon/kernel_api/status_macros.h"

namespace tenon::internal {
namespace {

constexpr std::string_view kHostOrigin = "the host";

struct Registry {
  struct Op {
    proto::OpDef definition;
    std::string origin;
    bool is_tenon_only = false;
  };

  Registry() {
    for (const auto family : {VariableOps, SparseOps, OptimizerOps, ReferenceOps}) {
      for (const OpSpec& spec : family())
        Add({ParseOpSpec(spec).value(), std::string(kHostOrigin), spec.is_tenon_only});
    }
  }

  void Add(Op op) {
    const Op& added = ops.emplace_back(std::move(op));
    ops_by_name[added.definition.name()] = &added;
  }

  ForkSafeMutex mutex;
  std::deque<Op> ops;
  absl::flat_hash_map<std::string, const Op*> ops_by_name;
  absl::flat_hash_map<std::string, std::vector<const KernelDef*>> kernels_by_op;
  std::deque<KernelDef> kernels;
};

Registry& TheRegistry() { return Singleton<Registry>(); }

constinit thread_local Registration* current = nullptr;

bool Alike(const proto::OpDef& a, const proto::OpDef& b) {
  return a.SerializeAsString() == b.SerializeAsString();
}

std::string DescribeKernel(const KernelDef& kernel) {
  std::string text = absl::StrCat("the ", kernel.op, " kernel for ", kernel.device_type);
  for (const auto& [attribute, dtype] : kernel.constraints)
    absl::StrAppend(&text, ", ", attribute, "=", NameOf(dtype));
  return text;
}

}  // namespace

Registration::Registration(std::string file, Platform& platform)
    : file_(std::move(file)), platform_(platform) {
  current = this;
}
Registration::Registration(std::string file, Platform& platform,
                           std::set<std::string> tensorflow_ops)
    : file_(std::move(file)),
      platform_(platform),
      simulates_tensorflow_(true),
      tensorflow_ops_(std::move(tensorflow_ops)) {
  current = this;
}
Registration::~Registration() { current = nullptr; }

Registration* Registration::Current() { return current; }

absl::Status Registration::Remember(absl::Status status) {
  first_error_.Update(status);
  return status;
}

absl::Status Registration::AddOp(const OpSpec& spec) {
  op_names_.push_back(spec.name);
  absl::StatusOr<proto::OpDef> op = ParseOpSpec(spec);
  if (simulates_tensorflow_) {  // TensorFlow never returns an error from this call.
    first_error_.Update(op.status());
    if (op.ok()) ops_.push_back(*std::move(op));
    return absl::OkStatus();
  }
  if (!op.ok()) return Remember(op.status());
  const auto check_repeat = [&](const proto::OpDef& earlier, std::string_view origin) {
    if (Alike(earlier, *op)) return absl::OkStatus();
    return Remember(absl::AlreadyExistsError(
        absl::StrCat("op ", op->name(), " is already defined, and differently, by ", origin)));
  };
  if (const auto own = std::ranges::find(ops_, op->name(), &proto::OpDef::name); own != ops_.end())
    return check_repeat(*own, file_);
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  if (const auto other = registry.ops_by_name.find(op->name());
      other != registry.ops_by_name.end()) {
    // A plugin for TensorFlow is free to use the name of an op that only this host has.
    if (other->second->is_tenon_only && !platform_.fetched_extension) {
      namesakes_.push_back(op->name());
      return absl::OkStatus();
    }
    return check_repeat(other->second->definition, other->second->origin);
  }
  ops_.push_back(*std::move(op));
  return absl::OkStatus();
}

absl::Status Registration::AddKernel(KernelDef kernel) {
  if (kernel.compute == nullptr && !simulates_tensorflow_)
    return Remember(
        InvalidArgument("the compute callback of ", DescribeKernel(kernel), " is null"));
  std::ranges::sort(kernel.constraints);
  kernel.constraints.erase(std::ranges::unique(kernel.constraints).begin(),
                           kernel.constraints.end());
  const auto is_same = [&](const KernelDef& other) {
    return other.op == kernel.op && other.device_type == kernel.device_type &&
           other.constraints == kernel.constraints && other.priority == kernel.priority &&
           other.label == kernel.label;
  };
  (std::ranges::any_of(kernels_, is_same) ? repeated_kernels_ : kernels_)
      .push_back(std::move(kernel));
  return absl::OkStatus();
}

bool Registration::IsSelectable(const KernelDef& kernel) const {
  return !platform_.type.empty() && kernel.device_type == platform_.type && kernel.label.empty() &&
         !absl::c_linear_search(namesakes_, kernel.op);
}

// TensorFlow rejects a repeated kernel only when its op runs, so large plugins have some. The host
// tolerates those that it can never run.
absl::Status Registration::CheckRepeatedKernels() const {
  for (const KernelDef& kernel : repeated_kernels_) {
    if (IsSelectable(kernel) &&
        (absl::c_linear_search(op_names_, kernel.op) || FindOp(kernel.op).ok()))
      return absl::AlreadyExistsError(absl::StrCat(DescribeKernel(kernel), " is registered twice"));
  }
  return absl::OkStatus();
}

absl::Status Registration::Commit() {
  TN_RETURN_IF_ERROR(first_error_);
  TN_RETURN_IF_ERROR(CheckRepeatedKernels());
  for (const std::string& op : namesakes_) {
    platform_.notes.push_back(
        absl::StrCat("its own op ", op, " is left out, since the host has one of that name"));
  }
  const auto foreign_count =
      std::ssize(kernels_) - std::ranges::count(kernels_, platform_.type, &KernelDef::device_type);
  if (foreign_count > 0 && !platform_.type.empty()) {
    platform_.notes.push_back(absl::StrCat("kernels left out for not being of type ",
                                           platform_.type, ": ", foreign_count));
  }

  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  for (proto::OpDef& op : std::exchange(ops_, {})) registry.Add({std::move(op), file_});
  for (const KernelDef& kernel : kernels_) {
    if (IsSelectable(kernel))
      registry.kernels_by_op[kernel.op].push_back(&registry.kernels.emplace_back(kernel));
  }
  return absl::OkStatus();
}

absl::StatusOr<const proto::OpDef*> FindOp(std::string_view name) {
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  const auto found = registry.ops_by_name.find(name);
  if (found == registry.ops_by_name.end())
    return absl::NotFoundError(absl::StrCat("no op is named '", name, "'"));
  return &found->second->definition;
}

bool IsBuiltin(const proto::OpDef& op) {
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  return registry.ops_by_name.at(op.name())->origin == kHostOrigin;
}

std::vector<const proto::OpDef*> AllOps() {
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  std::vector<const proto::OpDef*> ops;
  ops.reserve(registry.ops.size());
  for (const Registry::Op& op : registry.ops) ops.push_back(&op.definition);
  return ops;
}

std::vector<const KernelDef*> AllKernels() {
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  std::vector<const KernelDef*> kernels;
  kernels.reserve(registry.kernels.size());
  for (const KernelDef& kernel : registry.kernels) kernels.push_back(&kernel);
  return kernels;
}

std::vector<const KernelDef*> FindKernels(std::string_view op, std::string_view device_type) {
  Registry& registry = TheRegistry();
  const std::lock_guard lock(registry.mutex);
  const auto found = registry.kernels_by_op.find(op);
  if (found == registry.kernels_by_op.end()) return {};
  std::vector<const KernelDef*> kernels = found->second;
  std::erase_if(kernels,
                [&](const KernelDef* kernel) { return kernel->device_type != device_type; });
  return kernels;
}

}  // namespace tenon::internal
