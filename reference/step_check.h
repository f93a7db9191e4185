// Checks a device's optimizer step against the rounding error that its formula can accumulate.
//
// There is no absolute tolerance. Each element gets its own bounds, from interval arithmetic on the
// values that the device started from. docs/contract.md states the same model.
#pragma once

#include <optional>
#include <string>

#include "tenon/reference/optimizers.h"

namespace tenon::reference {

enum class Arithmetic {
  // 16-bit types are computed in float32, Ftrl does not cancel, and NaN reaches the variable.
  kTenon,
  // Also admits TensorFlow's kernels, which round to the 16-bit type after every operation.
  kTensorFlow,
};

struct StepMismatch {
  std::string variable;  // The input's name, such as "linear".
  std::string message;   // The first element that is out of bounds, with the step's inputs for it.
};

// `before` has every input of the op, and is that of the sparse op if it has "indices". `after` has
// the device's value of every variable. Throws std::invalid_argument as ApplyDense does.
std::optional<StepMismatch> CheckStep(const Optimizer& optimizer, const Flags& flags,
                                      const Inputs& before, const Inputs& after,
                                      Arithmetic arithmetic);

}  // namespace tenon::reference
