// How far an inexact result may be from the reference. docs/contract.md has the same figures.
#pragma once

#include "tenon/kernel_api/dtype.h"
#include "tenon/reference/compare.h"
#include "tenon/reference/step_check.h"
#include "tenon/testing/trial.h"

namespace tenon::conformance {

// For one step on values of order 1. The absolute part allows for results that cancel. A 16-bit
// result may be one unit off, where the float that it is rounded from lies next to a tie.
constexpr reference::Tolerance ToleranceFor(DType dtype) {
  switch (dtype) {
    case DType::kHalf:
      return {.relative = 0x1p-10, .absolute = 1e-5};
    case DType::kBFloat16:
      return {.relative = 0x1p-7, .absolute = 1e-5};
    case DType::kFloat:
    case DType::kComplex64:
      return {.relative = 1e-5, .absolute = 1e-5};
    default:
      return {.relative = 1e-12, .absolute = 1e-12};
  }
}

// TensorFlow's 16-bit kernels round after every operation.
inline reference::Tolerance ToleranceFor(const Trial& trial) {
  const reference::Tolerance strict = ToleranceFor(trial.dtype());
  if (trial.profile() == Profile::kTenon || SizeOf(trial.dtype()) > 2) return strict;
  return {.relative = 16 * strict.relative, .absolute = 16 * strict.relative};
}

inline reference::Arithmetic GetArithmetic(const Trial& trial) {
  return trial.profile() == Profile::kTenon ? reference::Arithmetic::kTenon
                                            : reference::Arithmetic::kTensorFlow;
}

}  // namespace tenon::conformance
