// The tensors that a list of items stands for.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "tenon/session/checkpoint/item.h"

namespace tenon::checkpoint {

// A plain variable is a single part. Parts have one dtype, and there is at least one.
struct Parts {
  std::span<const AnyVariable> variables;
  int axis = 0;
};

struct StepCount {
  Optimizer* optimizer;
};

struct LearningRate {
  Optimizer* optimizer;
};

struct Leaf {
  std::string name;
  std::string key;  // The name after renaming.
  std::variant<Parts, AnyTensor, StepCount, LearningRate> value;
};

using Renames = std::map<std::string, std::string, std::less<>>;

// The leaves refer to the items.
absl::StatusOr<std::vector<Leaf>> LeavesOf(const std::vector<CheckpointItem>& items,
                                           const Renames& renames = {});

}  // namespace tenon::checkpoint
