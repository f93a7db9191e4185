#include "tenon/host/plugin.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <mutex>
#include <system_error>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "tenon/host/internal/device_driver.h"
#include "tenon/host/internal/errors.h"
#include "tenon/host/internal/fork.h"
#include "tenon/host/internal/fork_aware_lock.h"
#include "tenon/host/internal/linker.h"
#include "tenon/host/internal/platform.h"
#include "tenon/host/internal/registry.h"
#include "tenon/host/internal/symbol_traps.h"
#include "tenon/kernel_api/status_macros.h"

namespace tenon {
namespace {

namespace fs = std::filesystem;
using internal::FailedPrecondition;

class Loader {
 public:
  absl::StatusOr<Plugin*> Load(const fs::path& given) {
    std::error_code error;
    const fs::path file = fs::canonical(given, error);  // So that dlopen searches nowhere.
    if (error) return absl::Status(absl::ErrnoToStatusCode(error.value()), error.message());

    const std::lock_guard lock(loading_);
    if (loading_.is_abandoned())
      return FailedPrecondition("this process was forked while another thread loaded a plugin");
    auto platform = std::make_unique<internal::Platform>();
    internal::Registration registration(file, *platform);  // Static initializers may register.
    TN_ASSIGN_OR_RETURN(void* image, Link(file));

    // An image is initialized once, so its first outcome stands.
    const auto [outcome, is_new] = outcomes_.try_emplace(image);
    if (is_new) {
      platforms_.push_back(std::move(platform));
      outcome->second = Initialize(file, image, registration);
    }
    return outcome->second;
  }

  std::vector<Plugin*> plugins() {
    const std::lock_guard lock(mutex_);
    std::vector<Plugin*> plugins;
    plugins.reserve(plugins_.size());
    for (Plugin& plugin : plugins_) plugins.push_back(&plugin);
    return plugins;
  }

 private:
  // A second dlopen of a partly initialized file would succeed, so that error is kept.
  absl::StatusOr<void*> Link(const fs::path& file) {
    if (const auto entry = initializer_errors_.find(file.native());
        entry != initializer_errors_.end())
      return entry->second;
    absl::StatusOr<void*> image = internal::LinkPlugin(file);
    if (absl::IsInternal(image.status())) initializer_errors_[file.native()] = image.status();
    return image;
  }

  absl::StatusOr<Plugin*> Initialize(const fs::path& file, void* image,
                                     internal::Registration& registration) {
    const auto init_plugin =
        reinterpret_cast<decltype(&SE_InitPlugin)>(dlsym(image, "SE_InitPlugin"));
    const auto init_kernel =
        reinterpret_cast<decltype(&TF_InitKernel)>(dlsym(image, "TF_InitKernel"));
    if (init_plugin == nullptr && init_kernel == nullptr)
      return FailedPrecondition("it exports neither SE_InitPlugin nor TF_InitKernel");

    internal::Platform& platform = registration.platform();
    if (init_plugin != nullptr) {
      TN_RETURN_IF_ERROR(InitializePlatform(init_plugin, platform));
    } else {
      platform.notes.emplace_back("it does not export SE_InitPlugin, so it has only kernels");
    }
    if (init_kernel != nullptr) {
      TN_RETURN_IF_ERROR(internal::CallEntryPoint("TF_InitKernel", [&] {
        init_kernel();
        return absl::OkStatus();
      }));
    } else {
      platform.notes.emplace_back("it does not export TF_InitKernel");
    }
    TN_ASSIGN_OR_RETURN(const int device_count, platform.CountDevices());
    TN_RETURN_IF_ERROR(registration.Commit());

    std::vector<KernelInfo> kernels;
    for (const internal::KernelDef& kernel : registration.kernels()) {
      kernels.push_back(
          {kernel.op, kernel.constraints, kernel.device_type, registration.IsSelectable(kernel)});
    }
    const std::lock_guard lock(mutex_);
    return &plugins_.emplace_back(file, platform, device_count, std::move(kernels));
  }

  absl::Status InitializePlatform(decltype(&SE_InitPlugin) init_plugin,
                                  internal::Platform& platform) {
    TN_RETURN_IF_ERROR(platform.Initialize(init_plugin));
    const auto other = std::ranges::find(plugins_, platform.type, &Plugin::device_type);
    if (other == plugins_.end()) return absl::OkStatus();
    return absl::AlreadyExistsError(
        absl::StrCat("its device type ", platform.type, " is taken by ", other->file().string()));
  }

  internal::ForkAwareLock loading_;
  absl::flat_hash_map<void*, absl::StatusOr<Plugin*>> outcomes_;
  absl::flat_hash_map<std::string, absl::Status> initializer_errors_;  // By file.
  std::vector<std::unique_ptr<internal::Platform>>
      platforms_;  // Even a failed plugin may point to its own.
  internal::ForkSafeMutex mutex_;
  std::deque<Plugin> plugins_;  // Changing it takes both locks.
};

Loader& TheLoader() { return internal::Singleton<Loader>(); }

// The file itself, or a folder's shared objects by name.
absl::StatusOr<std::vector<fs::path>> PluginFilesAt(const fs::path& entry) {
  std::error_code error;
  if (!fs::is_directory(entry, error)) return std::vector{entry};
  std::vector<fs::path> files;
  for (fs::directory_iterator item(entry, error), end; !error && item != end;
       item.increment(error)) {
    if (absl::EndsWithIgnoreCase(item->path().native(), ".so")) files.push_back(item->path());
  }
  if (error) return FailedPrecondition("cannot list ", entry.string(), ": ", error.message());
  std::ranges::sort(files);
  return files;
}

}  // namespace

Plugin::Plugin(fs::path file, const internal::Platform& platform, int device_count,
               std::vector<KernelInfo> kernels)
    : file_(std::move(file)),
      platform_(platform),
      kernels_(std::move(kernels)),
      devices_(device_count) {}

const std::string& Plugin::device_type() const { return platform_.type; }
std::span<const std::string> Plugin::notes() const { return platform_.notes; }

bool Plugin::uses_extension() const { return platform_.fetched_extension; }

absl::StatusOr<Device*> Plugin::device(int ordinal) {
  if (device_type().empty()) {
    return absl::NotFoundError(
        absl::StrCat(file_.string(), " has no device: ", absl::StrJoin(notes(), "; ")));
  }
  if (ordinal < 0 || ordinal >= device_count()) {
    return absl::NotFoundError(
        absl::StrCat("there is no ", device_type(), ":", ordinal, ": the plugin has ",
                     device_count(), device_count() == 1 ? " device" : " devices",
                     notes().empty() ? "" : "; ", absl::StrJoin(notes(), "; ")));
  }
  platform_.opening.Lock(internal::LockMode::kShared);
  Device* const open = devices_[ordinal].get();
  platform_.opening.Unlock(internal::LockMode::kShared);
  if (open != nullptr) return open;

  const std::lock_guard lock(platform_.opening);
  if (platform_.opening.is_abandoned()) {
    return FailedPrecondition("cannot open ", device_type(), ":", ordinal,
                              ": this process was forked while another thread opened a device");
  }
  if (devices_[ordinal] == nullptr) {
    TN_ASSIGN_OR_RETURN(auto driver, internal::DeviceDriver::Open(platform_, ordinal));
    devices_[ordinal] = std::make_unique<Device>(std::move(driver));
  }
  return devices_[ordinal].get();
}

absl::StatusOr<Plugin*> LoadPlugin(const fs::path& file) {
  absl::StatusOr<Plugin*> plugin = TheLoader().Load(file);
  if (plugin.ok()) return plugin;
  return internal::Within(absl::StrCat("cannot load ", file.string()), plugin.status());
}

std::vector<absl::Status> LoadPluginsFromEnvironment() {
  std::vector<absl::Status> errors;
  // An empty entry does not mean the working directory.
  for (const std::string_view entry :
       absl::StrSplit(absl::NullSafeStringView(std::getenv("TENON_PLUGIN_PATH")), ':',
                      absl::SkipWhitespace())) {
    const absl::StatusOr<std::vector<fs::path>> files = PluginFilesAt(entry);
    errors.push_back(files.status());
    for (const fs::path& file : files.value_or(std::vector<fs::path>()))
      errors.push_back(LoadPlugin(file).status());
  }
  std::erase(errors, absl::OkStatus());
  return errors;
}

std::vector<Plugin*> LoadedPlugins() { return TheLoader().plugins(); }

absl::StatusOr<Device*> FindDevice(std::string_view name) {
  const std::pair<std::string_view, std::string_view> parts =
      absl::StrSplit(name, absl::MaxSplits(':', 1));
  int ordinal = 0;
  if (absl::StrContains(name, ':') && !absl::SimpleAtoi(parts.second, &ordinal)) {
    return internal::InvalidArgument("'", name, "' is not a device name such as EIGEN:0");
  }
  std::vector<std::string_view> types;
  for (Plugin* plugin : LoadedPlugins()) {
    if (plugin->device_type().empty()) continue;
    if (absl::EqualsIgnoreCase(plugin->device_type(), parts.first)) return plugin->device(ordinal);
    types.push_back(plugin->device_type());
  }
  return absl::NotFoundError(absl::StrCat(
      "there is no ", name, ": ", types.empty() ? "no plugin is loaded" : "the loaded types are ",
      absl::StrJoin(types, ", ")));
}

}  // namespace tenon
