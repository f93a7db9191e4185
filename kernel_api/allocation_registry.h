// Finds the device that an address belongs to.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <mutex>

#include "tenon/kernel_api/device.h"

namespace tenon::plugin::internal {

// The live allocations of every device of a plugin. The ABI passes both ends of a copy between
// devices as bare addresses, so this is the only record of their owners. Thread-safe.
class AllocationRegistry {
 public:
  void Add(Device& device, const void* address, size_t bytes) {
    const std::scoped_lock lock(mutex_);
    allocations_[&device].insert_or_assign(reinterpret_cast<uintptr_t>(address), bytes);
  }

  void Remove(Device& device, const void* address) {
    const std::scoped_lock lock(mutex_);
    allocations_[&device].erase(reinterpret_cast<uintptr_t>(address));
  }

  // Returns a device with an allocation that contains `address`, or null. Devices may have separate
  // address spaces, so several can match: the result is then `preferred`, if it is one of them.
  Device* FindOwner(const void* address, const Device* preferred) const {
    const auto number = reinterpret_cast<uintptr_t>(address);
    const std::scoped_lock lock(mutex_);
    Device* owner = nullptr;
    for (const auto& [device, sizes] : allocations_) {
      const auto next = sizes.upper_bound(number);
      if (next == sizes.begin()) continue;
      const auto& [start, bytes] = *std::prev(next);
      if (number - start >= bytes) continue;
      if (device == preferred) return device;
      owner = device;
    }
    return owner;
  }

 private:
  mutable std::mutex mutex_;
  std::map<Device*, std::map<uintptr_t, size_t>> allocations_;  // Sizes, by start address.
};

}  // namespace tenon::plugin::internal
