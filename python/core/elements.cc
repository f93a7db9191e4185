#include "tenon/python/core/elements.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <numeric>
#include <span>

#include "absl/container/fixed_array.h"
#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "tenon/python/core/number.h"

namespace tenon::python {
namespace {

// Elements that pass through two steps do so in pieces that stay in the cache.
constexpr int64_t kPieceSize = 1 << 16;
using Scratch = absl::FixedArray<std::byte>;

// A loop along fewer elements than this costs more than they do.
constexpr int64_t kShortLine = 8;
constexpr int64_t kTile = 32;

struct Axis {
  int64_t count;
  int64_t source_stride;
  int64_t dest_stride;
};
using Axes = absl::InlinedVector<Axis, 4>;

// The fewest axes that reach the elements, the result's innermost first. There is at least one.
Axes AxesOf(const Elements& elements) {
  const auto item_bytes = static_cast<int64_t>(SizeOf(elements.dtype));
  Axes axes = {{1, item_bytes, item_bytes}};
  for (size_t i = elements.shape.size(); i-- > 0;) {
    const int64_t count = elements.shape[i];
    Axis& inner = axes.back();
    if (inner.count == 1) {
      inner = {count, elements.strides[i], item_bytes};
    } else if (count == 1 || elements.strides[i] == inner.count * inner.source_stride) {
      inner.count *= count;
    } else {
      axes.push_back({count, elements.strides[i], inner.count * inner.dest_stride});
    }
  }
  return axes;
}

template <int64_t kBytes>
void CopyLine(Axis axis, const std::byte* __restrict source, std::byte* __restrict dest) {
  if (axis.dest_stride == kBytes && axis.source_stride == kBytes) {
    std::memcpy(dest, source, axis.count * kBytes);
  } else if (axis.dest_stride == kBytes && axis.source_stride == 0) {
    for (int64_t i = 0; i < axis.count; ++i) std::memcpy(dest + i * kBytes, source, kBytes);
  } else {
#pragma GCC unroll 4
    for (int64_t i = 0; i < axis.count; ++i)
      std::memcpy(dest + i * axis.dest_stride, source + i * axis.source_stride, kBytes);
  }
}

// Reads down the columns. Long rows are written from a tile, so that both sides use each line of
// the cache whole.
template <int64_t kBytes>
void CopyByColumns(Axis across, Axis down, const std::byte* source, std::byte* dest) {
  for (int64_t top = 0; top < down.count; top += kTile) {
    const int64_t height = std::min(kTile, down.count - top);
    for (int64_t left = 0; left < across.count; left += kTile) {
      const int64_t width = std::min(kTile, across.count - left);
      const std::byte* from = source + top * down.source_stride + left * across.source_stride;
      std::byte* to = dest + top * down.dest_stride + left * kBytes;
      const auto read_into = [&](std::byte* rows, int64_t stride) {
        for (int64_t x = 0; x < width; ++x) {
          CopyLine<kBytes>({height, down.source_stride, stride}, from + x * across.source_stride,
                           rows + x * kBytes);
        }
      };
      if (width < kTile) {
        read_into(to, down.dest_stride);
        continue;
      }
      std::array<std::byte[kTile * kBytes], kTile> tile;
      read_into(reinterpret_cast<std::byte*>(&tile), sizeof tile[0]);
      for (int64_t y = 0; y < height; ++y)
        std::memcpy(to + y * down.dest_stride, tile[y], sizeof tile[y]);
    }
  }
}

// Whether to read along `a` rather than `b`: it is long enough, and `b` is not or has wider gaps.
bool IsBetterLine(const Axis& a, const Axis& b) {
  const bool is_denser =
      a.source_stride != 0 && std::abs(a.source_stride) < std::abs(b.source_stride);
  return a.count >= kShortLine && (b.count < kShortLine || is_denser);
}

template <int64_t kBytes>
void CopyAxes(std::span<const Axis> axes, const std::byte* source, std::byte* dest) {
  if (axes.size() == 1) return CopyLine<kBytes>(axes[0], source, dest);
  if (axes.size() == 2 && IsBetterLine(axes[1], axes[0]))
    return CopyByColumns<kBytes>(axes[0], axes[1], source, dest);
  const auto [count, source_stride, dest_stride] = axes.back();
  for (int64_t i = 0; i < count; ++i)
    CopyAxes<kBytes>(axes.first(axes.size() - 1), source + i * source_stride,
                     dest + i * dest_stride);
}

// Puts the elements in row-major order, and their bytes in the machine's.
void Pack(const Elements& elements, std::byte* dest) {
  if (elements.strides.empty()) {
    std::memcpy(dest, elements.data, elements.bytes());
  } else {
    Axes axes = AxesOf(elements);
    for (size_t i = 2; i < axes.size(); ++i) {
      if (IsBetterLine(axes[i], axes[1])) std::swap(axes[1], axes[i]);
    }
    VisitDType(elements.dtype, [&]<class T>(std::type_identity<T>) {
      CopyAxes<sizeof(T)>(axes, elements.data, dest);
    });
  }
  if (elements.is_byte_swapped) SwapBytes(elements.dtype, {dest, elements.bytes()});
}

bool IsPacked(const Elements& elements) {
  return elements.strides.empty() && !elements.is_byte_swapped;
}

// Calls visit(piece, the index of its first element) until that fails, in row-major order.
absl::Status ForEachPiece(const Elements& elements,
                          absl::FunctionRef<absl::Status(const Elements&, int64_t)> visit,
                          int64_t first = 0) {
  if (elements.size() <= kPieceSize) return visit(elements, first);
  size_t axis = 0;
  while (elements.shape[axis] == 1) ++axis;
  Elements front = elements;
  Elements back = elements;
  front.shape[axis] /= 2;
  back.shape[axis] -= front.shape[axis];
  back.data += elements.strides.empty() ? static_cast<int64_t>(front.bytes())
                                        : front.shape[axis] * elements.strides[axis];
  TN_RETURN_IF_ERROR(ForEachPiece(front, visit, first));
  return ForEachPiece(back, visit, first + front.size());
}

}  // namespace

int64_t Elements::size() const {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

absl::Status Elements::CopyTo(std::byte* row_major, DType wanted) const {
  if (size() == 0) return absl::OkStatus();
  if (wanted == dtype) {
    Pack(*this, row_major);
    return absl::OkStatus();
  }
  if (IsPacked(*this)) return ConvertNumbers(dtype, {data, bytes()}, wanted, row_major);
  Scratch packed(std::min(size(), kPieceSize) * SizeOf(dtype));
  return ForEachPiece(*this, [&](const Elements& piece, int64_t first) {
    Pack(piece, packed.data());
    return ConvertNumbers(dtype, {packed.data(), piece.bytes()}, wanted,
                          row_major + first * SizeOf(wanted));
  });
}

absl::StatusOr<AnyTensor> Elements::To(Device* device, DType wanted) const {
  if (IsPacked(*this) && wanted == dtype)
    return AnyTensor::FromBytes(device, dtype, shape, {data, bytes()});
  if (device == kHost) {
    TN_ASSIGN_OR_RETURN(AnyTensor tensor, AnyTensor::Allocate(kHost, wanted, shape));
    TN_RETURN_IF_ERROR(CopyTo(static_cast<std::byte*>(tensor.storage()->data), wanted));
    return tensor;
  }
  TN_ASSIGN_OR_RETURN(TensorBuilder builder, TensorBuilder::Create(device, wanted, shape));
  Scratch staged(std::min(size(), kPieceSize) * SizeOf(wanted));
  const auto upload = [&](const Elements& piece, int64_t first) {
    TN_RETURN_IF_ERROR(piece.CopyTo(staged.data(), wanted));
    return builder.Write(first * SizeOf(wanted), {staged.data(), piece.size() * SizeOf(wanted)});
  };
  TN_RETURN_IF_ERROR(ForEachPiece(*this, upload));
  return std::move(builder).Finish();
}

}  // namespace tenon::python
