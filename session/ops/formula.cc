#include "tenon/session/ops/formula.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>

#include "tenon/session/internal/node.h"
#include "tenon/session/ops/elements.h"
#include "tenon/session/ops/strided.h"

namespace tenon::session {
namespace {

// The elements where they lie, if they are of type W, or else in `buffer`. A tensor of one element
// stands for any number of them.
template <class W>
const W* ChunkOf(const AnyTensor& source, int64_t start, int64_t count, W* buffer) {
  if (source.size() == 1) {
    Load(source, 0, 1, buffer);
    std::fill_n(buffer + 1, count - 1, W(buffer[0]));
    return buffer;
  }
  if (source.dtype() == kDTypeOf<W>) return static_cast<const W*>(source.data()) + start;
  Load(source, start, count, buffer);
  return buffer;
}

absl::StatusOr<AnyTensor> RoomForResult(DType dtype, const Shape& shape, const AnyTensor& a,
                                        const AnyTensor& b) {
  for (const AnyTensor* operand : {&a, &b}) {
    if (!operand->is_shared() && operand->dtype() == dtype && operand->shape() == shape)
      return *operand;
  }
  return NewTensor(dtype, shape);
}

absl::StatusOr<AnyTensor> Spread(const AnyTensor& source, const Shape& shape) {
  return source.size() == 1 ? source : Broadcast(source, shape);
}

template <class W>
W Nearest(double value, DType dtype) {
  return VisitDType(dtype, [&]<class T>(std::type_identity<T>) {
    if constexpr (Integral<T> && Integral<W>) {
      if (std::isinf(value))
        return static_cast<W>(value > 0 ? std::numeric_limits<T>::max()
                                        : std::numeric_limits<T>::min());
    }
    return static_cast<W>(value);
  });
}

}  // namespace

absl::Status Formula::CheckDType(const AnyTensor& input) const {
  if (dtypes_.contains(input.dtype())) return absl::OkStatus();
  return absl::UnimplementedError(absl::StrCat("Tenon lacks this op for ", NameOf(input.dtype())));
}

template <class W>
absl::Status Formula::Map(const AnyTensor& a, const AnyTensor& b, const AnyTensor& result) const {
  std::atomic<bool> is_refused = false;
  ForEachChunk(result.size(), Effort::kLight, [&](int64_t start, int64_t count) {
    W buffers[2][kChunk];
    const W* left = ChunkOf(a, start, count, buffers[0]);
    const W* right = ChunkOf(b, start, count, buffers[1]);
    if constexpr (Integral<W>) {
      if ((refuses_ == Refuses::kZero && std::count(right, right + count, 0) > 0) ||
          (refuses_ == Refuses::kNegative &&
           std::cmp_less(*std::min_element(right, right + count), 0))) {
        is_refused = true;
        return;
      }
    }
    const bool is_wide = result.dtype() == kDTypeOf<W>;
    W* out = is_wide ? static_cast<W*>(result.storage()->data) + start : buffers[0];
    std::get<Loop<W>>(loops_)(out, left, right, count);
    if (!is_wide) Store(out, count, result, start);
  });
  if (!is_refused) return absl::OkStatus();
  return InvalidArgument(refuses_ == Refuses::kZero ? "an integer is divided by zero"
                                                    : "an integer is raised to a negative power");
}

// Folds the chunks into one, and then that onto itself, so that each loop is a long one.
template <class W>
W Formula::FoldRow(const AnyTensor& rows, int64_t first, int64_t width, W total) const {
  if (width == 0) return total;
  const Loop<W> loop = std::get<Loop<W>>(loops_);
  W lanes[kChunk];
  W buffer[kChunk];
  int64_t lane_count = std::min(kChunk, width);
  Load(rows, first, lane_count, lanes);
  for (int64_t start = kChunk; start < width; start += kChunk) {
    const int64_t count = std::min(kChunk, width - start);
    loop(lanes, lanes, ChunkOf(rows, first + start, count, buffer), count);
  }
  while (lane_count > 1) {
    const int64_t half = lane_count / 2;
    lane_count -= half;
    loop(lanes, lanes, lanes + lane_count, half);
  }
  loop(&total, &total, lanes, 1);
  return total;
}

absl::StatusOr<AnyTensor> Formula::Apply(const AnyTensor& a, const AnyTensor& b) const {
  TN_RETURN_IF_ERROR(CheckSameDType(a, b));
  TN_RETURN_IF_ERROR(CheckDType(a));
  TN_ASSIGN_OR_RETURN(const Shape shape, CommonShape(a.shape(), b.shape()));
  TN_ASSIGN_OR_RETURN(
      AnyTensor result,
      RoomForResult(gives_ == Gives::kBool ? DType::kBool : a.dtype(), shape, a, b));
  TN_ASSIGN_OR_RETURN(const AnyTensor left, Spread(a, shape));
  TN_ASSIGN_OR_RETURN(const AnyTensor right, Spread(b, shape));
  TN_RETURN_IF_ERROR(VisitWide(
      a.dtype(), [&]<class W>(std::type_identity<W>) { return Map<W>(left, right, result); }));
  return result;
}

absl::StatusOr<AnyTensor> Formula::Fold(const AnyTensor& rows, const Shape& shape, double identity,
                                        Takes takes) const {
  TN_RETURN_IF_ERROR(CheckDType(rows));
  const DType dtype = rows.dtype();
  TN_ASSIGN_OR_RETURN(AnyTensor result, NewTensor(dtype, shape));
  const int64_t width = rows.size() / std::max<int64_t>(result.size(), 1);
  VisitWide(kFloatingDTypes.contains(dtype) ? DType::kDouble : dtype,
            [&]<class W>(std::type_identity<W>) {
              for (int64_t row = 0; row < result.size(); ++row) {
                W total = FoldRow(rows, row * width, width, Nearest<W>(identity, dtype));
                if (takes == Takes::kMean && (width > 0 || !Integral<W>))
                  total /= static_cast<W>(width);
                Store(&total, 1, result, row);
              }
            });
  return result;
}

}  // namespace tenon::session
