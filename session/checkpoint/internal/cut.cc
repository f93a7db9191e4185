#include "tenon/session/checkpoint/internal/cut.h"

#include "tenon/host/internal/tensor_copy.h"
#include "tenon/session/checkpoint/internal/errors.h"
#include "tenon/session/checkpoint/internal/leaves.h"

namespace tenon::checkpoint {
namespace {

absl::StatusOr<Source> SourceOf(const std::string& name, std::span<const AnyTensor> parts,
                                int axis = 0) {
  Few<Shape> shapes;
  for (const AnyTensor& part : parts) shapes.push_back(part.shape());
  const absl::StatusOr<Joint> joint = Join(shapes, axis);
  if (!joint.ok()) return Within(TensorCalled(name), joint.status());
  const DType dtype = parts.front().dtype();
  TN_ASSIGN_OR_RETURN(const int64_t count, CountElements(dtype, joint->shape));

  Source source = {{name, dtype, std::string(NameOf(dtype)), joint->shape, count * SizeOf(dtype)}};
  for (size_t i = 0; i < parts.size(); ++i) {
    // TensorFlow has no empty slices.
    if (parts[i].size() == 0) continue;
    source.pieces.push_back({joint->regions[i], parts[i].bytes(), internal::PieceReader(parts[i])});
  }
  if (count == 0) {
    source.pieces.push_back({Region::Whole(joint->shape), 0, internal::PieceReader(parts[0])});
  }
  return source;
}

// A step changes the count with the optimizer's variables locked, so locking one of them holds it.
std::span<const AnyVariable> VariablesToLock(const Leaf& leaf) {
  if (const auto* parts = std::get_if<Parts>(&leaf.value)) return parts->variables;
  const auto* count = std::get_if<StepCount>(&leaf.value);
  if (count == nullptr || count->optimizer->variables().empty()) return {};
  return std::span(count->optimizer->variables()).first(1);
}

template <class T>
absl::StatusOr<AnyTensor> Scalar(T value) {
  return Tensor<T>::Create(kHost, {}, {value});
}

// The value of a leaf that is not a variable.
absl::StatusOr<AnyTensor> ValueOf(const Leaf& leaf) {
  if (const auto* count = std::get_if<StepCount>(&leaf.value))
    return Scalar(count->optimizer->step_count());
  if (const auto* rate = std::get_if<LearningRate>(&leaf.value))
    return Scalar(rate->optimizer->learning_rate());
  const auto* tensor = std::get_if<AnyTensor>(&leaf.value);
  return tensor != nullptr ? *tensor : AnyTensor();
}

}  // namespace

absl::StatusOr<std::vector<Source>> TakeCut(const std::vector<CheckpointItem>& items) {
  TN_ASSIGN_OR_RETURN(const std::vector<Leaf> leaves, LeavesOf(items));
  std::vector<AnyVariable> variables;
  for (const Leaf& leaf : leaves) {
    for (const AnyVariable& variable : VariablesToLock(leaf)) variables.push_back(variable);
  }
  std::vector<absl::StatusOr<AnyTensor>> others;
  TN_ASSIGN_OR_RETURN(const std::vector<AnyTensor> values, ShareValues(variables, [&] {
                        for (const Leaf& leaf : leaves) others.push_back(ValueOf(leaf));
                      }));

  std::vector<Source> sources;
  sources.reserve(leaves.size());
  std::span<const AnyTensor> rest = values;
  for (size_t i = 0; i < leaves.size(); ++i) {
    const Leaf& leaf = leaves[i];
    const size_t locked = VariablesToLock(leaf).size();
    TN_RETURN_IF_ERROR(others[i].status());
    const auto* parts = std::get_if<Parts>(&leaf.value);
    TN_ASSIGN_OR_RETURN(sources.emplace_back(),
                        parts != nullptr ? SourceOf(leaf.name, rest.first(locked), parts->axis)
                                         : SourceOf(leaf.name, {&*others[i], 1}));
    rest = rest.subspan(locked);
  }
  return sources;
}

}  // namespace tenon::checkpoint
