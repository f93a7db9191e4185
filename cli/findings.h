// All that `tenon inspect` finds out about a plugin, in the form that --json prints.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>

#include "absl/time/time.h"

namespace tenon::cli {

// Runs the plugin's code in child processes only. Every key is present, whatever happens.
nlohmann::ordered_json Examine(const std::filesystem::path& file, absl::Duration limit);

}  // namespace tenon::cli
