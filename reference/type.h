#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace tenon::reference {

// The numbers are TensorFlow's DataType, so a caller may cast from its own enum.
enum class Type : int {
  kFloat = 1,
  kDouble = 2,
  kInt32 = 3,
  kUint8 = 4,
  kInt16 = 5,
  kInt8 = 6,
  kComplex64 = 8,
  kInt64 = 9,
  kBool = 10,
  kBfloat16 = 14,
  kUint16 = 17,
  kComplex128 = 18,
  kHalf = 19,
  kUint32 = 22,
  kUint64 = 23,
};

inline constexpr std::array kAllTypes = {
    Type::kHalf,   Type::kBfloat16, Type::kFloat,     Type::kDouble,     Type::kInt8,
    Type::kInt16,  Type::kInt32,    Type::kInt64,     Type::kUint8,      Type::kUint16,
    Type::kUint32, Type::kUint64,   Type::kComplex64, Type::kComplex128, Type::kBool,
};

// NumPy's name for the type, such as "float32".
std::string_view Name(Type type);

// The bytes in one element.
size_t SizeOf(Type type);

}  // namespace tenon::reference
