#include "tenon/reference/elementwise.h"

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "tenon/reference/element.h"

namespace tenon::reference {
namespace {

template <typename T>
Complex<T> operator+(Complex<T> a, Complex<T> b) {
  return {a.real + b.real, a.imag + b.imag};
}

template <typename T>
Complex<T> operator-(Complex<T> a, Complex<T> b) {
  return {a.real - b.real, a.imag - b.imag};
}

template <typename T>
Complex<T> operator*(Complex<T> a, Complex<T> b) {
  return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
}

template <typename T>
Complex<T> operator/(Complex<T> a, Complex<T> b) {
  const T norm = b.real * b.real + b.imag * b.imag;
  return {(a.real * b.real + a.imag * b.imag) / norm, (a.imag * b.real - a.real * b.imag) / norm};
}

// Runs an arithmetic operator in the type that the contract prescribes for T.
template <typename T, typename Operator>
T Compute(T a, T b, Operator op) {
  if constexpr (IsNarrow<T>) {
    return T::Round(op(static_cast<float>(a.Value()), static_cast<float>(b.Value())));
  } else if constexpr (std::integral<T>) {
    return static_cast<T>(op(static_cast<uint64_t>(a), static_cast<uint64_t>(b)));
  } else {
    return op(a, b);
  }
}

template <typename T>
T Divide(T a, T b) {
  if constexpr (std::integral<T>) {
    if (b == 0) throw std::invalid_argument("integer division by zero");
    if constexpr (std::is_signed_v<T>) {
      if (b == -1) return Compute(T{0}, a, std::minus());  // The lowest value would trap.
    }
    return static_cast<T>(a / b);
  } else {
    return Compute(a, b, [](auto x, auto y) { return x / y; });
  }
}

template <typename T>
bool Less(T a, T b) {
  if constexpr (IsNarrow<T>) {
    return a.Value() < b.Value();
  } else {
    return a < b;
  }
}

// Returns false if T lacks the operation.
template <typename T>
bool CombineAll(Combine combine, std::span<std::byte> a, std::span<const std::byte> b) {
  const auto each = [=](auto function) {
    for (size_t i = 0; i < a.size() / sizeof(T); ++i) {
      Store<T>(a, i, function(Load<T>(a, i), Load<T>(b, i)));
    }
    return true;
  };
  if constexpr (!std::same_as<T, Bool>) {
    const auto arithmetic = [=](auto op) {
      return each([=](T x, T y) { return Compute(x, y, op); });
    };
    if (combine == Combine::kAdd) return arithmetic([](auto x, auto y) { return x + y; });
    if (combine == Combine::kSub) return arithmetic([](auto x, auto y) { return x - y; });
    if (combine == Combine::kMul) return arithmetic([](auto x, auto y) { return x * y; });
    if (combine == Combine::kDiv) return each([](T x, T y) { return Divide(x, y); });
  }
  if constexpr (IsFloating<T> || std::integral<T>) {
    if (combine == Combine::kMin) return each([](T x, T y) { return Less(y, x) ? y : x; });
    if (combine == Combine::kMax) return each([](T x, T y) { return Less(x, y) ? y : x; });
  }
  return false;
}

}  // namespace

Array Apply(Combine combine, const Array& a, const Array& b) {
  if (a.type() != b.type() || a.shape() != b.shape()) {
    throw std::invalid_argument("cannot combine " + a.Describe() + " with " + b.Describe());
  }
  Array result = a;
  ApplyInPlace(combine, a.type(), result.bytes(), b.bytes());
  return result;
}

void ApplyInPlace(Combine combine, Type type, std::span<std::byte> a,
                  std::span<const std::byte> b) {
  if (a.size() != b.size()) throw std::invalid_argument("cannot combine runs of unequal length");
  if (combine == Combine::kUpdate) {
    std::ranges::copy(b, a.begin());
  } else if (!Dispatch(type, [&]<typename T>() { return CombineAll<T>(combine, a, b); })) {
    throw std::invalid_argument(std::string(Name(type)) + " lacks this operation");
  }
}

}  // namespace tenon::reference
