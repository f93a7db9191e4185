// A rule tied to a backend, a dtype and an op's attributes: all that a kernel knows in advance.
#pragma once

#include <string>
#include <string_view>

#include "tenon/kernel_api/context.h"
#include "tenon/variable_ops/backend.h"
#include "tenon/variable_ops/rules/arithmetic.h"
#include "tenon/variable_ops/rules/scalar_math.h"

namespace tenon::plugin {

inline constexpr Scalars kNoScalars = {};

template <Backend B>
struct BoundRule {
  const Rule* rule;
  typename B::Routine routine;
  DType dtype;
  int width = 1;  // The routine's elements in one of `dtype`.
  bool flag = false;
};

template <Backend B>
BoundRule<B> BindArithmetic(int rule, DType dtype) {
  const Lowered lowered = LowerArithmetic(rule, dtype);
  return {&Arithmetic::kRules[rule], B::template Find<Arithmetic>(rule, lowered.dtype), dtype,
          lowered.width};
}

template <Backend B, class Rules>
Result<BoundRule<B>> BindOptimizer(int index, const Attributes& attributes) {
  const Rule& rule = Rules::kRules[index];
  TN_ASSIGN_OR_RETURN(const DType dtype, attributes.Type("T"));
  BoundRule<B> bound = {&rule, B::template Find<Rules>(index, dtype), dtype};
  if (!rule.spec.flag.empty()) {
    TN_ASSIGN_OR_RETURN(bound.flag, attributes.Bool(std::string(rule.spec.flag).c_str()));
  }
  return bound;
}

// The value of a scalar in host memory.
inline Result<double> ScalarOf(const Tensor& tensor, std::string_view name) {
  if (tensor.rank() != 0)
    return InvalidArgument(name, " is ", tensor.Describe(), ", it must be a scalar");
  return VisitDType(tensor.dtype(), [&]<class E>(std::type_identity<E>) {
    if constexpr (Complex<E>) {
      return 0.0;
    } else {
      return static_cast<double>(
          static_cast<ComputeType<E>>(*static_cast<const E*>(tensor.data())));
    }
  });
}

// Reads and checks a rule's scalars. Those before the operand start at input `first`, and the
// operand takes `operand_inputs` inputs.
inline Result<Scalars> ReadScalars(const Context& ctx, const Rule& rule, bool flag, int first,
                                   int operand_inputs) {
  Scalars scalars = {};
  int count = 0;
  int input = first;
  for (int place = rule.slots; place < rule.input_count(); ++place) {
    if (place == rule.operand_input()) {
      input += operand_inputs;
      continue;
    }
    TN_ASSIGN_OR_RETURN(const Tensor tensor, ctx.Input(input++));
    TN_ASSIGN_OR_RETURN(scalars[count++], ScalarOf(tensor, rule.spec.inputs[place]));
  }
  if (!rule.spec.flag.empty()) scalars[count] = flag ? 1 : 0;
  if (rule.spec.check != nullptr) TN_RETURN_IF_ERROR(rule.spec.check(scalars));
  return scalars;
}

}  // namespace tenon::plugin
