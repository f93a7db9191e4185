#include "tenon/cli/bench.h"

#include <algorithm>
#include <iostream>
#include <vector>

#include "tenon/benchmarks/bandwidth.h"
#include "tenon/benchmarks/harness.h"
#include "tenon/benchmarks/workloads.h"
#include "tenon/bundle/bundle.h"
#include "tenon/cli/terminal.h"
#include "tenon/host/plugin.h"

namespace tenon::cli {

Device* OpenDevice(const std::string& plugin, int ordinal, ExitStatus& status) {
  const absl::StatusOr<Plugin*> loaded = LoadPlugin(bundle::PluginFile(plugin));
  const absl::StatusOr<Device*> device = loaded.ok() ? (*loaded)->device(ordinal) : loaded.status();
  if (device.ok()) return *device;
  Complain(device.status().message());
  const bool is_users_mistake = !loaded.ok() || (ordinal > 0 && absl::IsNotFound(device.status()));
  status = std::max(status, is_users_mistake ? kBadInput : kCheckFailed);
  return nullptr;
}

absl::StatusOr<std::string> TimeWorkloads(std::span<Device* const> devices,
                                          const std::string& filter, ExitStatus& status) {
  std::vector<benchmarks::Entry> entries;
  for (Device* device : devices) benchmarks::AddWorkloads(*device, entries);
  const absl::StatusOr<benchmarks::Results> results =
      benchmarks::Measure(entries, filter, ShowProgress);
  ShowProgress("");
  if (results.ok())
    return benchmarks::FormatTable(*results) + benchmarks::FormatBandwidth(*results);
  const bool matches_nothing = absl::IsNotFound(results.status());
  status = std::max(status, matches_nothing ? kBadInput : kCheckFailed);
  return results.status();
}

ExitStatus Bench(const BenchOptions& options) {
  ExitStatus status = kGood;
  std::vector<Device*> devices;
  for (const std::string& plugin : options.plugins) {
    if (Device* device = OpenDevice(plugin, options.device, status)) devices.push_back(device);
  }
  if (devices.empty()) return status;
  for (const Device* device : devices) std::cout << Heading(*device) << '\n';
  const absl::StatusOr<std::string> tables = TimeWorkloads(devices, options.filter, status);
  if (tables.ok()) {
    std::cout << '\n' << *tables;
  } else {
    Complain(tables.status().message());
  }
  return status;
}

}  // namespace tenon::cli
