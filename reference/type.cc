#include "tenon/reference/type.h"

#include "tenon/reference/element.h"

namespace tenon::reference {

std::string_view Name(Type type) {
  switch (type) {
    case Type::kHalf:
      return "float16";
    case Type::kBfloat16:
      return "bfloat16";
    case Type::kFloat:
      return "float32";
    case Type::kDouble:
      return "float64";
    case Type::kInt8:
      return "int8";
    case Type::kInt16:
      return "int16";
    case Type::kInt32:
      return "int32";
    case Type::kInt64:
      return "int64";
    case Type::kUint8:
      return "uint8";
    case Type::kUint16:
      return "uint16";
    case Type::kUint32:
      return "uint32";
    case Type::kUint64:
      return "uint64";
    case Type::kComplex64:
      return "complex64";
    case Type::kComplex128:
      return "complex128";
    case Type::kBool:
      return "bool";
  }
  return "unknown";
}

size_t SizeOf(Type type) {
  return Dispatch(type, []<typename T>() { return sizeof(T); });
}

}  // namespace tenon::reference
