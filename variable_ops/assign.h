// AssignVariableOp, AssignAddVariableOp, AssignSubVariableOp and ReadVariableOp.
#pragma once

#include "tenon/kernel_api/context.h"
#include "tenon/kernel_api/variables.h"
#include "tenon/variable_ops/backend.h"
#include "tenon/variable_ops/bound_rule.h"
#include "tenon/variable_ops/copy.h"

namespace tenon::plugin {

// Serves the list form too.
struct AssignKernel {
  static Result<AssignKernel> Create(const Attributes& attributes) {
    TN_ASSIGN_OR_RETURN(const DType dtype, attributes.Type("dtype"));
    TN_ASSIGN_OR_RETURN(const bool validate_shape, attributes.Bool("validate_shape"));
    return AssignKernel{dtype, validate_shape ? ShapeChange::kRefused : ShapeChange::kAllowed};
  }

  Status Run(const Context& ctx) const {
    return AssignVariables(ctx, ctx.input_count() / 2, dtype, shape_change, CopyOn(ctx));
  }

  DType dtype;
  ShapeChange shape_change;
};

template <Backend B>
struct AssignUpdateKernel {
  template <int kRule>
  static Result<AssignUpdateKernel> Create(const Attributes& attributes) {
    TN_ASSIGN_OR_RETURN(const DType dtype, attributes.Type("dtype"));
    return AssignUpdateKernel{BindArithmetic<B>(kRule, dtype)};
  }

  Status Run(const Context& ctx) const {
    const auto update = [&](const Tensor& current, const Tensor& value,
                            const MutableTensor& result) {
      const int64_t count = value.size() * rule.width;
      if (count == 0) return Status();
      const Segment segment = {{result.mutable_data()}, current.data(), value.data(), count};
      return ctx.device<B>().Map(rule.routine, kNoScalars, {&segment, 1});
    };
    return UpdateVariable(ctx, rule.dtype, CopyOn(ctx), update);
  }

  BoundRule<B> rule;
};

struct ReadKernel {
  static Result<ReadKernel> Create(const Attributes& /*attributes*/) { return ReadKernel(); }

  Status Run(const Context& ctx) const { return ReadVariable(ctx, CopyOn(ctx)); }
};

// Stands in the way of TensorFlow's fallback kernels, which run CPU code on device addresses.
struct RefusingKernel {
  static Result<RefusingKernel> Create(const Attributes& attributes) {
    TN_ASSIGN_OR_RETURN(const DType dtype, attributes.Type("dtype"));
    return Error(TF_UNIMPLEMENTED, "this device has no such kernel for ", dtype,
                 "; place the variable on the CPU");
  }

  Status Run(const Context& /*ctx*/) const { return Status(TF_UNIMPLEMENTED); }
};

}  // namespace tenon::plugin
