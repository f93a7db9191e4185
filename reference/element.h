// The C++ type behind each Type, for loops that choose their type once.
#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <stdexcept>
#include <string>

#include "tenon/reference/narrow_float.h"
#include "tenon/reference/type.h"

namespace tenon::reference {

// Unlike bool, it can hold whatever byte a faulty plugin wrote.
enum class Bool : uint8_t { kFalse, kTrue };

template <typename T>
struct Complex {
  using Part = T;
  T real;
  T imag;
};

template <typename T>
concept IsNarrow = std::same_as<T, Half> || std::same_as<T, Bfloat16>;

template <typename T>
concept IsFloating = IsNarrow<T> || std::floating_point<T>;

template <typename T>
concept IsComplex = std::same_as<T, Complex<float>> || std::same_as<T, Complex<double>>;

// Returns `function.operator()<T>()`, where T is the C++ type of one element.
template <typename Function>
auto Dispatch(Type type, const Function& function) {
  switch (type) {
    case Type::kHalf:
      return function.template operator()<Half>();
    case Type::kBfloat16:
      return function.template operator()<Bfloat16>();
    case Type::kFloat:
      return function.template operator()<float>();
    case Type::kDouble:
      return function.template operator()<double>();
    case Type::kInt8:
      return function.template operator()<int8_t>();
    case Type::kInt16:
      return function.template operator()<int16_t>();
    case Type::kInt32:
      return function.template operator()<int32_t>();
    case Type::kInt64:
      return function.template operator()<int64_t>();
    case Type::kUint8:
      return function.template operator()<uint8_t>();
    case Type::kUint16:
      return function.template operator()<uint16_t>();
    case Type::kUint32:
      return function.template operator()<uint32_t>();
    case Type::kUint64:
      return function.template operator()<uint64_t>();
    case Type::kComplex64:
      return function.template operator()<Complex<float>>();
    case Type::kComplex128:
      return function.template operator()<Complex<double>>();
    case Type::kBool:
      return function.template operator()<Bool>();
  }
  throw std::invalid_argument("no reference for type " + std::to_string(static_cast<int>(type)));
}

template <typename T>
T Load(std::span<const std::byte> bytes, size_t index) {
  T value;
  std::memcpy(&value, bytes.data() + index * sizeof(T), sizeof(T));
  return value;
}

template <typename T>
void Store(std::span<std::byte> bytes, size_t index, T value) {
  std::memcpy(bytes.data() + index * sizeof(T), &value, sizeof(T));
}

// A complex number gives its real part.
template <typename T>
double ToDouble(T value) {
  if constexpr (IsNarrow<T>) {
    return value.Value();
  } else if constexpr (IsComplex<T>) {
    return value.real;
  } else {
    return static_cast<double>(value);
  }
}

// Rounds to nearest, ties to even. Integers saturate, and take NaN as zero.
template <typename T>
T FromDouble(double value) {
  if constexpr (IsNarrow<T>) {
    return T::Round(value);
  } else if constexpr (IsComplex<T>) {
    return {FromDouble<typename T::Part>(value), 0};
  } else if constexpr (std::same_as<T, Bool>) {
    return value == 0 ? Bool::kFalse : Bool::kTrue;
  } else if constexpr (std::integral<T>) {
    using Limits = std::numeric_limits<T>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<double>(Limits::min())) return Limits::min();
    if (value >= static_cast<double>(Limits::max())) return Limits::max();
    return static_cast<T>(std::rint(value));
  } else {
    return static_cast<T>(value);
  }
}

}  // namespace tenon::reference
