// Tensors in host memory, element by element.
//
// Ops compute in five wide types, a chunk at a time, so that each is compiled a few times and not
// once for every dtype.
#pragma once

#include <complex>
#include <cstdint>
#include <span>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "tenon/host/tensor.h"

namespace tenon::session {

inline constexpr int64_t kChunk = 256;

// How much a loop does for each element, which decides how many threads are worth starting.
enum class Effort { kLight, kHeavy };

// Calls visit(start, count) for each chunk of `size` elements, perhaps on several threads.
void ForEachChunk(int64_t size, Effort effort, absl::FunctionRef<void(int64_t, int64_t)> visit);

// Returns visit(std::type_identity<W>()) for the wide type that holds every value of the dtype.
template <class Visit>
auto VisitWide(DType dtype, Visit visit) {
  if (kComplexDTypes.contains(dtype)) return visit(std::type_identity<std::complex<double>>());
  if (dtype == DType::kDouble) return visit(std::type_identity<double>());
  if (kFloatingDTypes.contains(dtype)) return visit(std::type_identity<float>());
  if (kUnsignedDTypes.contains(dtype)) return visit(std::type_identity<uint64_t>());
  return visit(std::type_identity<int64_t>());
}

// These convert as Cast does. W is one of the wide types.
template <class W>
void Load(const AnyTensor& source, int64_t start, int64_t count, W* values);
template <class W>
void Store(const W* values, int64_t count, const AnyTensor& dest, int64_t start);

// Not yet filled. A graph's word is not taken for more than half of the machine's memory.
absl::StatusOr<AnyTensor> NewTensor(DType dtype, const Shape& shape);

inline const std::byte* BytesOf(const AnyTensor& tensor) {
  return static_cast<const std::byte*>(tensor.data());
}
// Only for a tensor that is being filled.
inline std::byte* MutableBytesOf(const AnyTensor& tensor) {
  return static_cast<std::byte*>(tensor.storage()->data);
}

// A vector of int32 or int64. Refuses a value that the dtype cannot hold.
absl::StatusOr<AnyTensor> IntegerTensor(DType dtype, std::span<const int64_t> values);

// The elements of a short vector of integers, such as a shape or a list of axes, or of a scalar.
absl::StatusOr<Shape> IntegersIn(const AnyTensor& tensor);
absl::StatusOr<int64_t> IntegerIn(const AnyTensor& scalar);

// From 0 up, of one that counts from the end if it is negative.
absl::StatusOr<size_t> ToAxis(int64_t axis, size_t rank);

absl::Status CheckSameDType(const AnyTensor& a, const AnyTensor& b);

}  // namespace tenon::session
