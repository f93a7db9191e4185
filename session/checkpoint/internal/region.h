// Boxes within a tensor, and where their bytes lie.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "tenon/host/shape.h"

namespace tenon::checkpoint {

// A list that has one item, unless a tensor is large or in slices.
template <class T>
using Few = absl::InlinedVector<T, 1>;

// The shape must be one that CountElements accepts.
int64_t Volume(std::span<const int64_t> shape);

struct Region {
  static Region Whole(const Shape& shape) { return {Shape(shape.size(), 0), shape}; }

  Shape start;
  Shape extents;
};

// Whether the regions, which lie within `shape`, hold each of its elements exactly once.
bool Tile(std::span<const Region> regions, const Shape& shape);

// A region's row-major bytes lie in the whole tensor's as runs of equal length.
class Runs {
 public:
  using Visit = absl::FunctionRef<absl::Status(uint64_t offset, std::span<const std::byte> bytes)>;

  // Keeps references to both.
  Runs(const Region& region, const Shape& whole, size_t element_bytes);

  bool is_contiguous() const { return outer_axes_ == 0 || run_count_ <= 1; }

  // Cuts up the region's bytes from `offset` on, and passes each cut with its offset in the whole.
  absl::Status Place(uint64_t offset, std::span<const std::byte> bytes, Visit visit) const;

 private:
  const Region& region_;
  const Shape& whole_;
  size_t outer_axes_;  // A run spans all the others.
  int64_t run_count_;
  uint64_t run_bytes_;
  uint64_t run_offset_ = 0;  // Within one index of the outer axes...
  uint64_t outer_stride_;    // ...which takes this many bytes of the whole.
};

// Parts that are joined along an axis.
struct Joint {
  Shape shape;
  Few<Region> regions;
};

// A single part may be a scalar, and then the axis is ignored.
absl::StatusOr<Joint> Join(std::span<const Shape> parts, int axis);

// The key of a slice in a bundle's index. A whole axis may have the extent -1.
std::string SliceKey(std::string_view name, const Region& region);

}  // namespace tenon::checkpoint
