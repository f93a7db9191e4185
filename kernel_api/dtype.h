// Element types, for plugins and hosts alike.
#pragma once

#include <algorithm>
#include <array>
#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "tenon/kernel_api/c/tensor.h"
#include "tenon/kernel_api/float16.h"

// X(enumerator, ABI value, C++ type, name) for each dtype whose elements are plain bytes.
#define TN_ELEMENT_TYPES(X)                                         \
  X(kHalf, TF_HALF, Half, "float16")                                \
  X(kBFloat16, TF_BFLOAT16, BFloat16, "bfloat16")                   \
  X(kFloat, TF_FLOAT, float, "float32")                             \
  X(kDouble, TF_DOUBLE, double, "float64")                          \
  X(kInt8, TF_INT8, int8_t, "int8")                                 \
  X(kInt16, TF_INT16, int16_t, "int16")                             \
  X(kInt32, TF_INT32, int32_t, "int32")                             \
  X(kInt64, TF_INT64, int64_t, "int64")                             \
  X(kUInt8, TF_UINT8, uint8_t, "uint8")                             \
  X(kUInt16, TF_UINT16, uint16_t, "uint16")                         \
  X(kUInt32, TF_UINT32, uint32_t, "uint32")                         \
  X(kUInt64, TF_UINT64, uint64_t, "uint64")                         \
  X(kComplex64, TF_COMPLEX64, std::complex<float>, "complex64")     \
  X(kComplex128, TF_COMPLEX128, std::complex<double>, "complex128") \
  X(kBool, TF_BOOL, bool, "bool")

namespace tenon {

// Holds any TF_DataType, named here or not.
enum class DType : int {
  kInvalid = 0,
  kString = TF_STRING,
  kResource = TF_RESOURCE,  // A variable's handle.
  kVariant = TF_VARIANT,
#define TN_X(enumerator, value, type, name) enumerator = (value),
  TN_ELEMENT_TYPES(TN_X)
#undef TN_X
};

constexpr TF_DataType ToAbi(DType dtype) { return static_cast<TF_DataType>(dtype); }
constexpr DType FromAbi(TF_DataType dtype) { return static_cast<DType>(dtype); }

#define TN_X(enumerator, value, type, name) DType::enumerator,
inline constexpr std::array kElementDTypes = {TN_ELEMENT_TYPES(TN_X)};
#undef TN_X

template <class T>
inline constexpr DType kDTypeOf = DType::kInvalid;
#define TN_X(enumerator, value, type, name) \
  template <>                               \
  inline constexpr DType kDTypeOf<type> = DType::enumerator;
TN_ELEMENT_TYPES(TN_X)
#undef TN_X

// Returns visit(std::type_identity<T>()) for the dtype's C++ type, or a default value if none.
template <class Visit>
constexpr auto VisitDType(DType dtype, Visit visit) {
  switch (dtype) {
#define TN_X(enumerator, value, type, name) \
  case DType::enumerator:                   \
    return visit(std::type_identity<type>());
    TN_ELEMENT_TYPES(TN_X)
#undef TN_X
    default:
      return decltype(visit(std::type_identity<float>()))();
  }
}

// Bytes in one element, or 0 if elements are not plain bytes.
constexpr size_t SizeOf(DType dtype) {
  return VisitDType(dtype, []<class T>(std::type_identity<T>) { return sizeof(T); });
}

constexpr std::string_view NameOf(DType dtype) {
  switch (dtype) {
#define TN_X(enumerator, value, type, name) \
  case DType::enumerator:                   \
    return name;
    TN_ELEMENT_TYPES(TN_X)
#undef TN_X
    case DType::kString:
      return "string";
    case DType::kResource:
      return "resource";
    case DType::kVariant:
      return "variant";
    default:
      return "an unknown dtype";
  }
}

class DTypeSet {
 public:
  constexpr DTypeSet() = default;
  constexpr DTypeSet(std::initializer_list<DType> dtypes) {
    for (const DType dtype : dtypes) bits_ |= Bit(dtype);
  }

  constexpr bool contains(DType dtype) const { return (bits_ & Bit(dtype)) != 0; }

  friend constexpr DTypeSet operator|(DTypeSet a, DTypeSet b) {
    a.bits_ |= b.bits_;
    return a;
  }

 private:
  static constexpr uint64_t Bit(DType dtype) {
    const auto index = static_cast<unsigned>(dtype);
    return index < 64 ? uint64_t{1} << index : 0;
  }

  uint64_t bits_ = 0;
};

inline constexpr DTypeSet kFloatingDTypes = {DType::kHalf, DType::kBFloat16, DType::kFloat,
                                             DType::kDouble};
inline constexpr DTypeSet kUnsignedDTypes = {DType::kUInt8, DType::kUInt16, DType::kUInt32,
                                             DType::kUInt64};
inline constexpr DTypeSet kIntegralDTypes =
    kUnsignedDTypes | DTypeSet{DType::kInt8, DType::kInt16, DType::kInt32, DType::kInt64};
inline constexpr DTypeSet kComplexDTypes = {DType::kComplex64, DType::kComplex128};
inline constexpr DTypeSet kRealDTypes = kFloatingDTypes | kIntegralDTypes;
inline constexpr DTypeSet kNumericDTypes = kRealDTypes | kComplexDTypes;
inline constexpr DTypeSet kAllDTypes = kNumericDTypes | DTypeSet{DType::kBool};

template <class T>
concept Element = kAllDTypes.contains(kDTypeOf<T>);
template <class T>
concept Numeric = kNumericDTypes.contains(kDTypeOf<T>);
template <class T>
concept Floating = kFloatingDTypes.contains(kDTypeOf<T>);
template <class T>
concept Integral = kIntegralDTypes.contains(kDTypeOf<T>);
template <class T>
concept Complex = kComplexDTypes.contains(kDTypeOf<T>);

}  // namespace tenon
