// The devices that a plugin shows to its host.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <memory>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tenon/kernel_api/device.h"
#include "tenon/kernel_api/status.h"

namespace tenon::plugin::internal {

// Parses `value`, a list such as "2,0", from the environment variable `variable`. Returns the
// platform's ordinals in the listed order. An empty list hides every device.
inline Result<std::vector<int>> ParseVisibleDevices(std::string_view variable,
                                                    std::string_view value, int device_count) {
  constexpr std::string_view kSeparators = ", \t\r\n";
  std::vector<int> ordinals;
  for (size_t begin = value.find_first_not_of(kSeparators); begin != std::string_view::npos;) {
    const size_t end = std::min(value.find_first_of(kSeparators, begin), value.size());
    const std::string_view item = value.substr(begin, end - begin);
    int ordinal = -1;
    const char* parsed_end = std::from_chars(item.data(), item.data() + item.size(), ordinal).ptr;
    if (parsed_end != item.data() + item.size() || ordinal < 0 || ordinal >= device_count) {
      return InvalidArgument(variable, " lists '", item,
                             "', which is not a device ordinal from 0 to ", device_count - 1);
    }
    if (std::ranges::find(ordinals, ordinal) != ordinals.end())
      return InvalidArgument(variable, " lists device ", ordinal, " twice");
    ordinals.push_back(ordinal);
    begin = value.find_first_not_of(kSeparators, end);
  }
  return ordinals;
}

// Maps the host's ordinals to a platform's devices. Not thread-safe, except that different ordinals
// may be opened at once.
class DeviceList {
 public:
  // Discovers the platform's devices, and keeps those that TENON_<TYPE>_VISIBLE_DEVICES lists.
  // `platform` must outlive the list.
  static Result<DeviceList> Discover(Platform& platform, std::string_view device_type) {
    DeviceList list;
    list.platform_ = &platform;
    TN_ASSIGN_OR_RETURN(const int device_count, platform.Discover());
    if (device_count < 0) return InvalidArgument("Discover returned ", device_count, " devices");

    std::vector<int> ordinals(device_count);
    std::iota(ordinals.begin(), ordinals.end(), 0);
    const std::string variable = Text("TENON_", device_type, "_VISIBLE_DEVICES");
    if (const char* value = std::getenv(variable.c_str()); value != nullptr && device_count > 0) {
      TN_ASSIGN_OR_RETURN(ordinals, ParseVisibleDevices(variable, value, device_count));
      if (ordinals.empty()) return Error(TF_UNAVAILABLE, variable, " hides every device");
    }
    for (const int ordinal : ordinals) list.entries_.push_back({.platform_ordinal = ordinal});
    return list;
  }

  int size() const { return static_cast<int>(entries_.size()); }

  // Opens the device on first use.
  Result<Device*> Open(int ordinal) {
    if (ordinal < 0 || ordinal >= size())
      return InvalidArgument("device ordinal ", ordinal, " is not below the count, ", size());
    Entry& entry = entries_[ordinal];
    if (entry.device == nullptr) {
      TN_RETURN_IF_ERROR(CatchAll([&] {
        TN_ASSIGN_OR_RETURN(auto device, platform_->Open(entry.platform_ordinal));
        entry.device = device.release();
        return entry.device != nullptr ? Status() : Error(TF_INTERNAL, "Open returned null");
      }));
    }
    return entry.device;
  }

  // Opens every device, and removes those that fail, so that later ones are renumbered. Returns a
  // message for each removed device.
  std::vector<std::string> RemoveUnavailableDevices() {
    std::vector<std::string> messages;
    for (int ordinal = 0; ordinal < size(); ++ordinal) {
      if (const Result<Device*> device = Open(ordinal); !device.ok()) {
        messages.push_back(
            Text("device ", entries_[ordinal].platform_ordinal,
                 " is skipped, because it failed to open: ", device.status().message()));
      }
    }
    std::erase_if(entries_, [](const Entry& entry) { return entry.device == nullptr; });
    return messages;
  }

 private:
  struct Entry {
    int platform_ordinal;
    Device* device = nullptr;  // Never destroyed, since threads may use it during exit.
  };

  Platform* platform_ = nullptr;
  std::vector<Entry> entries_;
};

}  // namespace tenon::plugin::internal
