#include "tenon/reference/sparse.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>

namespace tenon::reference {
namespace {

using Numbers = std::span<const int64_t>;

void Require(bool condition, const char* problem) {
  if (!condition) throw std::invalid_argument(problem);
}

// An array seen as a list of slices, each chosen by a position in the first `depth` axes.
class Slicing {
 public:
  Slicing(const Array& array, int64_t depth) {
    Require(depth >= 0 && depth <= std::ssize(array.shape()), "params have too few axes");
    outer_.assign(array.shape().begin(), array.shape().begin() + depth);
    inner_.assign(array.shape().begin() + depth, array.shape().end());
    slice_bytes_ = ElementCount(inner_) * SizeOf(array.type());
  }

  const Shape& slice_shape() const { return inner_; }

  // The shape of an array that holds one slice for each element of `shape`.
  Shape ShapeOfSlices(Numbers shape) const {
    Shape result(shape.begin(), shape.end());
    for (const int64_t dimension : inner_) result.push_back(dimension);
    return result;
  }

  // The number of the slice at `position`, unless that is out of range.
  std::optional<int64_t> Find(Numbers position) const {
    int64_t number = 0;
    for (size_t axis = 0; axis < outer_.size(); ++axis) {
      if (position[axis] < 0 || position[axis] >= outer_[axis]) return std::nullopt;
      number = number * outer_[axis] + position[axis];
    }
    return number;
  }

  // A slice of any array whose slices are of this size.
  auto Slice(auto& array, int64_t number) const {
    return array.bytes().subspan(number * slice_bytes_, slice_bytes_);
  }

 private:
  Shape outer_;
  Shape inner_;
  size_t slice_bytes_;
};

// Indices seen as a list of positions, which lie along their last axis.
class Positions {
 public:
  Positions(Numbers shape, Numbers indices) : shape_(shape), indices_(indices) {
    Require(!shape.empty(), "indices need at least one axis");
    Require(ElementCount(shape) == std::ssize(indices), "indices do not fill their shape");
  }

  int64_t depth() const { return shape_.back(); }
  Numbers list_shape() const { return shape_.first(shape_.size() - 1); }
  int64_t count() const { return ElementCount(list_shape()); }
  Numbers operator[](int64_t i) const { return indices_.subspan(i * depth(), depth()); }

 private:
  Numbers shape_;
  Numbers indices_;
};

void RequireInRange(Numbers indices, int64_t limit) {
  for (const int64_t index : indices) Require(index >= 0 && index < limit, "index out of range");
}

void RequireUpdates(const Array& updates, Type type, int64_t count, const Shape& slice_shape) {
  if (updates.type() != type || updates.size() != count * ElementCount(slice_shape)) {
    throw std::invalid_argument("updates are " + updates.Describe() + ", not " +
                                std::to_string(count) + " slices of " + std::string(Name(type)) +
                                ListText(slice_shape));
  }
}

Array Repeat(const Array& scalar, const Shape& shape) {
  Array result(scalar.type(), shape);
  const Slicing elements(scalar, 0);
  for (int64_t i = 0; i < result.size(); ++i) {
    std::ranges::copy(scalar.bytes(), elements.Slice(result, i).begin());
  }
  return result;
}

}  // namespace

Array Gather(const Array& params, const Shape& indices_shape, Numbers indices, int batch_dims) {
  Require(batch_dims >= 0 && batch_dims <= std::ssize(indices_shape), "batch_dims out of range");
  const Slicing slicing(params, batch_dims + 1);
  Require(ElementCount(indices_shape) == std::ssize(indices), "indices do not fill their shape");
  Require(
      std::equal(indices_shape.begin(), indices_shape.begin() + batch_dims, params.shape().begin()),
      "params and indices differ in their batch axes");
  const int64_t rows_per_batch = params.shape()[batch_dims];
  RequireInRange(indices, rows_per_batch);

  const int64_t indices_per_batch = ElementCount(Numbers(indices_shape).subspan(batch_dims));
  Array result(params.type(), slicing.ShapeOfSlices(indices_shape));
  for (int64_t i = 0; i < std::ssize(indices); ++i) {
    const int64_t row = i / indices_per_batch * rows_per_batch + indices[i];
    std::ranges::copy(slicing.Slice(params, row), slicing.Slice(result, i).begin());
  }
  return result;
}

Array GatherNd(const Array& params, const Shape& indices_shape, Numbers indices) {
  const Positions positions(indices_shape, indices);
  const Slicing slicing(params, positions.depth());
  Array result(params.type(), slicing.ShapeOfSlices(positions.list_shape()));
  for (int64_t i = 0; i < positions.count(); ++i) {
    const std::optional<int64_t> number = slicing.Find(positions[i]);
    if (!number) throw std::invalid_argument(ListText(positions[i]) + " is out of range");
    std::ranges::copy(slicing.Slice(params, *number), slicing.Slice(result, i).begin());
  }
  return result;
}

void Scatter(Combine combine, Array& params, Numbers indices, const Array& updates) {
  const Slicing slicing(params, 1);
  RequireInRange(indices, params.shape()[0]);
  if (updates.shape().empty()) {
    const Shape shape = slicing.ShapeOfSlices(Shape{std::ssize(indices)});
    ScatterNd(combine, params, {std::ssize(indices), 1}, indices, Repeat(updates, shape));
  } else {
    ScatterNd(combine, params, {std::ssize(indices), 1}, indices, updates);
  }
}

void ScatterNd(Combine combine, Array& params, const Shape& indices_shape, Numbers indices,
               const Array& updates) {
  const Positions positions(indices_shape, indices);
  const Slicing slicing(params, positions.depth());
  RequireUpdates(updates, params.type(), positions.count(), slicing.slice_shape());
  for (int64_t i = 0; i < positions.count(); ++i) {
    if (const std::optional<int64_t> number = slicing.Find(positions[i])) {
      ApplyInPlace(combine, params.type(), slicing.Slice(params, *number),
                   slicing.Slice(updates, i));
    }
  }
}

}  // namespace tenon::reference
