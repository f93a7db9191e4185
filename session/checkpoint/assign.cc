#include "tenon/session/checkpoint/assign.h"

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_join.h"
#include "tenon/host/internal/assign_all.h"
#include "tenon/session/checkpoint/internal/errors.h"
#include "tenon/session/checkpoint/internal/leaves.h"
#include "tenon/session/checkpoint/internal/load.h"

namespace tenon {
namespace checkpoint {
namespace {

// What an optimizer keeps outside its variables.
struct Counters {
  absl::Status ApplyTo(Optimizer& optimizer) const {
    TN_RETURN_IF_ERROR(optimizer.set_step_count(step_count));
    return optimizer.set_learning_rate(learning_rate);
  }

  int64_t step_count;
  double learning_rate;
};

class Restorer {
 public:
  Restorer(const Checkpoint& checkpoint, const AssignOptions& options, size_t leaf_count)
      : checkpoint_(checkpoint), options_(options) {
    loads_.reserve(leaf_count);
  }

  absl::Status Add(const CheckpointEntry& entry, const Parts& target) {
    Few<Shape> shapes;
    Load load = {&entry, {}, target.axis};
    for (const AnyVariable& part : target.variables) {
      absl::StatusOr<Shape> shape = part.GetShape();
      if (!shape.ok() && target.variables.size() == 1 && !part.IsInitialized().value_or(true))
        shape = entry.shape;
      TN_ASSIGN_OR_RETURN(shapes.emplace_back(), std::move(shape));
      load.devices.push_back(&part.device());
      assignments_.push_back({part});
    }
    absl::StatusOr<Joint> joint = Join(shapes, target.axis);
    if (!joint.ok()) return Within(TensorCalled(entry.name), joint.status());
    load.joint = *std::move(joint);

    const AnyVariable& first = target.variables.front();
    const Shape& shape = load.joint.shape;
    TN_ASSIGN_OR_RETURN(const int64_t count, CountElements(first.dtype(), shape));
    const bool fits = options_.reshape ? count == Volume(entry.shape) : shape == entry.shape;
    if (entry.dtype != first.dtype() || !fits) {
      return Mismatch(entry, first.Describe() + (shapes.size() > 1 ? " with its other parts" : ""),
                      first.dtype(), shape);
    }
    loads_.push_back(std::move(load));
    return absl::OkStatus();
  }

  absl::Status Add(const CheckpointEntry& entry, const AnyTensor& /*tensor*/) {
    return InvalidArgument(TensorCalled(entry.name), " can be assigned to a variable only");
  }

  absl::Status Add(const CheckpointEntry& entry, const StepCount& target) {
    return ReadScalar(entry, CountersOf(target.optimizer).step_count);
  }

  absl::Status Add(const CheckpointEntry& entry, const LearningRate& target) {
    return ReadScalar(entry, CountersOf(target.optimizer).learning_rate);
  }

  absl::Status Run() {
    TN_ASSIGN_OR_RETURN(
        std::vector<AnyTensor> values,
        LoadAll(checkpoint_.catalog(), loads_, OutOfMemoryPolicy::kKeepOnHost, options_.progress));
    for (size_t i = 0; i < values.size(); ++i) assignments_[i].value = std::move(values[i]);
    return internal::AssignAllWith(std::move(assignments_), ShapeCheck::kMustMatch,
                                   [this] { return SetCounters(); });
  }

 private:
  struct Change {
    Counters from;
    Counters to;
  };

  // Only an optimizer knows which counters it accepts, so they may have to be taken back.
  absl::Status SetCounters() const {
    absl::Cleanup take_back = [&] {
      for (const auto& [optimizer, change] : changes_)
        change.from.ApplyTo(*optimizer).IgnoreError();
    };
    for (const auto& [optimizer, change] : changes_)
      TN_RETURN_IF_ERROR(Within(checkpoint_.path().native(), change.to.ApplyTo(*optimizer)));
    std::move(take_back).Cancel();
    return absl::OkStatus();
  }

  Counters& CountersOf(Optimizer* optimizer) {
    const Counters now = {optimizer->step_count(), optimizer->learning_rate()};
    return changes_.try_emplace(optimizer, Change{now, now}).first->second.to;
  }

  template <class T>
  absl::Status ReadScalar(const CheckpointEntry& entry, T& value) const {
    if (entry.dtype != kDTypeOf<T> || !entry.shape.empty())
      return Mismatch(entry, "an optimizer's", kDTypeOf<T>, {});
    TN_ASSIGN_OR_RETURN(const AnyTensor tensor, checkpoint_.Read(entry.name));
    return tensor.CopyTo(std::as_writable_bytes(std::span(&value, 1)));
  }

  absl::Status Mismatch(const CheckpointEntry& entry, std::string_view target, DType dtype,
                        const Shape& shape) const {
    return InvalidArgument(checkpoint_.path().native(), ": ", TensorCalled(entry.name), " is ",
                           entry.dtype_name, "[", absl::StrJoin(entry.shape, ","), "], ", target,
                           " is ", Describe(dtype, shape));
  }

  const Checkpoint& checkpoint_;
  const AssignOptions& options_;
  std::vector<Load> loads_;
  std::vector<Assignment> assignments_;  // One for each part of each load.
  std::map<Optimizer*, Change> changes_;
};

}  // namespace
}  // namespace checkpoint

absl::StatusOr<std::vector<std::string>> AssignFromCheckpoint(
    const Checkpoint& checkpoint, const std::vector<CheckpointItem>& items,
    const AssignOptions& options) {
  TN_ASSIGN_OR_RETURN(const auto leaves, checkpoint::LeavesOf(items, options.rename));
  checkpoint::Restorer restorer(checkpoint, options, leaves.size());
  std::vector<std::string> skipped;
  for (const checkpoint::Leaf& leaf : leaves) {
    if (options.ignore_missing && checkpoint.Find(leaf.key) == nullptr) {
      skipped.push_back(leaf.name);
      continue;
    }
    TN_ASSIGN_OR_RETURN(const CheckpointEntry* entry, checkpoint::Require(checkpoint, leaf.key));
    TN_RETURN_IF_ERROR(
        std::visit([&](const auto& target) { return restorer.Add(*entry, target); }, leaf.value));
  }
  TN_RETURN_IF_ERROR(restorer.Run());
  return skipped;
}

absl::StatusOr<std::vector<std::string>> AssignFromCheckpoint(
    const std::filesystem::path& path, const std::vector<CheckpointItem>& items,
    const AssignOptions& options) {
  TN_ASSIGN_OR_RETURN(const Checkpoint checkpoint, Checkpoint::Open(path));
  return AssignFromCheckpoint(checkpoint, items, options);
}

}  // namespace tenon
