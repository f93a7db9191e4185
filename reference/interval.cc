#include "tenon/reference/interval.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <functional>
#include <limits>

namespace tenon::reference {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kMaxDouble = std::numeric_limits<double>::max();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

// A 16-bit device evaluates a transcendental function in float32, with this error for each unit.
constexpr double kFloatFunctionError = 0x1p-20;

// The values of an interval at which a function can have an extremum or become NaN.
class CriticalPoints {
 public:
  explicit CriticalPoints(const Interval& x) {
    if (x.has_nan()) Add(kNaN);
    if (!x.has_numbers()) return;
    Add(x.low());
    if (x.low() == x.high()) return;
    Add(x.high());
    if (x.low() < 0 && x.high() >= 0) Add(-0.0);
    if (x.low() <= 0 && x.high() > 0) Add(0.0);
    if (std::isinf(x.low())) Add(-kMaxDouble);
    if (std::isinf(x.high())) Add(kMaxDouble);
  }

  const double* begin() const { return points_.data(); }
  const double* end() const { return points_.data() + count_; }

 private:
  void Add(double point) { points_[count_++] = point; }

  std::array<double, 7> points_;
  size_t count_ = 0;
};

// The largest finite |function(value)| over the critical points of `x`.
template <class Function>
double FindMaxMagnitude(const Interval& x, const Function& function) {
  double magnitude = 0;
  for (const double point : CriticalPoints(x)) {
    const double value = std::abs(function(point));
    if (std::isfinite(value)) magnitude = std::max(magnitude, value);
  }
  return magnitude;
}

// An upper bound of `value` after rounding. Zero and infinity are exact, and the sign is kept.
double RoundUp(double value, double relative_error, const Precision& precision) {
  if (value == 0 || std::isinf(value)) return value;
  const double bound = value + relative_error * std::max(std::abs(value), precision.min_normal);
  if (bound > precision.max_finite) return kInfinity;
  return value < 0 && bound > -precision.min_normal ? -0.0 : bound;
}

}  // namespace

Interval::Interval(double value, const Precision* precision)
    : low_(kInfinity), high_(-kInfinity), precision_(precision) {
  Insert(value);
}

void Interval::Insert(double value) {
  if (std::isnan(value)) {
    has_nan_ = true;
    return;
  }
  low_ = std::min(low_, value);
  high_ = std::max(high_, value);
}

bool Interval::Contains(double value) const {
  return std::isnan(value) ? has_nan_ : low_ <= value && value <= high_;
}

std::string Interval::ToString() const {
  if (!has_numbers()) return "NaN";
  std::array<char, 80> text = {};
  const bool is_double = precision_ != nullptr && precision_->max_finite == kMaxDouble;
  const int digits = is_double ? 17 : 9;
  std::snprintf(text.data(), text.size(), "[%.*g, %.*g]%s", digits, low_, digits, high_,
                has_nan_ ? " or NaN" : "");
  return text.data();
}

Interval Interval::AllowFlushToZero(double min_normal) const {
  Interval result = *this;
  if (low_ > 0 && low_ < min_normal) result.low_ = 0;
  if (high_ < 0 && high_ > -min_normal) result.high_ = -0.0;
  return result;
}

Interval Interval::AddRoundingError(double extra_units) const {
  if (precision_ == nullptr || !has_numbers()) return *this;
  const double error = precision_->relative_error +
                       extra_units * std::min(precision_->relative_error, kFloatFunctionError);
  Interval result = *this;
  result.low_ = -RoundUp(-low_, error, *precision_);
  result.high_ = RoundUp(high_, error, *precision_);
  return result;
}

template <class Function>
Interval Interval::ComputeRange(const Interval& a, const Interval& b, const Function& function) {
  Interval range(kNaN, a.precision_ != nullptr ? a.precision_ : b.precision_);
  range.has_nan_ = false;
  const CriticalPoints b_points(b);
  for (const double x : CriticalPoints(a)) {
    for (const double y : b_points) {
      const double result = function(x, y);
      range.Insert(result);
      // A result that overflows float64 is still finite inside a fused multiply-add.
      if (std::isinf(result) && std::isnormal(x) && std::isnormal(y))
        range.Insert(std::copysign(kMaxDouble, result));
    }
  }
  return range;
}

Interval operator+(const Interval& a, const Interval& b) {
  return Interval::ComputeRange(a, b, std::plus()).AddRoundingError();
}

Interval operator-(const Interval& a, const Interval& b) { return a + -b; }

Interval operator*(const Interval& a, const Interval& b) {
  return Interval::ComputeRange(a, b, std::multiplies()).AddRoundingError();
}

// A device may multiply by the reciprocal of `b`, and flush that reciprocal to zero.
Interval operator/(const Interval& a, const Interval& b) {
  const Interval quotient = Interval::ComputeRange(a, b, std::divides()).AddRoundingError();
  if (quotient.precision_ == nullptr) return quotient;
  const bool may_flush = b.has_numbers() && Abs(b).high_ * quotient.precision_->min_normal > 1;
  return may_flush ? AllowEither(quotient, a * 0) : quotient;
}

Interval operator-(const Interval& x) {
  Interval result = x;
  result.low_ = -x.high_;
  result.high_ = -x.low_;
  return result;
}

Interval Abs(const Interval& x) {
  return Interval::ComputeRange(x, 0, [](double value, double) { return std::abs(value); });
}

Interval Sign(const Interval& x) {
  return x.MapBounds([](double value) { return value == 0 ? 0 : std::copysign(1.0, value); });
}

Interval Sqrt(const Interval& x) {
  return Interval::ComputeRange(x, 0, [](double value, double) { return std::sqrt(value); })
      .AddRoundingError();
}

// Vulkan lets the error of exp grow with the magnitude of its argument.
Interval Exp(const Interval& x) {
  return x.MapBounds([](double value) { return std::exp(value); })
      .AddRoundingError(FindMaxMagnitude(x, std::identity()));
}

Interval Expm1(const Interval& x) {
  return x.MapBounds([](double value) { return std::expm1(value); }).AddRoundingError();
}

Interval Log1p(const Interval& x) {
  return Interval::ComputeRange(x, 0, [](double value, double) { return std::log1p(value); })
      .AddRoundingError();
}

// Vulkan's pow is exp2(exponent * log2(base)), and its log2 may misread a subnormal `base`.
Interval Pow(const Interval& base, const Interval& exponent) {
  Interval widened = base;
  if (base.precision_ != nullptr && base.high_ > 0)
    widened.Insert(std::max(base.high_, base.precision_->min_normal));
  const double logarithm = FindMaxMagnitude(widened, [](double x) { return std::log2(x); });
  return Interval::ComputeRange(widened, exponent,
                                [](double x, double y) { return std::pow(x, y); })
      .AddRoundingError(FindMaxMagnitude(exponent, std::identity()) * (1 + logarithm));
}

Interval Max(const Interval& a, const Interval& b) {
  Interval result =
      Interval::ComputeRange(a, b, [](double x, double y) { return std::fmax(x, y); });
  result.has_nan_ = a.has_nan_ || b.has_nan_;
  return result;
}

Interval AllowEither(const Interval& a, const Interval& b) {
  Interval result = a;
  result.low_ = std::min(a.low_, b.low_);
  result.high_ = std::max(a.high_, b.high_);
  result.has_nan_ = a.has_nan_ || b.has_nan_;
  if (result.precision_ == nullptr) result.precision_ = b.precision_;
  return result;
}

Interval SelectIfGreater(const Interval& a, const Interval& b, const Interval& if_true,
                         const Interval& if_false) {
  const bool may_be_true = a.high_ > b.low_;
  const bool may_be_false = a.low_ <= b.high_ || a.has_nan_ || b.has_nan_;
  if (may_be_true && may_be_false) return AllowEither(if_true, if_false);
  return may_be_true ? if_true : if_false;
}

}  // namespace tenon::reference
