// Sums the duplicate rows of a sparse gradient, on the device and in the order of the list.
#pragma once

#include "absl/status/statusor.h"
#include "tenon/host/device.h"
#include "tenon/host/gradient.h"

namespace tenon::internal {

// The same gradient with each row listed once.
absl::StatusOr<SparseGradient> Coalesce(const SparseGradient& gradient, Device& device);

// The same gradient as a tensor of `row_count` rows.
absl::StatusOr<AnyTensor> Densify(const SparseGradient& gradient, int64_t row_count,
                                  Device& device);

}  // namespace tenon::internal
