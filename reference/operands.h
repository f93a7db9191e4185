#pragma once

#include <string_view>

namespace tenon::reference {

// Every input and attribute of any optimizer, by TensorFlow's name. What an op lacks stays zero.
// `Real` is double or Interval.
template <class Real>
struct Operands {
  // The member with this name. A gradient named "delta" is `grad`.
  Real& Number(std::string_view name);
  bool& Flag(std::string_view name);

  // Variables, which a formula updates.
  Real var = 0;
  Real accum = 0;
  Real accum_update = 0;
  Real gradient_accumulator = 0;
  Real gradient_squared_accumulator = 0;
  Real linear = 0;
  Real m = 0;
  Real mg = 0;
  Real mom = 0;
  Real ms = 0;
  Real v = 0;
  Real vhat = 0;

  Real grad = 0;

  // Scalars.
  Real alpha = 0;
  Real beta = 0;
  Real beta1 = 0;
  Real beta1_power = 0;
  Real beta2 = 0;
  Real beta2_power = 0;
  Real epsilon = 0;
  Real global_step = 0;
  Real l1 = 0;
  Real l2 = 0;
  Real l2_shrinkage = 0;
  Real logbase = 0;
  Real lr = 0;
  Real lr_power = 0;
  Real momentum = 0;
  Real rho = 0;
  Real sign_decay = 0;
  Real weight_decay = 0;

  // Attributes.
  bool multiply_linear_by_lr = false;
  bool update_slots = false;
  bool use_nesterov = false;

  // Also admits the results of TensorFlow's kernels, where they cancel or drop a NaN.
  bool allows_tensorflow_results = false;
};

}  // namespace tenon::reference
