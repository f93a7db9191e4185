// Inputs like those of real training: default hyperparameters, accumulators as a framework
// initializes them, and gradients of every magnitude.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tenon/reference/optimizers.h"

namespace tenon::reference {

struct TrainingConfig {
  std::map<std::string, double> scalars;  // By input name, without those that depend on the step.
  Flags flags;
  bool operator==(const TrainingConfig&) const = default;
};

// Keras's defaults, those of tf.compat.v1.train, and Keras's with regularization, each with every
// value of the op's flag. No two are equal.
std::vector<TrainingConfig> GetTrainingConfigs(const Optimizer& optimizer);

// Rows differ in the magnitude of `var` and in the initial accumulator, and columns in the
// magnitude of the gradient.
inline constexpr int64_t kTrainingRowCount = 6;
inline constexpr int64_t kTrainingColumnCount = 37;

// The op's variables before the first step. Half of the rows have accumulators of zero.
Inputs MakeInitialVariables(const Optimizer& optimizer, Type type, uint64_t seed);

// The op's scalar inputs for step number `step`, which starts at 1.
Inputs MakeStepScalars(const Optimizer& optimizer, const TrainingConfig& config, Type type,
                       int64_t step);

// Magnitudes from subnormal to so large that the square overflows, with some zeros. A column keeps
// its magnitude for every seed.
Array MakeFiniteGradient(Type type, uint64_t seed);

// Values of order 1, with NaN and both infinities in every row.
Array MakeNonFiniteGradient(Type type, uint64_t seed);

}  // namespace tenon::reference
