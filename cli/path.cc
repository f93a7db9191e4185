#include <iostream>

#include "tenon/bundle/bundle.h"
#include "tenon/cli/commands.h"

namespace tenon::cli {

std::map<std::string, std::filesystem::path> InstalledPaths() {
  return {
      {"bazel", bundle::Root() / "lib/bazel/tenon"},
      {"cmake", bundle::Root() / "lib/cmake/Tenon"},
      {"cpu", bundle::PluginFile("cpu")},
      {"include", bundle::Root() / "include"},
      {"vulkan", bundle::PluginFile("vulkan")},
  };
}

ExitStatus Path(const std::string& part) {
  std::cout << InstalledPaths().at(part).string() << '\n';
  return kGood;
}

}  // namespace tenon::cli
