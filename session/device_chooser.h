// Spreads variables over devices.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tenon/host/device.h"

namespace tenon {

// Copies share one history of choices. Thread-safe.
class DeviceChooser {
 public:
  static DeviceChooser Fixed(Device& device);
  static absl::StatusOr<DeviceChooser> RoundRobin(std::vector<Device*> devices);
  // Chooses the device to which it has given the fewest bytes; of equals, the first.
  static absl::StatusOr<DeviceChooser> LeastLoaded(std::vector<Device*> devices);

  // Even a chooser that has been moved from still works.
  DeviceChooser(const DeviceChooser&) = default;
  DeviceChooser& operator=(const DeviceChooser&) = default;

  // The device for one more variable of this size.
  Device& Choose(uint64_t bytes) const;

  // As in "round robin over EIGEN:0, VULKAN:0".
  std::string Describe() const;

 private:
  enum class Load { kVariables, kBytes };
  struct State;

  DeviceChooser(Load load, std::vector<Device*> devices);
  static absl::StatusOr<DeviceChooser> Create(Load load, std::vector<Device*> devices);

  std::shared_ptr<State> state_;
};

}  // namespace tenon
