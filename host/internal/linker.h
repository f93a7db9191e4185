// Maps a plugin into the process, and gives its libraries the symbols that TensorFlow would.
#pragma once

#include <filesystem>
#include <vector>

#include "absl/status/statusor.h"
#include "tenon/host/imports.h"

namespace tenon::internal {

// Returns a handle for dlsym. `file` is canonical. Adds nothing to the global scope. The libraries
// that the plugin later opens with dlopen are linked in the same way. INTERNAL means
// that a static initializer threw an exception, which leaves the file partly initialized.
absl::StatusOr<void*> LinkPlugin(const std::filesystem::path& file);

// One entry for each library that plugins have tried to open with dlopen, and that uses TensorFlow.
std::vector<Imports> GetDlopenImports();

}  // namespace tenon::internal
