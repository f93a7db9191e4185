// The rule set behind the ResourceApply* and ResourceSparseApply* ops.
#pragma once

#include "tenon/kernel_api/status.h"
#include "tenon/variable_ops/rules/rule.h"

namespace tenon::plugin {

// The limits on hyperparameters are TensorFlow's. A NaN is outside all of them.

inline Status Require(bool holds, const char* name, double value, const char* wanted) {
  return holds ? Status() : InvalidArgument(name, " is ", value, ", it must be ", wanted);
}

inline Status CheckRegularization(double l1, double l2) {
  TN_RETURN_IF_ERROR(Require(l1 >= 0, "l1", l1, "at least 0"));
  return Require(l2 >= 0, "l2", l2, "at least 0");
}

inline Status CheckProximalAdagrad(const Scalars& scalars) {
  TN_RETURN_IF_ERROR(Require(scalars[0] > 0, "lr", scalars[0], "positive"));
  return CheckRegularization(scalars[1], scalars[2]);
}

inline Status CheckFtrlV2(const Scalars& scalars) {
  const auto [lr, l1, l2, l2_shrinkage, lr_power, multiply_linear_by_lr, unused, also_unused] =
      scalars;
  TN_RETURN_IF_ERROR(
      Require(lr > 0 || (lr == 0 && multiply_linear_by_lr != 0), "lr", lr, "positive"));
  TN_RETURN_IF_ERROR(CheckRegularization(l1, l2));
  TN_RETURN_IF_ERROR(Require(l2_shrinkage >= 0, "l2_shrinkage", l2_shrinkage, "at least 0"));
  return Require(lr_power <= 0, "lr_power", lr_power, "at most 0");
}

inline Status CheckFtrl(const Scalars& scalars) {
  return CheckFtrlV2({scalars[0], scalars[1], scalars[2], 0, scalars[3], scalars[4]});
}

#define TN_RULE_SET Optimizers
#define TN_FORMULAS "tenon/variable_ops/rules/optimizers.inc"
#define TN_TABLE "tenon/variable_ops/rules/optimizers_table.inc"
#include "tenon/variable_ops/rules/define_rule_set.inc"

}  // namespace tenon::plugin
