#include "tenon/session/device_chooser.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace tenon {

// Round-robin is the least loaded device, where every variable weighs the same.
struct DeviceChooser::State {
  const Load load;
  const std::vector<Device*> devices;
  std::mutex mutex;
  std::vector<uint64_t> loads = std::vector<uint64_t>(devices.size());
};

DeviceChooser::DeviceChooser(Load load, std::vector<Device*> devices)
    : state_(new State{load, std::move(devices)}) {}

absl::StatusOr<DeviceChooser> DeviceChooser::Create(Load load, std::vector<Device*> devices) {
  if (devices.empty() || std::ranges::count(devices, nullptr) > 0)
    return absl::InvalidArgumentError("a device chooser needs one or more devices, and none null");
  return DeviceChooser(load, std::move(devices));
}

DeviceChooser DeviceChooser::Fixed(Device& device) { return {Load::kVariables, {&device}}; }

absl::StatusOr<DeviceChooser> DeviceChooser::RoundRobin(std::vector<Device*> devices) {
  return Create(Load::kVariables, std::move(devices));
}

absl::StatusOr<DeviceChooser> DeviceChooser::LeastLoaded(std::vector<Device*> devices) {
  return Create(Load::kBytes, std::move(devices));
}

Device& DeviceChooser::Choose(uint64_t bytes) const {
  const std::lock_guard lock(state_->mutex);
  const auto least = std::ranges::min_element(state_->loads);
  *least += state_->load == Load::kBytes ? bytes : 1;
  return *state_->devices[least - state_->loads.begin()];
}

std::string DeviceChooser::Describe() const {
  const char* rule = state_->load == Load::kBytes ? "least loaded of " : "round robin over ";
  const auto name = [](std::string* text, const Device* device) { *text += device->name(); };
  return absl::StrCat(state_->devices.size() == 1 ? "fixed on " : rule,
                      absl::StrJoin(state_->devices, ", ", name));
}

}  // namespace tenon
