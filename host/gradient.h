// What an optimizer is given for each variable.
#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "tenon/host/tensor.h"

namespace tenon {

// A gradient that is zero but in some rows. A row that is listed again adds to the first.
struct SparseGradient {
  std::vector<int64_t> rows;
  AnyTensor values;  // One row for each of `rows`.
};

using Gradient = std::variant<AnyTensor, SparseGradient>;

// Points to a gradient that the caller keeps, which spares counting a reference to it.
using GradientView = std::variant<const AnyTensor*, const SparseGradient*>;

inline GradientView ViewOf(const Gradient& gradient) {
  return std::visit([](const auto& form) { return GradientView(&form); }, gradient);
}

}  // namespace tenon
