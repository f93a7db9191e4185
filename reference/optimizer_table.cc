#include <stdexcept>
#include <utility>

#include "tenon/reference/formulas.h"
#include "tenon/reference/optimizers.h"

namespace tenon::reference {
namespace {

Input Signed(std::string name) { return {std::move(name), Role::kVariable, -1, 1}; }

// A sum or mean of squares. It stays above the square of any `mg`, and away from zero.
Input Positive(std::string name) { return {std::move(name), Role::kVariable, 0.5, 1.5}; }

Input Scalar(std::string name, double low, double high, std::vector<double> notable = {}) {
  return {std::move(name), Role::kScalar, low, high, std::move(notable)};
}

Optimizer Dense(const std::string& name, const Formula& formula, std::vector<Input> inputs,
                std::vector<Flag> flags = {}) {
  return {.dense_op = "ResourceApply" + name,
          .dense_inputs = std::move(inputs),
          .flags = std::move(flags),
          .formula = &formula};
}

// Every sparse op calls its gradient "grad", and takes the indices straight after it.
Optimizer Both(const std::string& name, const Formula& formula, std::vector<Input> inputs,
               std::vector<Flag> flags = {}) {
  Optimizer optimizer = Dense(name, formula, std::move(inputs), std::move(flags));
  optimizer.sparse_op = "ResourceSparseApply" + name;
  for (const Input& input : optimizer.dense_inputs) {
    optimizer.sparse_inputs.push_back(input);
    if (input.role == Role::kGradient) {
      optimizer.sparse_inputs.back().name = "grad";
      optimizer.sparse_inputs.push_back({"indices", Role::kIndices});
    }
  }
  return optimizer;
}

std::vector<Optimizer> MakeTable() {
  namespace f = formulas;

  const Input var = Signed("var");
  const Input m = Signed("m");
  const Input v = Positive("v");
  const Input accum = Positive("accum");
  const Input mg = {"mg", Role::kVariable, -0.5, 0.5};
  const Input grad = {"grad", Role::kGradient, -1, 1};
  const Input delta = {"delta", Role::kGradient, -1, 1};

  // Unlike those used in training, these values let every term show in a bfloat16 result, and
  // keep apart the inputs that a kernel could confuse.
  const Input lr = Scalar("lr", 0.25, 0.5);
  const Input alpha = Scalar("alpha", 0.25, 0.5);
  const Input epsilon = Scalar("epsilon", 0.125, 0.25, {0});
  const Input momentum = Scalar("momentum", 0.5, 0.625, {0});
  const Input rho = Scalar("rho", 0.75, 0.875);
  const Input beta = Scalar("beta", 0.625, 0.75);
  const Input beta1 = Scalar("beta1", 0.625, 0.75, {0});
  const Input beta2 = Scalar("beta2", 0.8125, 0.875);
  const Input beta1_power = Scalar("beta1_power", 0.25, 0.375, {0});
  const Input beta2_power = Scalar("beta2_power", 0.5, 0.625, {0});
  const Input l1 = Scalar("l1", 0.125, 0.25, {0});
  const Input l2 = Scalar("l2", 0.5, 1, {0});
  const Input l2_shrinkage = Scalar("l2_shrinkage", 0.25, 0.5, {0});
  const Input lr_power = Scalar("lr_power", -0.875, -0.625, {-0.5, -0.25, -1, 0});
  const Input sign_decay = Scalar("sign_decay", 0.8125, 0.9375, {0});
  const Input global_step = {"global_step", Role::kInt64Scalar, 2, 4, {1, 1000}};

  const Flag use_nesterov = {"use_nesterov", false};
  const Flag update_slots = {"update_slots", true};
  const Flag multiply_linear_by_lr = {"multiply_linear_by_lr", false};

  return {
      Dense("GradientDescent", f::kGradientDescent, {var, alpha, delta}),
      Both("ProximalGradientDescent", f::kProximalGradientDescent, {var, alpha, l1, l2, delta}),
      Both("Momentum", f::kMomentum, {var, Signed("accum"), lr, grad, momentum}, {use_nesterov}),
      Both("KerasMomentum", f::kKerasMomentum, {var, Signed("accum"), lr, grad, momentum},
           {use_nesterov}),
      Dense("Adam", f::kAdam,
            {var, m, v, beta1_power, beta2_power, lr, beta1, beta2, epsilon, grad}, {use_nesterov}),
      Dense(
          "AdamWithAmsgrad", f::kAdamWithAmsgrad,
          {var, m, v, Positive("vhat"), beta1_power, beta2_power, lr, beta1, beta2, epsilon, grad}),
      Dense("AdamW", f::kAdamW,
            {var, m, v, beta1_power, beta2_power, lr, beta1, beta2, epsilon,
             Scalar("weight_decay", 0.375, 0.5, {0}), grad}),
      Dense("AdaMax", f::kAdaMax, {var, m, v, beta1_power, lr, beta1, beta2, epsilon, grad}),
      Both("Adadelta", f::kAdadelta,
           {var, accum, Positive("accum_update"), lr, rho, epsilon, grad}),
      Both("Adagrad", f::kAdagrad, {var, accum, lr, grad}, {update_slots}),
      Both("AdagradV2", f::kAdagrad, {var, accum, lr, epsilon, grad}, {update_slots}),
      Both("AdagradDA", f::kAdagradDA,
           {var, Signed("gradient_accumulator"), Positive("gradient_squared_accumulator"), grad, lr,
            l1, l2, global_step}),
      Both("ProximalAdagrad", f::kProximalAdagrad, {var, accum, lr, l1, l2, grad}),
      Both("RMSProp", f::kRMSProp,
           {var, Positive("ms"), Signed("mom"), lr, rho, momentum, epsilon, grad}),
      Both("CenteredRMSProp", f::kCenteredRMSProp,
           {var, mg, Positive("ms"), Signed("mom"), lr, rho, momentum, epsilon, grad}),
      Both("Ftrl", f::kFtrl, {var, accum, Signed("linear"), grad, lr, l1, l2, lr_power},
           {multiply_linear_by_lr}),
      Both("FtrlV2", f::kFtrl,
           {var, accum, Signed("linear"), grad, lr, l1, l2, l2_shrinkage, lr_power},
           {multiply_linear_by_lr}),
      Dense("AddSign", f::kAddSign, {var, m, lr, Scalar("alpha", 1, 1.5), sign_decay, beta, grad}),
      Dense("PowerSign", f::kPowerSign,
            {var, m, lr, Scalar("logbase", 1, 1.5), sign_decay, beta, grad}),
  };
}

}  // namespace

std::span<const Optimizer> Optimizers() {
  static const auto* const table = new std::vector<Optimizer>(MakeTable());
  return *table;
}

const Optimizer& FindOptimizer(std::string_view op) {
  for (const Optimizer& optimizer : Optimizers()) {
    if (op == optimizer.dense_op || (!op.empty() && op == optimizer.sparse_op)) return optimizer;
  }
  throw std::invalid_argument("no reference for " + std::string(op));
}

}  // namespace tenon::reference
