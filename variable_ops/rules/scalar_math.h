// Runs formulas one element at a time, with the standard library alone.
#pragma once

#include <array>
#include <cmath>
#include <concepts>
#include <type_traits>
#include <utility>

#include "tenon/kernel_api/dtype.h"
#include "tenon/variable_ops/rules/rule.h"

namespace tenon::plugin {

// The type that elements of type E are computed in.
template <Element E>
using ComputeType = std::conditional_t<Floating<E> && sizeof(E) == 2, float, E>;

template <Element E>
struct ScalarMath {
  using T = ComputeType<E>;
  using S = T;

  static T Splat(S x) { return x; }
  static T Sqrt(T x) { return std::sqrt(x); }
  static T Pow(T x, S power) { return std::pow(x, power); }
  static T Exp(T x) { return std::exp(x); }
  static T Abs(T x) { return std::abs(x); }
  static T Sign(T x) { return x > 0 ? T(1) : x < 0 ? T(-1) : x; }
  static bool Greater(T a, T b) { return a > b; }
  static T Select(bool condition, T if_true, T if_false) { return condition ? if_true : if_false; }

  // Integers wrap. Complex numbers follow the textbook, with no rescue of infinities.
  static T Product(T a, T b) {
    if constexpr (Complex<T>) {
      return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
    } else if constexpr (Integral<T>) {
      using Word = std::make_unsigned_t<decltype(a * b)>;
      return static_cast<T>(static_cast<Word>(a) * static_cast<Word>(b));
    } else {
      return a * b;
    }
  }

  // Integers round towards zero, and wrap. An integer `b` is never zero.
  static T Quotient(T a, T b) {
    if constexpr (Complex<T>) {
      // Scaling by the larger part keeps the squares below from overflowing or vanishing.
      const auto scale = std::max(std::abs(b.real()), std::abs(b.imag()));
      const T unit(b.real() / scale, -b.imag() / scale);
      const T product = Product(a, unit);
      const auto divisor = b.real() * unit.real() - b.imag() * unit.imag();
      return {product.real() / divisor, product.imag() / divisor};
    } else if constexpr (std::signed_integral<T>) {
      return b == -1 ? Product(a, b) : static_cast<T>(a / b);
    } else {
      return a / b;
    }
  }
};

// A rule's scalars in the type that formulas take.
template <class S>
std::array<S, kMaxScalars> ScalarsAs(const Scalars& scalars) {
  std::array<S, kMaxScalars> converted = {};
  if constexpr (std::floating_point<S>) {
    for (int i = 0; i < kMaxScalars; ++i) converted[i] = static_cast<S>(scalars[i]);
  }
  return converted;
}

// Returns make.template operator()<kRule, E>() for a rule and one of its dtypes, or else a
// `Routine{}`.
template <class Rules, class Routine, class Make>
Routine Instantiate(int rule, DType dtype, Make make) {
  Routine routine = {};
  const auto try_rule = [&]<int kRule>() {
    if (rule != kRule) return;
    routine = VisitDType(dtype, [&]<class E>(std::type_identity<E>) -> Routine {
      if constexpr (Rules::kRules[kRule].spec.dtypes.contains(kDTypeOf<E>)) {
        return make.template operator()<kRule, E>();
      } else {
        return {};
      }
    });
  };
  [&]<int... kRule>(std::integer_sequence<int, kRule...>) {
    (try_rule.template operator()<kRule>(), ...);
  }(std::make_integer_sequence<int, Rules::kCount>());
  return routine;
}

}  // namespace tenon::plugin
