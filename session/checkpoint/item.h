// What is saved and restored. One list of items serves for both:
//
//   const std::vector<CheckpointItem> state = {{"w", w}, {"b", b}, {"adam", &adam}};
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "tenon/host/optimizer.h"
#include "tenon/host/tensor.h"
#include "tenon/host/variable.h"

namespace tenon {

// Variables that make one tensor when joined along an axis. A bundle stores them as slices.
struct Partitioned {
  std::vector<AnyVariable> parts;
  int axis = 0;
};

// A tensor can be saved, but not assigned to.
//
// An optimizer stands for NAME/step_count, NAME/learning_rate and, for each slot of each variable,
// NAME/SLOT/VARIABLE. VARIABLE is that variable's name in the same list, or else its own name,
// or if it was given none its place in the optimizer.
struct CheckpointItem {
  std::string name;
  std::variant<AnyVariable, AnyTensor, Partitioned, Optimizer*> value;
};

}  // namespace tenon
