#include "tenon/host/internal/tensor_proto.h"

#include <cstdint>
#include <vector>

namespace tenon::internal {
namespace {

// The items as they are in memory, once each is narrowed to T.
template <class T, class Items>
std::string NarrowToBytes(const Items& items) {
  const std::vector<T> narrow(items.begin(), items.end());
  return {reinterpret_cast<const char*>(narrow.data()), narrow.size() * sizeof(T)};
}

}  // namespace

std::string GetListedBytes(const proto::TensorProto& tensor, DType dtype) {
  switch (dtype) {
    case DType::kHalf:
    case DType::kBFloat16:
      return NarrowToBytes<uint16_t>(tensor.half_val());
    case DType::kFloat:
      return NarrowToBytes<float>(tensor.float_val());
    case DType::kDouble:
      return NarrowToBytes<double>(tensor.double_val());
    case DType::kInt8:
    case DType::kUInt8:
      return NarrowToBytes<uint8_t>(tensor.int_val());
    case DType::kInt16:
    case DType::kUInt16:
      return NarrowToBytes<uint16_t>(tensor.int_val());
    case DType::kInt32:
      return NarrowToBytes<int32_t>(tensor.int_val());
    case DType::kUInt32:
      return NarrowToBytes<uint32_t>(tensor.uint32_val());
    case DType::kInt64:
      return NarrowToBytes<int64_t>(tensor.int64_val());
    case DType::kUInt64:
      return NarrowToBytes<uint64_t>(tensor.uint64_val());
    case DType::kComplex64:
      return NarrowToBytes<float>(tensor.scomplex_val());
    case DType::kComplex128:
      return NarrowToBytes<double>(tensor.dcomplex_val());
    default:
      return NarrowToBytes<uint8_t>(tensor.bool_val());
  }
}

}  // namespace tenon::internal
