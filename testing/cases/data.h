// Shapes and indices that several families of cases use.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "tenon/reference/fill.h"
#include "tenon/testing/trial.h"

namespace tenon::conformance {

inline constexpr auto kInvalidArgument = absl::StatusCode::kInvalidArgument;
inline constexpr auto kFailedPrecondition = absl::StatusCode::kFailedPrecondition;

// A scalar, empty tensors, and sizes on both sides of the usual vector and workgroup widths.
inline const std::vector<Dims> kSmallShapes = {
    {},   {0},       {3, 0, 2},          {1},   {2},   {3},    {7},     {16},
    {33}, {3, 5, 7}, {2, 1, 2, 1, 2, 3}, {255}, {256}, {1025}, {65'537}};

// Enough to be shared among threads, and a multiple of nothing.
inline const std::vector<Dims> kLargeShapes = {{2'100'011}};

// Rows whose bytes are seldom a multiple of 4, or of a vector.
inline const std::vector<Dims> kTableShapes = {{1},     {9},      {5, 1},    {7, 3},
                                               {6, 16}, {11, 37}, {4, 3, 5}, {3, 1031}};

// Some of TensorFlow's own kernels refuse to update rows of no elements.
inline std::vector<Dims> TableShapes(const Trial& trial) {
  std::vector<Dims> shapes = kTableShapes;
  if (trial.profile() == Profile::kTenon) shapes.push_back({4, 0});
  return shapes;
}

inline constexpr DType kIndexDTypes[] = {DType::kInt32, DType::kInt64};

inline Dims Concatenate(std::span<const int64_t> outer, std::span<const int64_t> inner) {
  Dims dims(outer.begin(), outer.end());
  for (const int64_t extent : inner) dims.push_back(extent);
  return dims;
}

inline AnyTensor Indices(const Trial& trial, const Dims& shape, std::span<const int64_t> values,
                         DType dtype = DType::kInt64) {
  return trial.OnHost(Array::OfIntegers(ToReference(dtype), shape, values));
}

// Some repeat, unless the profile leaves the order of repeats open and there are rows enough.
inline std::vector<int64_t> RandomRows(Trial& trial, int64_t count, int64_t limit) {
  const bool repeats = trial.Asks(Rule::kIndexOrder) || count > limit;
  return (repeats ? reference::RandomIndices : reference::RandomDistinctIndices)(count, limit,
                                                                                 trial.NextSeed());
}

// `count` positions in the first `depth` axes of `shape`, one after another, as RandomRows picks
// them.
inline std::vector<int64_t> RandomPositions(Trial& trial, int64_t count, const Dims& shape,
                                            int64_t depth) {
  const int64_t rows = reference::ElementCount(std::span(shape).first(depth));
  std::vector<int64_t> positions;
  for (int64_t row : RandomRows(trial, count, rows)) {
    positions.resize(positions.size() + depth);
    for (int64_t axis = depth - 1; axis >= 0; row /= shape[axis--])
      positions[positions.size() - depth + axis] = row % shape[axis];
  }
  return positions;
}

// The first past the end, and those that a careless check or cast takes for valid.
inline std::vector<int64_t> BadIndicesFor(int64_t limit) {
  return {limit, -1, int64_t{1} << 32, std::numeric_limits<int64_t>::min()};
}

}  // namespace tenon::conformance
