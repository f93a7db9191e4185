// Mistakes in rounding and overflow, each in AssignAddVariableOp for one dtype.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "tenon/testing/faulty/kernels.h"
#include "tenon/variable_ops/assign.h"

namespace faulty {
namespace {

template <class E>
float Sum(E a, E b) {
  return static_cast<float>(a) + static_cast<float>(b);
}

// Keeps the upper half of the float, without rounding.
BFloat16 AddTruncating(BFloat16 a, BFloat16 b) {
  return std::bit_cast<BFloat16>(static_cast<uint16_t>(std::bit_cast<uint32_t>(Sum(a, b)) >> 16));
}

// Adds in a matrix unit's format of 11 significant bits, and rounds that again.
BFloat16 AddRoundingTwice(BFloat16 a, BFloat16 b) {
  const auto word = std::bit_cast<uint32_t>(Sum(a, b));
  return BFloat16(std::bit_cast<float>((word + 0xFFF + ((word >> 13) & 1)) & ~0x1FFFU));
}

// Converts with the saturating instruction, so no finite sum becomes infinite.
Half AddClamping(Half a, Half b) {
  const float sum = Sum(a, b);
  return Half(std::isfinite(sum) ? std::clamp(sum, -65504.0F, 65504.0F) : sum);
}

// Uses the saturating add that was meant for quantized values.
int8_t AddSaturating(int8_t a, int8_t b) {
  return static_cast<int8_t>(std::clamp(a + b, -128, 127));
}

// Stands in for the float64 unit that the device lacks.
double AddAsFloat(double a, double b) { return Sum(a, b); }

template <class E, E (*kAdd)(E, E)>
struct AddKernel {
  static void Loop(const Scalars& /*scalars*/, const Segment& segment) {
    for (int64_t i = 0; i < segment.count; ++i) {
      static_cast<E*>(segment.slots[0])[i] =
          kAdd(static_cast<const E*>(segment.source)[i], static_cast<const E*>(segment.operand)[i]);
    }
  }

  static Result<AddKernel> Create(const Attributes& /*attributes*/) {
    BoundRule<Backend> bound = BindArithmetic<Backend>(Arithmetic::kAdd, kDTypeOf<E>);
    bound.routine.loop.run = Loop;
    return AddKernel{{bound}};
  }

  Status Run(const Context& ctx) const { return kernel.Run(ctx); }

  AssignUpdateKernel<Backend> kernel;
};

template <class E, E (*kAdd)(E, E)>
Status OverrideAdd() {
  return Override<AddKernel<E, kAdd>>("AssignAddVariableOp", {kDTypeOf<E>});
}

}  // namespace

Status RegisterArithmeticFault() {
  if (Is("bfloat16-truncates")) return OverrideAdd<BFloat16, AddTruncating>();
  if (Is("double-rounding")) return OverrideAdd<BFloat16, AddRoundingTwice>();
  if (Is("half-clamps")) return OverrideAdd<Half, AddClamping>();
  if (Is("int8-saturates")) return OverrideAdd<int8_t, AddSaturating>();
  if (Is("double-as-float")) return OverrideAdd<double, AddAsFloat>();
  return {};
}

}  // namespace faulty
