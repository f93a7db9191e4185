// Resolves a strided slice to offsets and strides, in elements. It needs no host and no device.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "tenon/kernel_api/status.h"

namespace tenon::plugin {

// Bit i of a mask applies to entry i of `begin`, `end` and `strides`.
struct SliceMasks {
  uint32_t begin = 0;
  uint32_t end = 0;
  uint32_t ellipsis = 0;
  uint32_t new_axis = 0;
  uint32_t shrink_axis = 0;
};

// The operands of TensorFlow's StridedSlice. The three spans have one length, below 32.
struct SliceSpec {
  std::span<const int64_t> begin;
  std::span<const int64_t> end;
  std::span<const int64_t> strides;
  SliceMasks masks;
};

struct SliceAxis {
  int64_t extent;
  int64_t variable_stride = 0;  // Negative if the axis is reversed.
  int64_t value_stride = 0;     // 0 if the value is broadcast along the axis.
};

struct SliceLayout {
  std::vector<int64_t> GetShape() const {
    std::vector<int64_t> shape(axes.size());
    std::ranges::transform(axes, shape.begin(), &SliceAxis::extent);
    return shape;
  }

  int64_t offset = 0;  // In the variable, of the slice's first element.
  std::vector<SliceAxis> axes;
};

namespace internal {

struct IndexRange {
  int64_t first;
  int64_t count;
};

// The indices that entry `entry` of `spec` selects on an axis of `extent`. Its stride is not 0.
inline IndexRange ResolveRange(const SliceSpec& spec, size_t entry, int64_t extent) {
  const int64_t stride = spec.strides[entry];
  const int64_t lowest = stride > 0 ? 0 : -1;
  const int64_t highest = stride > 0 ? extent : extent - 1;
  const auto resolve_bound = [&](int64_t bound, uint32_t mask, int64_t masked_bound) {
    if ((mask >> entry & 1) != 0) return masked_bound;
    return std::clamp(bound < 0 ? bound + extent : bound, lowest, highest);
  };
  const int64_t first =
      resolve_bound(spec.begin[entry], spec.masks.begin, stride > 0 ? lowest : highest);
  const int64_t end = resolve_bound(spec.end[entry], spec.masks.end, stride > 0 ? highest : lowest);
  if (stride > 0) return {first, first < end ? (end - first - 1) / stride + 1 : 0};
  return {first, first > end ? (end - first + 1) / stride + 1 : 0};
}

}  // namespace internal

// Returns one axis for each of the slice's shape, with `value_stride` not yet set.
inline Result<SliceLayout> ResolveSlice(const SliceSpec& spec, std::span<const int64_t> dims) {
  const SliceMasks& masks = spec.masks;
  if (std::popcount(masks.ellipsis) > 1)
    return InvalidArgument("ellipsis_mask is ", masks.ellipsis, ", it may have only one bit set");
  const uint32_t entry_bits = (uint32_t{1} << spec.begin.size()) - 1;
  const size_t indexed_rank = std::popcount(entry_bits & ~masks.ellipsis & ~masks.new_axis);
  if (indexed_rank > dims.size())
    return InvalidArgument("the slice indexes ", indexed_rank, " axes, the rank is ", dims.size());

  // An empty variable gets strides of 0, since the product of its other extents may overflow.
  std::vector<int64_t> dim_strides(dims.size());
  int64_t dim_stride = std::ranges::count(dims, 0) == 0 ? 1 : 0;
  for (size_t axis = dims.size(); axis-- > 0; dim_stride *= dims[axis])
    dim_strides[axis] = dim_stride;

  SliceLayout layout;
  size_t axis = 0;
  const auto append_whole_axes = [&](size_t count) {
    for (; count > 0; --count, ++axis) layout.axes.push_back({dims[axis], dim_strides[axis]});
  };
  for (size_t entry = 0; entry < spec.begin.size(); ++entry) {
    if ((masks.ellipsis >> entry & 1) != 0) {
      append_whole_axes(dims.size() - indexed_rank);
      continue;
    }
    if ((masks.new_axis >> entry & 1) != 0) {
      layout.axes.push_back({1});
      continue;
    }
    const int64_t stride = spec.strides[entry];
    if (stride == 0) return InvalidArgument("strides[", entry, "] is 0");
    if ((masks.shrink_axis >> entry & 1) != 0) {
      if (stride < 0)
        return InvalidArgument("strides[", entry, "] is ", stride, ", a shrunk axis needs 1");
      const int64_t index = spec.begin[entry];
      if (index < -dims[axis] || index >= dims[axis]) {
        return InvalidArgument("begin[", entry, "] = ", index, " is not in [", -dims[axis], ", ",
                               dims[axis], ")");
      }
      layout.offset += (index < 0 ? index + dims[axis] : index) * dim_strides[axis];
    } else {
      const auto [first, count] = internal::ResolveRange(spec, entry, dims[axis]);
      if (count > 0) layout.offset += first * dim_strides[axis];
      // With fewer than two indices the stride is unused, and the product may overflow.
      layout.axes.push_back({count, count > 1 ? stride * dim_strides[axis] : 0});
    }
    ++axis;
  }
  append_whole_axes(dims.size() - axis);
  return layout;
}

// Sets each `value_stride`, for a slice that is not empty. Returns false if `value_dims` cannot be
// broadcast to the slice's shape.
[[nodiscard]] inline bool BroadcastValue(std::span<const int64_t> value_dims, SliceLayout& layout) {
  int64_t value_stride = 1;
  auto axis = layout.axes.rbegin();
  for (size_t index = value_dims.size(); index-- > 0;) {
    const int64_t dim = value_dims[index];
    const bool has_axis = axis != layout.axes.rend();
    if (dim != 1) {
      if (!has_axis || axis->extent != dim) return false;
      axis->value_stride = value_stride;
      value_stride *= dim;
    }
    if (has_axis) ++axis;
  }
  return true;
}

// Drops axes of extent 1, and merges neighbours that are contiguous in both tensors.
inline std::vector<SliceAxis> MergeAxes(std::span<const SliceAxis> axes) {
  std::vector<SliceAxis> merged;
  for (SliceAxis axis : axes) {
    if (axis.extent == 1) continue;
    if (!merged.empty() && merged.back().variable_stride == axis.variable_stride * axis.extent &&
        merged.back().value_stride == axis.value_stride * axis.extent) {
      axis.extent *= merged.back().extent;
      merged.pop_back();
    }
    merged.push_back(axis);
  }
  return merged;
}

inline int64_t CountPositions(std::span<const SliceAxis> axes) {
  int64_t count = 1;
  for (const SliceAxis& axis : axes) count *= axis.extent;
  return count;
}

// Fills `offsets` for consecutive positions of `axes` in row-major order, from position `first`.
// Position 0 has the offset `origin`, and `stride` selects the variable's strides or the value's.
inline void FillOffsets(std::span<const SliceAxis> axes, int64_t SliceAxis::* stride,
                        int64_t origin, int64_t first, std::span<int64_t> offsets) {
  if (axes.empty()) {
    std::ranges::fill(offsets, origin);
    return;
  }
  std::vector<int64_t> position(axes.size());
  int64_t offset = origin;
  for (size_t axis = axes.size(); axis-- > 0; first /= axes[axis].extent) {
    position[axis] = first % axes[axis].extent;
    offset += position[axis] * (axes[axis].*stride);
  }
  const int64_t inner_stride = axes.back().*stride;
  while (!offsets.empty()) {
    const int64_t count = std::min(axes.back().extent - position.back(), std::ssize(offsets));
    for (int64_t i = 0; i < count; ++i) offsets[i] = offset + i * inner_stride;
    offsets = offsets.subspan(count);
    // Returns to the start of the innermost axis, and carries into the outer ones.
    offset -= position.back() * inner_stride;
    position.back() = 0;
    for (size_t axis = axes.size() - 1; axis-- > 0;) {
      offset += axes[axis].*stride;
      if (++position[axis] < axes[axis].extent) break;
      offset -= position[axis] * (axes[axis].*stride);
      position[axis] = 0;
    }
  }
}

}  // namespace tenon::plugin
