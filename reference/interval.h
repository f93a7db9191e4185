// Interval arithmetic that bounds what a floating-point device may compute from a formula.
//
// Each operation widens its result by one rounding error. The bounds are therefore tight where a
// formula is well-conditioned, whatever the magnitude of its values, and wide only where it
// cancels.
#pragma once

#include <string>

namespace tenon::reference {

// The accuracy and range of the arithmetic that an Interval models.
struct Precision {
  double relative_error;  // Of one operation.
  double min_normal;      // A smaller magnitude may be flushed to zero.
  double max_finite;      // A larger magnitude may overflow to infinity.
};

// The numbers in [low, high], which may be infinite or empty, and optionally NaN.
class Interval {
 public:
  // Exactly `value`. An operation takes its precision from whichever operand has one, and is exact
  // if neither does. `precision` must outlive every result.
  Interval(double value = 0, const Precision* precision = nullptr);

  double low() const { return low_; }
  double high() const { return high_; }
  bool has_numbers() const { return low_ <= high_; }
  bool has_nan() const { return has_nan_; }
  bool Contains(double value) const;

  // As in "[0.5, 0.75] or NaN".
  std::string ToString() const;

  // Adds zero if the interval has a magnitude below `min_normal`.
  Interval AllowFlushToZero(double min_normal) const;

  // Applies a nondecreasing `function`, such as a rounding, to both bounds.
  template <class Function>
  Interval MapBounds(const Function& function) const {
    Interval result = *this;
    if (has_numbers()) {
      result.low_ = function(low_);
      result.high_ = function(high_);
    }
    return result;
  }

  friend Interval operator+(const Interval& a, const Interval& b);
  friend Interval operator-(const Interval& a, const Interval& b);
  friend Interval operator*(const Interval& a, const Interval& b);
  friend Interval operator/(const Interval& a, const Interval& b);
  friend Interval operator-(const Interval& x);
  Interval& operator+=(const Interval& other) { return *this = *this + other; }
  Interval& operator-=(const Interval& other) { return *this = *this - other; }

  friend Interval Abs(const Interval& x);
  friend Interval Sign(const Interval& x);  // NaN for NaN.
  friend Interval Sqrt(const Interval& x);
  friend Interval Exp(const Interval& x);
  friend Interval Expm1(const Interval& x);
  friend Interval Log1p(const Interval& x);
  friend Interval Pow(const Interval& base, const Interval& exponent);
  // If one operand is NaN, the result is either operand.
  friend Interval Max(const Interval& a, const Interval& b);
  // The smallest interval that contains both operands.
  friend Interval AllowEither(const Interval& a, const Interval& b);
  // `a > b ? if_true : if_false`, or both branches if rounding can decide the comparison.
  friend Interval SelectIfGreater(const Interval& a, const Interval& b, const Interval& if_true,
                                  const Interval& if_false);

 private:
  // The exact range of a `function` that is monotonic in each operand on each side of zero.
  template <class Function>
  static Interval ComputeRange(const Interval& a, const Interval& b, const Function& function);

  void Insert(double value);
  // Widens by one operation's error. A transcendental function has `extra_units` more.
  Interval AddRoundingError(double extra_units = 0) const;

  double low_;
  double high_;
  bool has_nan_ = false;
  const Precision* precision_;
};

}  // namespace tenon::reference
