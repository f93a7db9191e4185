// Turns an op's indices into checked row numbers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tenon/kernel_api/context.h"
#include "tenon/kernel_api/tensor.h"
#include "tenon/kernel_api/variable_handle.h"
#include "tenon/variable_ops/backend.h"

namespace tenon::plugin {

using Dims = std::vector<int64_t>;

// Wraps if `dims` are part of an empty tensor's shape and their product overflows.
inline int64_t CountIn(std::span<const int64_t> dims) {
  return static_cast<int64_t>(
      std::accumulate(dims.begin(), dims.end(), uint64_t{1}, std::multiplies()));
}

inline Dims Join(std::span<const int64_t> outer, std::span<const int64_t> inner) {
  Dims dims(outer.begin(), outer.end());
  for (const int64_t dim : inner) dims.push_back(dim);
  return dims;
}

// A tensor's indices as int64, or numbers that are made from them.
class Indices {
 public:
  Indices() = default;
  explicit Indices(std::vector<int64_t> values) : owned_(std::move(values)) {}

  // `tensor` must outlive this. In TensorFlow another op may change it once it has been checked, so
  // there it is copied.
  explicit Indices(const Tensor& tensor) {
    const auto count = static_cast<size_t>(tensor.size());
    if (tensor.dtype() == DType::kInt32) {
      const std::span values(static_cast<const int32_t*>(tensor.data()), count);
      owned_.assign(values.begin(), values.end());
      return;
    }
    borrowed_ = {static_cast<const int64_t*>(tensor.data()), count};
    if (!HostIsTenon()) owned_.assign(borrowed_.begin(), borrowed_.end());
  }

  std::span<const int64_t> values() const { return owned_.empty() ? borrowed_ : owned_; }

 private:
  std::span<const int64_t> borrowed_;
  std::vector<int64_t> owned_;
};

// The rows of the variable at input 0 that an op touches.
struct RowSelection {
  std::span<const int64_t> rows() const { return indices.values(); }

  Indices indices;
  int64_t row_count;  // In the variable.
  int64_t row_size;
  Dims shape;  // Of a tensor that holds one row for each of `rows`.
};

enum class BadIndices { kRefuse, kSkip };

namespace internal {

inline bool InRange(int64_t index, int64_t limit) {
  return static_cast<uint64_t>(index) < static_cast<uint64_t>(limit);
}

// Has no branch on an index, so that it runs at the speed of memory.
inline bool AllInRange(std::span<const int64_t> indices, int64_t limit) {
  const auto signs = [last = static_cast<uint64_t>(limit - 1)](uint64_t index) {
    return index | (last - index);
  };
  return static_cast<int64_t>(std::transform_reduce(indices.begin(), indices.end(), uint64_t{0},
                                                    std::bit_or(), signs)) >= 0;
}

// `place` counts through the indices in row-major order.
[[gnu::cold]] inline Status BadIndex(const Context& ctx, const Tensor& variable,
                                     const Tensor& indices, int64_t place, int64_t index,
                                     int64_t limit) {
  Dims position = indices.dims();
  for (size_t axis = position.size(); axis-- > 0;) {
    const int64_t extent = std::exchange(position[axis], place % position[axis]);
    place /= extent;
  }
  return InvalidArgument("indices", ShapeText(position), " = ", index, " is not in [0, ", limit,
                         "): ", DescribeVariable(ctx, 0), " is ", variable.Describe());
}

[[gnu::cold]] inline Status BadIndexShape(const Context& ctx, const Tensor& variable,
                                          const Tensor& indices, const std::string& problem) {
  return InvalidArgument(DescribeVariable(ctx, 0), " is ", variable.Describe(),
                         ", the indices are ", indices.Describe(), ": ", problem);
}

}  // namespace internal

// Each index picks along the variable's axis `batch_dims`. The axes before it are shared.
inline Result<RowSelection> SelectRows(const Context& ctx, const Tensor& variable,
                                       const Tensor& indices, int64_t batch_dims = 0) {
  const Dims dims = variable.dims();
  const Dims index_dims = indices.dims();
  if (std::ssize(dims) <= batch_dims) {
    return internal::BadIndexShape(ctx, variable, indices,
                                   Text("the variable has no axis ", batch_dims));
  }
  if (std::ssize(index_dims) < batch_dims ||
      !std::equal(dims.begin(), dims.begin() + batch_dims, index_dims.begin())) {
    return internal::BadIndexShape(ctx, variable, indices,
                                   Text("their first ", batch_dims, " axes must be equal"));
  }
  const std::span row_dims = std::span(dims).subspan(batch_dims + 1);
  RowSelection selection = {Indices(indices), CountIn(std::span(dims).first(batch_dims + 1)),
                            CountIn(row_dims), Join(index_dims, row_dims)};

  const std::span rows = selection.rows();
  const int64_t limit = dims[batch_dims];
  if (!internal::AllInRange(rows, limit)) {
    const auto bad =
        std::ranges::find_if(rows, [limit](int64_t row) { return !internal::InRange(row, limit); });
    return internal::BadIndex(ctx, variable, indices, bad - rows.begin(), *bad, limit);
  }
  if (batch_dims > 0 && selection.row_size > 0) {
    const int64_t per_batch = CountIn(std::span(index_dims).subspan(batch_dims));
    std::vector<int64_t> shifted(rows.size());
    for (int64_t i = 0; i < std::ssize(rows); ++i) shifted[i] = rows[i] + i / per_batch * limit;
    selection.indices = Indices(std::move(shifted));
  }
  return selection;
}

// The indices have shape `outer` + [depth]. Each run of `depth` picks along the variable's first
// axes.
inline Result<RowSelection> SelectRowsNd(const Context& ctx, const Tensor& variable,
                                         const Tensor& indices, std::span<const int64_t> outer,
                                         int64_t depth, BadIndices bad_indices) {
  const Dims dims = variable.dims();
  if (depth > std::ssize(dims)) {
    return internal::BadIndexShape(ctx, variable, indices,
                                   Text("the variable has no axis ", depth - 1));
  }
  const std::span row_dims = std::span(dims).subspan(depth);
  RowSelection selection = {
      {}, CountIn(std::span(dims).first(depth)), CountIn(row_dims), Join(outer, row_dims)};
  // Indices of no depth take no memory, however many there are.
  if (depth == 0 && selection.row_size == 0) return selection;

  selection.indices = Indices(indices);
  const std::span values = selection.rows();
  if (depth == 1 && internal::AllInRange(values, dims[0])) return selection;

  std::vector<int64_t> rows(CountIn(outer));
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    uint64_t row = 0;
    for (int64_t axis = 0; axis < depth; ++axis) {
      const int64_t index = values[i * depth + axis];
      if (!internal::InRange(index, dims[axis])) {
        if (bad_indices == BadIndices::kRefuse)
          return internal::BadIndex(ctx, variable, indices, i * depth + axis, index, dims[axis]);
        row = kSkipRow;
        break;
      }
      row = row * dims[axis] + index;
    }
    rows[i] = static_cast<int64_t>(row);
  }
  selection.indices = Indices(std::move(rows));
  return selection;
}

// Checks that `operand` holds one row for each index.
inline Status CheckRowsShape(const Context& ctx, const Tensor& variable,
                             const RowSelection& selection, std::string_view role,
                             const Tensor& operand) {
  if (operand.dims() == selection.shape) return {};
  return InvalidArgument(DescribeVariable(ctx, 0), " is ", variable.Describe(),
                         ", so these indices need ", role, " of shape ", ShapeText(selection.shape),
                         ", not ", ShapeText(operand.dims()));
}

}  // namespace tenon::plugin
