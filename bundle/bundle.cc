#include "tenon/bundle/bundle.h"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tenon/kernel_api/status_macros.h"

namespace tenon::bundle {
namespace {

namespace fs = std::filesystem;

struct BundledPlugin {
  std::string_view name;
  std::string_view device_type;
};

constexpr BundledPlugin kPlugins[] = {{"cpu", kCpuDeviceType}, {"vulkan", "VULKAN"}};

constinit std::atomic<bool> has_loaded_listed = false;

absl::Status LoadUnlessReplaced(const BundledPlugin& bundled) {
  if (std::ranges::count(LoadedPlugins(), bundled.device_type, &Plugin::device_type) > 0)
    return absl::OkStatus();
  return LoadPlugin(PluginFile(bundled.name)).status();
}

fs::path FindRoot() {
  Dl_info host = {};
  dladdr(reinterpret_cast<void*>(&LoadedPlugins), &host);
  std::error_code ignored;  // Then the root is empty, and a load names the file that it lacks.
  return fs::canonical(fs::absolute(host.dli_fname, ignored).parent_path(), ignored).parent_path();
}

// Found as the code loads, since the host's path may be relative to the working directory.
const fs::path* const root = new fs::path(FindRoot());

}  // namespace

fs::path Root() { return *root; }

fs::path PluginFile(const fs::path& plugin) {
  if (std::ranges::count(kPlugins, plugin.native(), &BundledPlugin::name) == 0) return plugin;
  return Root() / "lib/tenon" / absl::StrCat("libtenon_", plugin.native(), ".so");
}

std::vector<absl::Status> LoadListedPlugins() {
  if (has_loaded_listed) return {};
  std::vector<absl::Status> errors = LoadPluginsFromEnvironment();
  if (has_loaded_listed.exchange(true)) errors.clear();
  return errors;
}

absl::StatusOr<Device*> LoadDevice(std::string_view name) {
  LoadListedPlugins();
  const std::string_view type = name.substr(0, name.find(':'));
  for (const BundledPlugin& bundled : kPlugins) {
    if (absl::EqualsIgnoreCase(bundled.device_type, type))
      TN_RETURN_IF_ERROR(LoadUnlessReplaced(bundled));
  }
  if (absl::StatusOr<Device*> found = FindDevice(name); found.ok()) return found;
  // So that the error lists every type there is.
  for (const BundledPlugin& bundled : kPlugins) LoadUnlessReplaced(bundled).IgnoreError();
  return FindDevice(name);
}

Inventory TakeInventory() {
  Inventory inventory = {.errors = LoadListedPlugins()};
  for (const BundledPlugin& bundled : kPlugins)
    inventory.errors.push_back(LoadUnlessReplaced(bundled));

  std::vector<Plugin*> plugins = LoadedPlugins();
  std::ranges::sort(plugins, {}, &Plugin::device_type);
  for (Plugin* plugin : plugins) {
    std::vector<Device*> devices;
    for (int ordinal = 0; ordinal < plugin->device_count(); ++ordinal) {
      const absl::StatusOr<Device*> device = plugin->device(ordinal);
      if (device.ok()) devices.push_back(*device);
      inventory.errors.push_back(device.status());
    }
    inventory.plugins.emplace_back(plugin, std::move(devices));
  }
  std::erase(inventory.errors, absl::OkStatus());
  return inventory;
}

}  // namespace tenon::bundle
