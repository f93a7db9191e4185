#include "tenon/reference/slice.h"

#include <algorithm>
#include <cstddef>
#include <stdexcept>

namespace tenon::reference {
namespace {

using Numbers = std::vector<int64_t>;

void Require(bool condition, const char* problem) {
  if (!condition) throw std::invalid_argument(problem);
}

bool HasBit(int64_t mask, size_t entry) { return (mask >> entry & 1) != 0; }

// The indices, in order, of the range at `entry` on an axis of `extent`.
Numbers ListRangeIndices(const Slice& slice, size_t entry, int64_t extent) {
  const int64_t stride = slice.strides[entry];
  const auto count_from_start = [&](int64_t index) { return index < 0 ? index + extent : index; };
  const int64_t begin = count_from_start(slice.begin[entry]);
  const int64_t end = count_from_start(slice.end[entry]);
  Numbers within_bounds;
  for (int64_t index = 0; index < extent; ++index) {
    const bool is_before_begin = stride > 0 ? index < begin : index > begin;
    const bool is_before_end = stride > 0 ? index < end : index > end;
    if ((HasBit(slice.begin_mask, entry) || !is_before_begin) &&
        (HasBit(slice.end_mask, entry) || is_before_end))
      within_bounds.push_back(index);
  }
  if (stride < 0) std::ranges::reverse(within_bounds);
  Numbers indices;
  for (int64_t i = 0; i < std::ssize(within_bounds); ++i) {
    if (i % stride == 0) indices.push_back(within_bounds[i]);
  }
  return indices;
}

struct Selection {
  std::vector<Numbers> indices;  // For each axis of the array.
  Shape shape;
};

Selection SelectIndices(const Shape& shape, const Slice& slice) {
  const size_t entry_count = slice.begin.size();
  Require(
      slice.end.size() == entry_count && slice.strides.size() == entry_count && entry_count < 32,
      "begin, end and strides need one length below 32");
  Require((slice.ellipsis_mask & (slice.ellipsis_mask - 1)) == 0, "the slice has two ellipses");
  const auto takes_axis = [&](size_t entry) {
    return !HasBit(slice.ellipsis_mask, entry) && !HasBit(slice.new_axis_mask, entry);
  };

  Selection selection;
  const auto select_whole_axes = [&](size_t axes_to_leave) {
    while (selection.indices.size() + axes_to_leave < shape.size()) {
      const int64_t extent = shape[selection.indices.size()];
      selection.indices.push_back(ListRangeIndices({{0}, {extent}, {1}}, 0, extent));
      selection.shape.push_back(extent);
    }
  };
  for (size_t entry = 0; entry < entry_count; ++entry) {
    if (HasBit(slice.ellipsis_mask, entry)) {
      size_t later_axes = 0;
      for (size_t later = entry + 1; later < entry_count; ++later)
        later_axes += takes_axis(later) ? 1 : 0;
      select_whole_axes(later_axes);
    } else if (!takes_axis(entry)) {
      selection.shape.push_back(1);
    } else {
      Require(selection.indices.size() < shape.size(), "the slice indexes too many axes");
      Require(slice.strides[entry] != 0, "a stride is 0");
      const int64_t extent = shape[selection.indices.size()];
      if (HasBit(slice.shrink_axis_mask, entry)) {
        const int64_t index = slice.begin[entry];
        Require(slice.strides[entry] > 0, "a shrunk axis has a negative stride");
        Require(index >= -extent && index < extent, "the index of a shrunk axis is out of range");
        selection.indices.push_back({(index + extent) % extent});
      } else {
        selection.indices.push_back(ListRangeIndices(slice, entry, extent));
        selection.shape.push_back(std::ssize(selection.indices.back()));
      }
    }
  }
  select_whole_axes(0);
  return selection;
}

// The flat indices, in an array of `shape`, of every combination of `indices`, in row-major order.
Numbers ListFlatIndices(const Shape& shape, const std::vector<Numbers>& indices) {
  Numbers flat_indices = {0};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    Numbers extended;
    for (const int64_t prefix : flat_indices) {
      for (const int64_t index : indices[axis]) extended.push_back(prefix * shape[axis] + index);
    }
    flat_indices.swap(extended);
  }
  return flat_indices;
}

// For each element of an array of `target_shape`, the flat index of its source.
Numbers ListBroadcastIndices(Shape source_shape, const Shape& target_shape) {
  while (source_shape.size() > target_shape.size() && source_shape.front() == 1)
    source_shape.erase(source_shape.begin());
  Require(source_shape.size() <= target_shape.size(), "the value has more axes than the slice");
  source_shape.insert(source_shape.begin(), target_shape.size() - source_shape.size(), 1);
  std::vector<Numbers> indices(target_shape.size());
  for (size_t axis = 0; axis < target_shape.size(); ++axis) {
    Require(source_shape[axis] == 1 || source_shape[axis] == target_shape[axis],
            "the value cannot be broadcast to the slice");
    for (int64_t index = 0; index < target_shape[axis]; ++index)
      indices[axis].push_back(source_shape[axis] == 1 ? 0 : index);
  }
  return ListFlatIndices(source_shape, indices);
}

}  // namespace

Shape GetSliceShape(const Shape& shape, const Slice& slice) {
  return SelectIndices(shape, slice).shape;
}

void AssignSlice(Array& params, const Slice& slice, const Array& value) {
  Require(params.type() == value.type(), "params and the value differ in type");
  const Selection selection = SelectIndices(params.shape(), slice);
  const Numbers targets = ListFlatIndices(params.shape(), selection.indices);
  if (targets.empty()) return;
  const Numbers sources = ListBroadcastIndices(value.shape(), selection.shape);
  const size_t element_bytes = SizeOf(params.type());
  for (size_t i = 0; i < targets.size(); ++i) {
    std::ranges::copy(value.bytes().subspan(sources[i] * element_bytes, element_bytes),
                      params.bytes().subspan(targets[i] * element_bytes).begin());
  }
}

}  // namespace tenon::reference
