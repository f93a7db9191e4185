// Decides whether a case that ran out of memory was too large for the device, or found a bug.
#pragma once

#include <cstddef>
#include <optional>

#include "tenon/host/device.h"
#include "tenon/testing/suite.h"

namespace tenon::conformance {

// Lasts for one run of a case.
class MemoryBudget {
 public:
  explicit MemoryBudget(Device& device);

  // The bytes that tensors have in use now, less those at construction.
  size_t GetLeakedBytes() const;

  // `error` is what the case threw, if anything. Returns nothing if there is no error and no
  // allocation has failed. Otherwise returns kOutOfMemory, or kFailed if the case fits with a wide
  // margin in the memory that the plugin reports.
  std::optional<Outcome> ClassifyOutOfMemory(const std::optional<OutOfMemory>& error,
                                             const Scope& scope) const;

 private:
  Device& device_;
  const size_t capacity_bytes_;
  const size_t initial_in_use_bytes_;
};

}  // namespace tenon::conformance
