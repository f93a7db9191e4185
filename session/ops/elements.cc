#include "tenon/session/ops/elements.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "tenon/session/internal/node.h"
#include "tenon/session/threads/threads.h"

namespace tenon::session {
namespace {

template <class T>
concept Narrow = std::same_as<T, Half> || std::same_as<T, BFloat16>;

template <class To, class From>
To Convert(From value) {
  if constexpr (Narrow<From>) {
    return Convert<To>(static_cast<float>(value));
  } else if constexpr (Complex<To> && Complex<From>) {
    return To(value);
  } else if constexpr (Complex<From>) {
    return Convert<To>(value.real());
  } else if constexpr (Complex<To>) {
    return To(static_cast<typename To::value_type>(value));
  } else if constexpr (Narrow<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (Integral<To> && Floating<From>) {
    // C++ leaves a value that is out of range undefined. This wraps it, as far as 64 bits go.
    if (value >= 0 && value < 0x1p64) return static_cast<To>(static_cast<uint64_t>(value));
    return static_cast<To>(value >= -0x1p63 && value < 0 ? static_cast<int64_t>(value) : INT64_MIN);
  } else {
    return static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): int8 is a number.
  }
}

}  // namespace

void ForEachChunk(int64_t size, Effort effort, absl::FunctionRef<void(int64_t, int64_t)> visit) {
  constexpr int64_t kPiece = 64 * kChunk;
  const int64_t least_for_thread = effort == Effort::kHeavy ? 1 << 16 : 1 << 19;
  std::atomic<int64_t> next = 0;
  const auto work = [&] {
    while (next < size) {
      const int64_t first = next.fetch_add(kPiece);
      for (int64_t start = first; start < std::min(first + kPiece, size); start += kChunk)
        visit(start, std::min(kChunk, size - start));
    }
  };
  RunOnThreads(size / least_for_thread, work, work);
}

template <class W>
void Load(const AnyTensor& source, int64_t start, int64_t count, W* values) {
  VisitDType(source.dtype(), [&]<class T>(std::type_identity<T>) {
    // A caller's bool may be any byte.
    using Stored = std::conditional_t<std::same_as<T, bool>, uint8_t, T>;
    const Stored* elements = static_cast<const Stored*>(source.data()) + start;
    for (int64_t i = 0; i < count; ++i) values[i] = Convert<W>(static_cast<T>(elements[i]));
  });
}

template <class W>
void Store(const W* values, int64_t count, const AnyTensor& dest, int64_t start) {
  VisitDType(dest.dtype(), [&]<class T>(std::type_identity<T>) {
    T* elements = static_cast<T*>(dest.storage()->data) + start;
    for (int64_t i = 0; i < count; ++i) elements[i] = Convert<T>(values[i]);
  });
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define TN_INSTANTIATE(W)                                     \
  template void Load(const AnyTensor&, int64_t, int64_t, W*); \
  template void Store(const W*, int64_t, const AnyTensor&, int64_t);
// NOLINTEND(bugprone-macro-parentheses)
TN_INSTANTIATE(int64_t)
TN_INSTANTIATE(uint64_t)
TN_INSTANTIATE(float)
TN_INSTANTIATE(double)
TN_INSTANTIATE(std::complex<double>)
#undef TN_INSTANTIATE

absl::StatusOr<AnyTensor> NewTensor(DType dtype, const Shape& shape) {
  static const auto limit =
      static_cast<size_t>(sysconf(_SC_PHYS_PAGES) / 2 * sysconf(_SC_PAGESIZE));
  TN_ASSIGN_OR_RETURN(const int64_t size, CountElements(dtype, shape));
  if (size * SizeOf(dtype) <= limit) return AnyTensor::Allocate(kHost, dtype, shape);
  return absl::ResourceExhaustedError(absl::StrCat(
      tenon::Describe(dtype, shape), " would take more than half of this machine's memory"));
}

absl::StatusOr<AnyTensor> IntegerTensor(DType dtype, std::span<const int64_t> values) {
  if (dtype != DType::kInt32 && dtype != DType::kInt64)
    return InvalidArgument("its output must be int32 or int64, not ", NameOf(dtype));
  for (const int64_t value : values) {
    if (dtype == DType::kInt32 && !std::in_range<int32_t>(value))
      return InvalidArgument("int32 cannot hold ", value);
  }
  TN_ASSIGN_OR_RETURN(AnyTensor tensor, NewTensor(dtype, {std::ssize(values)}));
  Store(values.data(), tensor.size(), tensor, 0);
  return tensor;
}

absl::StatusOr<Shape> IntegersIn(const AnyTensor& tensor) {
  if (!kIntegralDTypes.contains(tensor.dtype()) || tensor.shape().size() > 1 ||
      std::cmp_greater(tensor.size(), kMaxRank)) {
    return InvalidArgument("expected a vector of up to ", kMaxRank, " integers, got ",
                           tensor.Describe());
  }
  Shape values(tensor.size());
  Load(tensor, 0, tensor.size(), values.data());
  return values;
}

absl::StatusOr<int64_t> IntegerIn(const AnyTensor& scalar) {
  if (!kIntegralDTypes.contains(scalar.dtype()) || scalar.size() != 1)
    return InvalidArgument("expected one integer, got ", scalar.Describe());
  int64_t value = 0;
  Load(scalar, 0, 1, &value);
  return value;
}

absl::StatusOr<size_t> ToAxis(int64_t axis, size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  if (axis >= -count && axis < count) return axis < 0 ? axis + count : axis;
  return InvalidArgument("there is no axis ", axis, " among ", rank);
}

absl::Status CheckSameDType(const AnyTensor& a, const AnyTensor& b) {
  if (a.dtype() == b.dtype()) return absl::OkStatus();
  return InvalidArgument("its inputs ", a.Describe(), " and ", b.Describe(), " differ in dtype");
}

}  // namespace tenon::session
