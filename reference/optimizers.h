// The ResourceApply* and ResourceSparseApply* ops, as a table that a generic test can walk.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/reference/array.h"

namespace tenon::reference {

struct Formula;

enum class Role {
  kVariable,     // Updated. All of an op's variables have one type, T, and one shape.
  kGradient,     // Of type T: the variables' shape if dense, one row an index if sparse.
  kIndices,      // An int32 or int64 vector of rows.
  kScalar,       // Of type T.
  kInt64Scalar,  // A step count.
};

struct Input {
  std::string name;
  Role role;
  // Any values drawn from these ranges make a well-conditioned step. Indices have none.
  double low = 0;
  double high = 0;
  // Further valid values of a scalar, at which a kernel is likely to take another path.
  std::vector<double> notable = {};
};

// A bool attribute that changes the result.
struct Flag {
  std::string name;
  bool default_value;
};

struct Optimizer {
  std::string dense_op;
  std::string sparse_op;            // Empty if there is none, and then so are its inputs.
  std::vector<Input> dense_inputs;  // Both lists are in TensorFlow's order.
  std::vector<Input> sparse_inputs;
  std::vector<Flag> flags;
  const Formula* formula = nullptr;
};

std::span<const Optimizer> Optimizers();

// The entry whose dense or sparse op has this name.
const Optimizer& FindOptimizer(std::string_view op);

using Inputs = std::map<std::string, Array, std::less<>>;
using Flags = std::map<std::string, bool, std::less<>>;

// One step, which updates the variables among `inputs`. An absent flag takes its default, and a
// kScalar may have any type, as in a list form.
// Each element is computed in double from the stored values, and each variable is rounded once.
void ApplyDense(const Optimizer& optimizer, Inputs& inputs, const Flags& flags = {});

// Such a step for each index in turn, so a duplicate sees the rounded result of the one before.
void ApplySparse(const Optimizer& optimizer, Inputs& inputs, const Flags& flags = {});

// Every input of the op, drawn from its range. `shape` is that of the variables.
Inputs RandomDenseInputs(const Optimizer& optimizer, Type type, const Shape& shape, uint64_t seed);
Inputs RandomSparseInputs(const Optimizer& optimizer, Type type, const Shape& shape,
                          const Array& indices, uint64_t seed);

}  // namespace tenon::reference
