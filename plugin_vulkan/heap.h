// The device memory that a host holds, by address.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "tenon/kernel_api/device.h"
#include "tenon/kernel_api/status.h"
#include "tenon/plugin_vulkan/allocation.h"
#include "tenon/plugin_vulkan/gpu.h"

namespace tenon::vulkan {

// A block goes back to the driver with its last allocation. The newest shared one stays until other
// memory is needed, so that one tensor coming and going costs no call of the driver. Thread-safe.
class Heap {
 public:
  explicit Heap(const Gpu& gpu) : gpu_(gpu) {}

  // In bytes. The first is what the budget allows, on top of the blocks that there are.
  uint64_t Available();
  uint64_t Total() const;

  // Returns 0 if there is no room.
  Address Allocate(uint64_t bytes);
  // Hands over the allocation that starts at `address`, if there is one.
  AllocationNode Release(Address address);

  // An error unless the bytes lie within one allocation.
  plugin::Result<Region> Find(Address address, uint64_t bytes) const;

  // From its return on, the heap asks nothing of the driver.
  void Close();

 private:
  std::optional<Allocation> Place(uint64_t bytes);
  // Needs `blocks_mutex_`.
  std::optional<Allocation> PlaceInNewBlock(uint64_t bytes);

  const Gpu& gpu_;

  std::mutex blocks_mutex_;
  std::vector<std::weak_ptr<Block>> shared_blocks_;
  size_t next_block_ = 0;  // The last to have room. A search starts there, past the full ones.
  std::shared_ptr<Block> newest_;
  bool closed_ = false;

  mutable std::mutex allocations_mutex_;
  AllocationsByAddress allocations_;
};

}  // namespace tenon::vulkan
