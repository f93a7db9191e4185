#include "tenon/host/internal/sparse_gradient.h"

#include "absl/container/flat_hash_map.h"
#include "tenon/host/internal/variable_state.h"
#include "tenon/host/op.h"

namespace tenon::internal {

absl::StatusOr<SparseGradient> Coalesce(const SparseGradient& gradient, Device& device) {
  SparseGradient distinct;
  SparseGradient renumbered = {.values = gradient.values};
  absl::flat_hash_map<int64_t, int64_t> places(gradient.rows.size());
  for (const int64_t row : gradient.rows) {
    const auto [place, is_new] = places.try_emplace(row, distinct.rows.size());
    if (is_new) distinct.rows.push_back(row);
    renumbered.rows.push_back(place->second);
  }
  if (distinct.rows.size() == gradient.rows.size()) return gradient;
  TN_ASSIGN_OR_RETURN(distinct.values, Densify(renumbered, std::ssize(distinct.rows), device));
  return distinct;
}

absl::StatusOr<AnyTensor> Densify(const SparseGradient& gradient, int64_t row_count,
                                  Device& device) {
  const DType dtype = gradient.values.dtype();
  Shape shape = gradient.values.shape();
  shape.front() = row_count;
  TN_ASSIGN_OR_RETURN(const AnyTensor handle,
                      NewVariable(device, dtype, "the sum of a gradient's rows"));
  AnyTensor& sum = VariableState::Of(handle).value;  // No other thread has the handle.
  TN_ASSIGN_OR_RETURN(sum, AnyTensor::Full(&device, dtype, shape, 0));
  TN_ASSIGN_OR_RETURN(const AnyTensor rows,
                      Tensor<int64_t>::Create(kHost, {std::ssize(gradient.rows)}, gradient.rows));
  TN_RETURN_IF_ERROR(RunOp("ResourceScatterAdd", {handle, rows, gradient.values}).status());
  return sum;
}

}  // namespace tenon::internal
