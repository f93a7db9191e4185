// Cases for a plugin's own op, from a description and a reference function.
//
// This suits an op whose tensors all have one shape. For any other, write cases with Suite::Add.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tenon/host/attributes.h"
#include "tenon/reference/compare.h"
#include "tenon/reference/optimizers.h"
#include "tenon/testing/suite.h"

namespace tenon::conformance {

struct OwnOp {
  std::string name;
  DTypeSet dtypes = kFloatingDTypes;
  // In the op's order, each with the range to draw it from. Any role but kIndices will do.
  std::vector<reference::Input> inputs;
  // A name for each output, in the op's order.
  std::vector<std::string> outputs;
  Attributes attributes;

  // Does what the op should: changes the variables among `arrays`, and adds the outputs.
  std::function<void(reference::Inputs& arrays)> reference;
  // Optional. Moves drawn inputs away from points where rounding decides the result.
  std::function<void(reference::Inputs& arrays)> condition;
  // By default, that of the standard optimizers.
  std::optional<reference::Tolerance> tolerance;
};

// Adds the topics "shapes", "large", "snapshots" and "errors". The last two need a variable.
void AddOwnOp(Suite& suite, const OwnOp& op);

}  // namespace tenon::conformance
