#include "tenon/reference/training_inputs.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string_view>

#include "tenon/reference/fill.h"

namespace tenon::reference {
namespace {

using Scalars = std::map<std::string, double>;

const Shape kShape = {kTrainingRowCount, kTrainingColumnCount};

// Ops that Keras lacks take the defaults of TensorFlow's own optimizer classes.
Scalars GetKerasDefaults(std::string_view op) {
  Scalars scalars = {{"lr", 0.001},    {"alpha", 0.01},         {"momentum", 0},    {"beta1", 0.9},
                     {"beta2", 0.999}, {"epsilon", 1e-7},       {"rho", 0.9},       {"l1", 0},
                     {"l2", 0},        {"l2_shrinkage", 0},     {"lr_power", -0.5}, {"beta", 0.9},
                     {"logbase", 1},   {"weight_decay", 0.004}, {"sign_decay", 1}};
  if (op.ends_with("Momentum")) scalars["lr"] = 0.01;
  if (op.ends_with("Adadelta")) scalars["rho"] = 0.95;
  if (op.ends_with("Sign")) {
    scalars["lr"] = 0.1;
    scalars["alpha"] = 1;
  }
  return scalars;
}

Scalars GetTensorFlowDefaults(std::string_view op) {
  Scalars scalars = GetKerasDefaults(op);
  scalars["epsilon"] = op.ends_with("RMSProp") ? 1e-10 : 1e-8;
  // Its momentum optimizer has no default, and 0.9 is the usual value.
  if (op.ends_with("Momentum")) scalars["momentum"] = 0.9;
  return scalars;
}

Scalars GetRegularizedDefaults(std::string_view op) {
  Scalars scalars = GetKerasDefaults(op);
  scalars["l1"] = 1e-3;
  scalars["l2"] = 2e-3;
  scalars["l2_shrinkage"] = 1e-4;
  scalars["lr_power"] = -0.3;
  scalars["momentum"] = 0.9;
  return scalars;
}

std::vector<double> GetGradientMagnitudes(Type type) {
  if (type == Type::kHalf) return {1, 0.1, 0.01, 1e-3, 1e-4, 1e-6, 10, 100, 1e3, 3e4};
  std::vector<double> magnitudes = {1,     0.1,   0.01,  1e-3, 1e-4, 1e-6, 1e-9, 1e-15,
                                    1e-20, 1e-30, 1e-39, 100,  1e4,  1e15, 1e30};
  if (type == Type::kDouble) magnitudes.insert(magnitudes.end(), {1e-100, 1e-310, 1e100, 1e200});
  return magnitudes;
}

// Frameworks start these at 0.1 or 1 by default, and all other slots at 0.
double GetInitialAccumulator(std::string_view op, std::string_view name) {
  if (name == "ms") return 1;
  if (name == "gradient_squared_accumulator") return 0.1;
  return name == "accum" && !op.ends_with("Momentum") && !op.ends_with("Adadelta") ? 0.1 : 0;
}

}  // namespace

std::vector<TrainingConfig> GetTrainingConfigs(const Optimizer& optimizer) {
  std::vector<Flags> flag_sets = {{}};
  for (const Flag& flag : optimizer.flags) flag_sets.push_back({{flag.name, !flag.default_value}});

  std::vector<TrainingConfig> configs;
  for (const auto get_scalars : {GetKerasDefaults, GetTensorFlowDefaults, GetRegularizedDefaults}) {
    Scalars scalars = get_scalars(optimizer.dense_op);
    std::erase_if(scalars, [&](const auto& entry) {
      return std::ranges::count(optimizer.dense_inputs, entry.first, &Input::name) == 0;
    });
    for (const Flags& flags : flag_sets) {
      TrainingConfig config = {scalars, flags};
      if (std::ranges::count(configs, config) == 0) configs.push_back(std::move(config));
    }
  }
  return configs;
}

Inputs MakeInitialVariables(const Optimizer& optimizer, Type type, uint64_t seed) {
  // Where `var` is 0 or small, it cannot hide the error of a small step.
  constexpr double kVariableMagnitudes[] = {1, 1e-3, 0};
  const Array random = RandomUniform(Type::kDouble, kShape, -1, 1, seed);
  Inputs variables;
  for (const Input& input : optimizer.dense_inputs) {
    if (input.role != Role::kVariable) continue;
    Array& array = variables[input.name] = Array(type, kShape);
    const double accumulator = GetInitialAccumulator(optimizer.dense_op, input.name);
    for (int64_t i = 0; i < array.size(); ++i) {
      const int64_t row = i / kTrainingColumnCount;
      if (input.name == "var") {
        array.Set(i, random.Get(i) * kVariableMagnitudes[row / 2]);
      } else if (row % 2 == 0) {
        array.Set(i, accumulator);
      }
    }
  }
  return variables;
}

Inputs MakeStepScalars(const Optimizer& optimizer, const TrainingConfig& config, Type type,
                       int64_t step) {
  Inputs scalars;
  for (const Input& input : optimizer.dense_inputs) {
    if (input.role == Role::kInt64Scalar) {
      scalars[input.name] = Array::Scalar(Type::kInt64, static_cast<double>(step));
    } else if (input.name == "beta1_power" || input.name == "beta2_power") {
      const double beta = config.scalars.at(input.name.substr(0, input.name.find('_')));
      scalars[input.name] = Array::Scalar(type, std::pow(beta, step));
    } else if (input.role == Role::kScalar) {
      scalars[input.name] = Array::Scalar(type, config.scalars.at(input.name));
    }
  }
  return scalars;
}

Array MakeFiniteGradient(Type type, uint64_t seed) {
  const std::vector<double> magnitudes = GetGradientMagnitudes(type);
  const Array random = RandomUniform(Type::kDouble, kShape, -2, 2, seed);
  Array gradient(type, kShape);
  for (int64_t i = 0; i < gradient.size(); ++i) {
    const double magnitude = magnitudes[i % kTrainingColumnCount % magnitudes.size()];
    gradient.Set(i, std::abs(random.Get(i)) < 0.4 ? 0 : random.Get(i) * magnitude);
  }
  return gradient;
}

Array MakeNonFiniteGradient(Type type, uint64_t seed) {
  using Limits = std::numeric_limits<double>;
  constexpr double kValues[] = {Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity()};
  Array gradient = RandomUniform(type, kShape, -1, 1, seed);
  // A period of 5 puts each value in every lane of a vector, next to finite ones.
  for (int64_t i = 0; i < gradient.size(); ++i) {
    if (i % 5 < std::ssize(kValues)) gradient.Set(i, kValues[i % 5]);
  }
  return gradient;
}

}  // namespace tenon::reference
