#include "tenon/python/core/devices.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string_view.h>

#include <filesystem>
#include <string>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "tenon/bundle/bundle.h"
#include "tenon/host/plugin.h"

namespace tenon::python {
namespace {

namespace fs = std::filesystem;
using namespace nb::literals;  // NOLINT(google-build-namespaces)

// The GIL guards these two.
const Device* cpu_device = nullptr;
absl::NoDestructor<absl::flat_hash_map<std::string, Device*>> devices_by_name;

void WarnOf(const std::vector<absl::Status>& errors) {
  for (const absl::Status& error : errors) {
    CallPython(Import("warnings").attr("warn"),
               nb::make_tuple(ToText(error.message()), nb::handle(PyExc_RuntimeWarning)));
  }
}

Device* Noticed(Device* device) {
  if (device->type() == bundle::kCpuDeviceType) cpu_device = device;
  return device;
}

Device& DeviceNamed(std::string_view name) {
  if (const auto known = devices_by_name->find(name); known != devices_by_name->end())
    return *known->second;
  LoadListedPlugins();
  Device* device = Noticed(CallHost(Length::kLong, [&] { return bundle::LoadDevice(name); }));
  devices_by_name->emplace(name, device);
  return *device;
}

nb::list AllDevices() {
  const bundle::Inventory inventory = CallHost(
      Length::kLong, [] { return absl::StatusOr<bundle::Inventory>(bundle::TakeInventory()); });
  WarnOf(inventory.errors);
  nb::list list;
  for (const auto& [plugin, devices] : inventory.plugins) {
    for (Device* device : devices) list.append(FromDevice(Noticed(device)));
  }
  return list;
}

nb::list LoadPluginFile(const fs::path& file) {
  Plugin* plugin = CallHost(Length::kLong, [&] { return LoadPlugin(bundle::PluginFile(file)); });
  std::vector<absl::Status> errors;
  const auto open_devices = [&]() -> absl::StatusOr<std::vector<Device*>> {
    std::vector<Device*> devices;
    for (int ordinal = 0; ordinal < plugin->device_count(); ++ordinal) {
      if (const absl::StatusOr<Device*> device = plugin->device(ordinal); device.ok()) {
        devices.push_back(*device);
      } else {
        errors.push_back(device.status());
      }
    }
    if (devices.empty() && !errors.empty()) return errors.front();
    return devices;
  };
  nb::list list;
  for (Device* device : CallHost(Length::kLong, open_devices))
    list.append(FromDevice(Noticed(device)));
  WarnOf(errors);
  return list;
}

void Synchronize(Device& device) {
  CallHost(LengthOf(&device, 0), [&] { return device.Synchronize(); });
}

nb::dict StatsOf(const Device& device) {
  const DeviceStats stats = device.stats();
  nb::dict figures;
  for (const auto& [name, count] : stats.counters) figures[ToText(name)] = count;
  figures["in_use"] = stats.in_use;
  figures["cached"] = stats.cached;
  figures["peak"] = stats.peak;
  figures["allocations"] = stats.allocations;
  figures["copies"] = stats.copies;
  figures["fused_updates"] = stats.fused_updates;
  return figures;
}

void BindDeviceClass(nb::module_& module) {
  const auto name_of = [](const Device& device) { return ToText(device.name()); };
  nb::class_<Device>(module, "Device", nb::is_final(),
                     "A plugin's device. It equals its name, which serves wherever it does.")
      .def_prop_ro("name", name_of, "As in 'VULKAN:0'.")
      .def_prop_ro(
          "type", [](const Device& device) { return ToText(device.type()); }, "As in 'VULKAN'.")
      .def_prop_ro("ordinal", &Device::ordinal, "Its number among the devices of its type.")
      .def_prop_ro(
          "hardware", [](const Device& device) { return ToText(device.hardware()); },
          "The plugin's description of it.")
      .def_prop_ro("total_memory", &Device::total_memory,
                   "In bytes, or 0 if the plugin does not say.")
      .def("stats", StatsOf, nb::sig("def stats(self) -> dict[str, int]"),
           "Bytes `in_use`, `cached` and at `peak`; counts of `allocations`, `copies` and\n"
           "`fused_updates`; and the plugin's own counters.")
      .def(
          "release_cached_memory",
          [](Device& device) {
            CallHost(Length::kLong, [&] {
              device.ReleaseCachedMemory();
              return absl::OkStatus();
            });
          },
          "Gives the plugin back the memory that is kept for reuse.")
      .def("__str__", name_of)
      .def("__repr__",
           [](const Device& device) {
             return ToText(
                 absl::StrCat("<tenon.Device ", device.name(), ": ", device.hardware(), ">"));
           })
      .def("__hash__", [=](const Device& device) { return nb::hash(name_of(device)); })
      .def(
          "__eq__",
          [=](const Device& device, nb::handle other) {
            return nb::isinstance<Device>(other) ? nb::inst_ptr<Device>(other) == &device
                                                 : name_of(device).equal(other);
          },
          "other"_a.none(), nb::sig("def __eq__(self, other: object, /) -> bool"));
}

}  // namespace

Device* ToDevice(nb::handle device, Device* otherwise) {
  if (device.is_none()) return otherwise;
  if (std::string_view name; nb::try_cast(device, name)) return &DeviceNamed(name);
  if (nb::isinstance<Device>(device)) return nb::inst_ptr<Device>(device);
  Refuse("expected a device or a name such as 'EIGEN:0', got ", TypeNameOf(device));
}

Device& DefaultDevice() { return DeviceNamed(bundle::kCpuDeviceType); }

nb::object FromDevice(Device* device) { return nb::cast(device, nb::rv_policy::reference); }

void LoadListedPlugins() {
  using Errors = std::vector<absl::Status>;
  WarnOf(
      CallHost(Length::kLong, [] { return absl::StatusOr<Errors>(bundle::LoadListedPlugins()); }));
}

bool NeverWaits(const Device* device) { return device == cpu_device || device == kHost; }

void BindDevices(nb::module_& module) {
  BindDeviceClass(module);
  module.def("devices", AllDevices, nb::sig("def devices() -> list[Device]"),
             "The devices of the bundled plugins, of TENON_PLUGIN_PATH and of `load_plugin`.\n"
             "What fails to load or open is left out, with a warning.");
  module.def(
      "load_plugin", LoadPluginFile, "file"_a,
      nb::sig("def load_plugin(file: str | os.PathLike[str]) -> list[Device]"),
      "Loads a plugin for the life of the process, and returns its devices. To load the\n"
      "same file again does no harm. A device that fails to open is omitted, with a warning;\n"
      "if all of them fail, the first error is raised.");
  module.def(
      "synchronize", [](nb::handle device) { Synchronize(*ToDevice(device)); }, "device"_a,
      nb::sig("def synchronize(device: Device | str) -> None"),
      "Waits for the work that is queued on a device, and raises an error if any has failed.");
  module.def("install_root", bundle::Root, "The folder that holds bin/, lib/ and include/.");
  module.def("plugin_file", bundle::PluginFile, "plugin"_a,
             nb::sig("def plugin_file(plugin: str | os.PathLike[str]) -> pathlib.Path"),
             "The file of the bundled plugin 'cpu' or 'vulkan'. Any other path stays as it is.");
}

}  // namespace tenon::python
