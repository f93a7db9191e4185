// Loading plugins and finding their devices. Both belong to the process and last as long as it, so
// there is no runtime to keep alive. Everything here is thread-safe.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tenon/host/device.h"
#include "tenon/kernel_api/dtype.h"

namespace tenon {
namespace internal {
struct Platform;
}

struct KernelInfo {
  std::string op;
  std::vector<std::pair<std::string, DType>> constraints;  // By attribute.
  std::string device_type;
  // False if the host never chooses it: it has a label or another device type than the plugin's,
  // or the plugin's definition of its op was left out.
  bool is_selectable = true;
};

class Plugin {
 public:
  Plugin(std::filesystem::path file, const internal::Platform& platform, int device_count,
         std::vector<KernelInfo> kernels);

  const std::filesystem::path& file() const { return file_; }
  // Empty if the plugin has only kernels, and does not export SE_InitPlugin.
  const std::string& device_type() const;
  // What the plugin had to say as it loaded, such as why it has no devices.
  std::span<const std::string> notes() const;

  // Whether it fetched the TN_ table, and so was written with Tenon's host in mind.
  bool uses_extension() const;
  // Every distinct kernel in the order of registration, for unknown ops and other device types too.
  std::vector<KernelInfo> kernels() const { return kernels_; }

  int device_count() const { return static_cast<int>(devices_.size()); }
  // Opens the device on first use.
  absl::StatusOr<Device*> device(int ordinal);

 private:
  const std::filesystem::path file_;
  const internal::Platform& platform_;
  const std::vector<KernelInfo> kernels_;
  std::vector<std::unique_ptr<Device>> devices_;
};

// Loads a plugin, or returns it if that file is loaded already. An error names the file and the
// cause, and leaves none of the plugin's ops, kernels or devices behind.
absl::StatusOr<Plugin*> LoadPlugin(const std::filesystem::path& file);

// Loads what TENON_PLUGIN_PATH lists, with colons between: files, and folders of *.so files.
// Returns an error for each that fails; the others still load.
std::vector<absl::Status> LoadPluginsFromEnvironment();

// In the order of loading.
std::vector<Plugin*> LoadedPlugins();

// Takes a name such as "VULKAN:0", in any letter case. Without ":N" it means device 0.
absl::StatusOr<Device*> FindDevice(std::string_view name);

}  // namespace tenon
