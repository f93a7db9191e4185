// Gathers and scatters. Indices come flat, in row-major order. Duplicates apply one after another
// in that order, and each result is rounded to the type before the next.
#pragma once

#include <cstdint>
#include <span>

#include "tenon/reference/array.h"
#include "tenon/reference/elementwise.h"

namespace tenon::reference {

// ResourceGather. The indices, which must be in range, select along axis `batch_dims`; the axes
// before it are common to params and indices. The result's shape is
// indices_shape + params.shape[batch_dims + 1:].
Array Gather(const Array& params, const Shape& indices_shape, std::span<const int64_t> indices,
             int batch_dims = 0);

// ResourceGatherNd. The last axis of the indices holds positions, which must be in range, in the
// first `depth` axes of params. The result's shape is indices_shape[:-1] + params.shape[depth:].
Array GatherNd(const Array& params, const Shape& indices_shape, std::span<const int64_t> indices);

// ResourceScatterUpdate and its kin. The indices, which must be in range, select along the first
// axis. `updates` holds one row an index, or is a scalar.
void Scatter(Combine combine, Array& params, std::span<const int64_t> indices,
             const Array& updates);

// ResourceScatterNdUpdate and its kin. Indices are as in GatherNd, and `updates` holds one slice a
// position. Positions out of range are skipped, as under bad_indices_policy="IGNORE".
void ScatterNd(Combine combine, Array& params, const Shape& indices_shape,
               std::span<const int64_t> indices, const Array& updates);

}  // namespace tenon::reference
