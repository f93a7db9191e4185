// Arithmetic, comparisons, reductions and casts. Integers wrap, by the flag in BUILD.
#include <algorithm>
#include <cmath>
#include <limits>

#include "tenon/session/ops/elements.h"
#include "tenon/session/ops/formula.h"
#include "tenon/session/ops/host_op.h"
#include "tenon/session/ops/strided.h"

namespace tenon::session {
namespace {

using Result = absl::StatusOr<AnyTensor>;

template <class W>
concept Real = !Complex<W>;
template <class W>
concept Inexact = !Integral<W>;

constexpr DTypeSet kInexactDTypes = kFloatingDTypes | kComplexDTypes;
constexpr DTypeSet kBools = {DType::kBool};

// Dividing by -1 is spelled out, since the least integer's quotient would trap.

constexpr auto kQuotient = []<class W>(W a, W b) {
  if constexpr (std::signed_integral<W>) return b == -1 ? -a : a / b;
  return a / b;
};

constexpr auto kRemainder = []<Real W>(W a, W b) -> W {
  if constexpr (Floating<W>) {
    return std::fmod(a, b);
  } else {
    return std::cmp_equal(b, -1) ? 0 : a % b;
  }
};

// Whether rounding the quotient down, and not towards zero, makes a difference.
template <class W>
bool FallsShort(W a, W b) {
  const W remainder = kRemainder(a, b);
  return remainder != 0 && (remainder > 0) != (b > 0);
}

constexpr auto kFloorQuotient = []<Real W>(W a, W b) -> W {
  if constexpr (Floating<W>) {
    return std::floor(a / b);
  } else {
    return kQuotient(a, b) - (FallsShort(a, b) ? 1 : 0);
  }
};

constexpr auto kFloorRemainder = []<Real W>(W a, W b) {
  return FallsShort(a, b) ? kRemainder(a, b) + b : kRemainder(a, b);
};

constexpr auto kPower = []<class W>(W base, W exponent) -> W {
  if constexpr (Integral<W>) {
    W power = 1;
    for (; exponent > 0; exponent /= 2, base *= base) power *= exponent % 2 == 1 ? base : 1;
    return power;
  } else {
    return std::pow(base, exponent);
  }
};

// A NaN on either side wins.
constexpr auto kLarger = []<Real W>(W a, W b) { return a < b || std::isnan(b) ? b : a; };
constexpr auto kSmaller = []<Real W>(W a, W b) { return b < a || std::isnan(b) ? b : a; };

constexpr auto kSign = []<Real W>(W a) -> W {
  return a == 0 || std::isnan(a) ? a : a > 0 ? 1 : -1;
};

constexpr auto kMagnitude = []<Real W>(W a) -> W {
  if constexpr (Floating<W>) return std::fabs(a);
  return a > 0 ? a : -a;
};

constexpr auto kRounded = []<Real W>(W a) -> W {
  if constexpr (Floating<W>) return std::nearbyint(a);
  return a;
};

HostOpEntry Unary(std::string_view name, const Formula& formula) {
  return {name, 1, Plain([=](Inputs in) { return formula.Apply(in[0], in[0]); })};
}

HostOpEntry Binary(std::string_view name, const Formula& formula) {
  return {name, 2, Plain([=](Inputs in) { return formula.Apply(in[0], in[1]); })};
}

HostOp AddAll(const Formula& add) {
  return [=](Inputs in) -> Result {
    AnyTensor sum = in[0];
    for (const AnyTensor& term : in.subspan(1)) {
      if (term.shape() != sum.shape())
        return InvalidArgument("its inputs ", sum.Describe(), " and ", term.Describe(), " differ");
      TN_ASSIGN_OR_RETURN(sum, add.Apply(sum, term));
    }
    return sum;
  };
}

HostOpEntry Reduction(std::string_view name, const Formula& formula, double identity,
                      Formula::Takes takes = Formula::Takes::kTotal) {
  const auto make = [=](Setup& setup) -> HostOp {
    return [=, keeps_axes = setup.Attribute("keep_dims", false)](Inputs in) -> Result {
      const Shape& whole = in[0].shape();
      TN_ASSIGN_OR_RETURN(const Shape axes, IntegersIn(in[1]));
      std::vector<bool> is_reduced(whole.size());
      for (const int64_t given : axes) {
        TN_ASSIGN_OR_RETURN(const size_t axis, ToAxis(given, whole.size()));
        is_reduced[axis] = true;
      }
      Shape order;
      Shape shape;
      for (int64_t axis = 0; axis < std::ssize(whole); ++axis) {
        order.push_back(axis);
        if (keeps_axes || !is_reduced[axis]) shape.push_back(is_reduced[axis] ? 1 : whole[axis]);
      }
      std::ranges::stable_partition(order, [&](int64_t axis) { return !is_reduced[axis]; });
      TN_ASSIGN_OR_RETURN(const AnyTensor rows, Transposed(in[0], order));
      return formula.Fold(rows, shape, identity, takes);
    };
  };
  return {name, 2, make};
}

HostOp Cast(Setup& setup) {
  if (setup.Attribute("Truncate", false))
    setup.status.Update(absl::UnimplementedError("Tenon lacks this op with Truncate"));
  return [dtype = setup.DTypeAttribute("DstT")](Inputs in) -> Result {
    if (in[0].dtype() == dtype) return in[0];
    TN_ASSIGN_OR_RETURN(AnyTensor result, NewTensor(dtype, in[0].shape()));
    VisitWide(in[0].dtype(), [&]<class W>(std::type_identity<W>) {
      ForEachChunk(result.size(), Effort::kLight, [&](int64_t start, int64_t count) {
        W values[kChunk];
        Load(in[0], start, count, values);
        Store(values, count, result, start);
      });
    });
    return result;
  };
}

template <class W>
Result RangeOf(Inputs in) {
  W bounds[3];
  for (size_t i = 0; i < 3; ++i) Load(in[i], 0, 1, &bounds[i]);
  const auto [first, limit, step] = bounds;
  // Integers are counted in a type that holds the difference of any two.
  using Exact = std::conditional_t<Floating<W>, W, long double>;
  const Exact steps = std::ceil((static_cast<Exact>(limit) - first) / step);
  if (step == 0 || (step > 0 ? first > limit : first < limit) || !(steps < 0x1p62))
    return InvalidArgument("there is no range from ", first, " to ", limit, " by ", step);
  TN_ASSIGN_OR_RETURN(AnyTensor range, NewTensor(in[0].dtype(), {static_cast<int64_t>(steps)}));
  for (int64_t i = 0; i < range.size(); ++i) {
    const W value = first + static_cast<W>(i) * step;
    Store(&value, 1, range, i);
  }
  return range;
}

Result Range(Inputs in) {
  for (const AnyTensor& bound : in) {
    TN_RETURN_IF_ERROR(CheckSameDType(in[0], bound));
    if (bound.size() != 1 || !kRealDTypes.contains(bound.dtype()))
      return InvalidArgument("expected one real number, got ", bound.Describe());
  }
  if (kIntegralDTypes.contains(in[0].dtype())) return RangeOf<int64_t>(in);
  return in[0].dtype() == DType::kDouble ? RangeOf<double>(in) : RangeOf<float>(in);
}

}  // namespace

std::vector<HostOpEntry> MathOps() {
  using enum Formula::Gives;
  using enum Formula::Refuses;
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Formula add = {kNumericDTypes, [](auto a, auto b) { return a + b; }};
  const Formula multiply = {kNumericDTypes, [](auto a, auto b) { return a * b; }};
  const Formula divide = {kNumericDTypes, kQuotient, kSameDType, kZero};
  const Formula remainder = {kRealDTypes, kRemainder, kSameDType, kZero};
  const Formula larger = {kRealDTypes, kLarger};
  const Formula smaller = {kRealDTypes, kSmaller};
  const Formula both = {kBools, kSmaller};
  const Formula either = {kBools, kLarger};
  return {
      Binary("Add", add),
      Binary("AddV2", add),
      {"AddN", {1, kAnyNumber}, Plain(AddAll(add))},
      Binary("Sub", {kNumericDTypes, [](auto a, auto b) { return a - b; }}),
      Binary("Mul", multiply),
      Binary("Div", divide),
      Binary("RealDiv", divide),
      Binary("DivNoNan",
             {kInexactDTypes, []<Inexact W>(W a, W b) { return b == W() ? W() : a / b; }}),
      Binary("FloorDiv", {kRealDTypes, kFloorQuotient, kSameDType, kZero}),
      Binary("FloorMod", {kRealDTypes, kFloorRemainder, kSameDType, kZero}),
      Binary("TruncateDiv", {kIntegralDTypes, kQuotient, kSameDType, kZero}),
      Binary("TruncateMod", remainder),
      Binary("Mod", remainder),
      Binary("Pow", {kNumericDTypes, kPower, kSameDType, kNegative}),
      Binary("Maximum", larger),
      Binary("Minimum", smaller),
      Binary("SquaredDifference",
             {kRealDTypes, [](Real auto a, auto b) { return (a - b) * (a - b); }}),

      Binary("Equal", {kAllDTypes, [](auto a, auto b) { return a == b; }, kBool}),
      Binary("NotEqual", {kAllDTypes, [](auto a, auto b) { return a != b; }, kBool}),
      Binary("Less", {kRealDTypes, [](Real auto a, auto b) { return a < b; }, kBool}),
      Binary("LessEqual", {kRealDTypes, [](Real auto a, auto b) { return a <= b; }, kBool}),
      Binary("Greater", {kRealDTypes, [](Real auto a, auto b) { return a > b; }, kBool}),
      Binary("GreaterEqual", {kRealDTypes, [](Real auto a, auto b) { return a >= b; }, kBool}),
      Binary("LogicalAnd", both),
      Binary("LogicalOr", either),
      Unary("LogicalNot", {kBools, [](Integral auto a) { return a == 0; }}),
      Unary("IsFinite", {kFloatingDTypes, [](Floating auto a) { return std::isfinite(a); }, kBool}),
      Unary("IsNan", {kFloatingDTypes, [](Floating auto a) { return std::isnan(a); }, kBool}),

      Unary("Neg", {kNumericDTypes, [](auto a) { return -a; }}),
      Unary("Abs", {kRealDTypes, kMagnitude}),
      Unary("Sign", {kRealDTypes, kSign}),
      Unary("Square", {kNumericDTypes, [](auto a) { return a * a; }}),
      Unary("Round", {kRealDTypes, kRounded}),
      Unary("Floor", {kFloatingDTypes, [](Floating auto a) { return std::floor(a); }}),
      Unary("Ceil", {kFloatingDTypes, [](Floating auto a) { return std::ceil(a); }}),
      Unary("Reciprocal", {kInexactDTypes, []<Inexact W>(W a) { return W(1) / a; }}),
      Unary("Sqrt", {kInexactDTypes, [](Inexact auto a) { return std::sqrt(a); }}),
      Unary("Rsqrt", {kInexactDTypes, []<Inexact W>(W a) { return W(1) / std::sqrt(a); }}),
      Unary("Exp", {kInexactDTypes, [](Inexact auto a) { return std::exp(a); }}),
      Unary("Log", {kInexactDTypes, [](Inexact auto a) { return std::log(a); }}),
      Unary("Sin", {kInexactDTypes, [](Inexact auto a) { return std::sin(a); }}),
      Unary("Cos", {kInexactDTypes, [](Inexact auto a) { return std::cos(a); }}),
      Unary("Tanh", {kInexactDTypes, [](Inexact auto a) { return std::tanh(a); }}),

      Reduction("Sum", add, 0),
      Reduction("Mean", add, 0, Formula::Takes::kMean),
      Reduction("Prod", multiply, 1),
      Reduction("Max", larger, -kInfinity),
      Reduction("Min", smaller, kInfinity),
      Reduction("All", both, 1),
      Reduction("Any", either, 0),

      {"Cast", 1, Cast},
      {"Range", 3, Plain(Range)},
  };
}

}  // namespace tenon::session
