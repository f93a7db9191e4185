// What `tenon bench` and `tenon report` share.
#pragma once

#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "tenon/cli/commands.h"
#include "tenon/host/device.h"

namespace tenon::cli {

// Loads a plugin into this process. If that fails, or the device does, it complains, raises
// `status` and returns null.
Device* OpenDevice(const std::string& plugin, int ordinal, ExitStatus& status);

// Times the workloads that match `filter`, and returns their tables. A failure raises `status`.
absl::StatusOr<std::string> TimeWorkloads(std::span<Device* const> devices,
                                          const std::string& filter, ExitStatus& status);

}  // namespace tenon::cli
