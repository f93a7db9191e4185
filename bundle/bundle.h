// The install tree, and the plugins that its programs load without being asked.
//
// Those on TENON_PLUGIN_PATH load first. A bundled plugin loads only if its device type is still
// free, so any other can take its place. Everything here is thread-safe.
#pragma once

#include <filesystem>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "tenon/host/plugin.h"

namespace tenon::bundle {

inline constexpr std::string_view kCpuDeviceType = "EIGEN";

// The folder of bin/, lib/ and include/, wherever a package has put them.
std::filesystem::path Root();

// "cpu" and "vulkan" are the bundled plugins. Anything else is a path already.
std::filesystem::path PluginFile(const std::filesystem::path& plugin);

// Loads the plugins on TENON_PLUGIN_PATH, as the two functions below do. Only the first call in a
// process gets the errors.
std::vector<absl::Status> LoadListedPlugins();

// Like FindDevice, but loads a bundled plugin if the name needs one.
absl::StatusOr<Device*> LoadDevice(std::string_view name);

struct Inventory {
  std::vector<std::pair<Plugin*, std::vector<Device*>>> plugins;  // By device type.
  std::vector<absl::Status> errors;                               // Of what is left out.
};

// Loads every plugin, and opens every device.
Inventory TakeInventory();

}  // namespace tenon::bundle
