// The primitives that a device provides in return for every variable op.
#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <span>

#include "tenon/kernel_api/device.h"
#include "tenon/kernel_api/dtype.h"
#include "tenon/kernel_api/status.h"
#include "tenon/variable_ops/rules/arithmetic.h"
#include "tenon/variable_ops/rules/rule.h"

namespace tenon::plugin {

// Pointers below are device addresses, aligned only to the element size. Spans are host memory that
// lasts only for the call. Kernels have checked everything, and pass no empty work.

// The variables that a rule updates. Those past the rule's count are null.
using Slots = std::array<void*, kMaxSlots>;

// For each i below `count`: rule(slots[0][i], slots[1][i], ..., operand[i], scalars...).
struct Segment {
  Slots slots;
  const void* source;  // Where slot 0 is read: slots[0] itself, or a buffer that it replaces.
  const void* operand;
  int64_t count;
};

inline constexpr int64_t kSkipRow = -1;

// For each i in order: the rule on row rows[i] of the slots and row i of the operand. A row may be
// named more than once, and is rounded to its dtype each time.
struct RowUpdate {
  Slots slots;
  int64_t row_count;              // In each slot.
  int64_t row_size;               // In elements.
  std::span<const int64_t> rows;  // Each below `row_count`, or kSkipRow.
  const void* operand;
  int64_t operand_stride;  // `row_size`, or 0 if one row serves every index.
};

// For each i: row i of `dest` <- row rows[i] of `source`.
struct RowCopy {
  void* dest;
  const void* source;
  int64_t row_bytes;
  std::span<const int64_t> rows;
};

// Map, Scatter and Gather queue their work, and have queued none if they fail with the device
// still usable. No two segments of a call overlap where either writes.
template <class B>
concept Backend =
    std::derived_from<B, Device> &&
    requires(B& backend, const typename B::Routine& routine, const Scalars& scalars,
             std::span<const Segment> segments, const RowUpdate& update, const RowCopy& copy) {
      // The dtypes that variables may have.
      { B::kDTypes } -> std::convertible_to<DTypeSet>;
      // The code for entry `rule` of a rule set's table, on one of that entry's dtypes.
      { B::template Find<Arithmetic>(0, DType::kFloat) } -> std::same_as<typename B::Routine>;
      { backend.Map(routine, scalars, segments) } -> std::same_as<Status>;
      { backend.Scatter(routine, scalars, update) } -> std::same_as<Status>;
      { backend.Gather(copy) } -> std::same_as<Status>;
    };

}  // namespace tenon::plugin
