#include <iostream>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "tenon/bundle/bundle.h"
#include "tenon/cli/commands.h"
#include "tenon/cli/terminal.h"
#include "tenon/host/plugin.h"

namespace tenon::cli {
namespace {

using Json = nlohmann::ordered_json;
using bundle::Inventory;

Json ToJson(const Inventory& inventory) {
  Json json = {{"devices", Json::array()}, {"plugins", Json::array()}, {"errors", Json::array()}};
  for (const absl::Status& error : inventory.errors) json["errors"].push_back(error.message());
  for (const auto& [plugin, devices] : inventory.plugins) {
    json["plugins"].push_back({{"type", plugin->device_type()},
                               {"file", plugin->file().string()},
                               {"notes", plugin->notes()}});
    for (const Device* device : devices) {
      json["devices"].push_back({{"name", device->name()},
                                 {"hardware", device->hardware()},
                                 {"vendor", device->vendor()},
                                 {"memory_bytes", device->total_memory()}});
    }
  }
  return json;
}

void PrintText(const Inventory& inventory) {
  for (const auto& [plugin, devices] : inventory.plugins) {
    for (const Device* device : devices) {
      std::cout << Heading(*device)
                << absl::StreamFormat(", %.1f GiB\n",
                                      static_cast<double>(device->total_memory()) / (1 << 30));
    }
    if (plugin->device_count() == 0) {
      const std::string& type = plugin->device_type();
      std::cout << (type.empty() ? Printable(plugin->file().string()) : type)
                << " has no devices\n";
    }
    for (const std::string& note : plugin->notes()) std::cout << "  " << Printable(note) << '\n';
  }
  for (const absl::Status& error : inventory.errors) Complain(error.message());
}

}  // namespace

ExitStatus Devices(bool as_json) {
  const Inventory inventory = bundle::TakeInventory();
  as_json ? PrintJson(ToJson(inventory)) : PrintText(inventory);
  return kGood;
}

}  // namespace tenon::cli
