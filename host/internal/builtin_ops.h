// The ops that the host defines.
#pragma once

#include <string_view>
#include <vector>

#include "tenon/host/internal/op_spec.h"

namespace tenon::internal {

// Names, arguments and attributes are TensorFlow 2.19's, unless an op is_tenon_only.
std::vector<OpSpec> VariableOps();
std::vector<OpSpec> SparseOps();
std::vector<OpSpec> OptimizerOps();
// The forms of those ops that take TensorFlow 1's reference variables. Without a kernel for one, a
// session runs its resource form.
std::vector<OpSpec> ReferenceOps();

// Whether the op leaves its variables' values alone, so that a shared lock will do.
bool OnlyReadsVariables(std::string_view op);

}  // namespace tenon::internal
