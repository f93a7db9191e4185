// One rule on one dtype, as machine code.
#pragma once

#include <cstdint>
#include <span>

#include "tenon/kernel_api/dtype.h"
#include "tenon/plugin_cpu/isa.h"
#include "tenon/variable_ops/backend.h"

namespace tenon::cpu {

struct Routine {
  // Runs on the elements from `begin` up to `end`.
  void (*map)(const plugin::Scalars& scalars, const plugin::Segment& segment, int64_t begin,
              int64_t end);
  // Runs on the indices that lie `offsets` past the one at `first`, in that order.
  void (*scatter)(const plugin::Scalars& scalars, const plugin::RowUpdate& update, int64_t first,
                  std::span<const uint16_t> offsets);
  int64_t element_bytes;
  int64_t traffic;  // Bytes read and written for one element.
};

// Defined by tenon_cpu_rules in rules.bzl. Call it only if the processor supports `kIsa`.
template <class Rules, Isa kIsa>
Routine FindRoutine(int rule, DType dtype);

}  // namespace tenon::cpu
