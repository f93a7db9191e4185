// The rule set behind the assign-update and scatter ops.
#pragma once

#include "tenon/kernel_api/dtype.h"
#include "tenon/variable_ops/rules/rule.h"

namespace tenon::plugin {

#define TN_RULE_SET Arithmetic
#define TN_FORMULAS "tenon/variable_ops/rules/arithmetic.inc"
#define TN_TABLE "tenon/variable_ops/rules/arithmetic_table.inc"
#include "tenon/variable_ops/rules/define_rule_set.inc"

// An element, seen as `width` elements of `dtype`.
struct Lowered {
  DType dtype;
  int width;
};

// Picks the dtype that runs `rule` for elements of `dtype`. Unsigned words copy every bit and wrap
// as signed integers should, and complex numbers add part by part.
constexpr Lowered LowerArithmetic(int rule, DType dtype) {
  if (Arithmetic::kRules[rule].spec.dtypes.contains(dtype)) return {dtype, 1};
  if (rule != Arithmetic::kUpdate && kComplexDTypes.contains(dtype)) {
    return {dtype == DType::kComplex64 ? DType::kFloat : DType::kDouble, 2};
  }
  switch (SizeOf(dtype)) {
    case 1:
      return {DType::kUInt8, 1};
    case 2:
      return {DType::kUInt16, 1};
    case 4:
      return {DType::kUInt32, 1};
    default:
      return {DType::kUInt64, static_cast<int>(SizeOf(dtype) / 8)};
  }
}

}  // namespace tenon::plugin
