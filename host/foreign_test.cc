// Plugins that are linked against TensorFlow, in a program whose host is not in the global scope.
#include <dlfcn.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cstdlib>
#include <filesystem>
#include <string>

namespace tenon {
namespace {

namespace fs = std::filesystem;
using Catch::Matchers::ContainsSubstring;

void* Open(const char* name) {
  void* library = dlopen(fs::absolute(std::getenv(name)).c_str(), RTLD_NOW | RTLD_LOCAL);
  INFO(name);
  REQUIRE(library != nullptr);
  return library;
}

// Returns the path of a copy, far from what the library was linked against.
fs::path CopyLibrary(const char* variable, const std::string& name) {
  const fs::path copy = fs::path(std::getenv("TEST_TMPDIR")) / name;
  fs::copy_file(std::getenv(variable), copy, fs::copy_options::skip_existing);
  return copy;
}

// Loads a copy of the plugin for this device type, and runs one of its ops.
std::string Run(const char* plugin, const char* type, const char* op) {
  static const auto run = reinterpret_cast<void (*)(const char*, const char*, std::string*)>(
      dlsym(Open("EMBEDDER"), "Run"));
  const fs::path copy = CopyLibrary(plugin, type);
  setenv("TENON_TEST_TYPE", type, 1);
  std::string outcome;
  run(copy.c_str(), op, &outcome);
  return outcome;
}

// One case, since a process that has served such a plugin cannot load TensorFlow.
TEST_CASE("the host stands in for TensorFlow, unless that is in the process") {
  const std::pair<const char*, std::string> plugins[] = {{"UNDEFINED_NOW", "GPU"},
                                                         {"UNDEFINED_LAZY", "XPU"},
                                                         {"NEEDS_FRAMEWORK", "FRAMEWORK"},
                                                         {"NEEDS_PYWRAP", "PYWRAP"}};
  void* tensorflow = Open("TENSORFLOW");
  for (const auto& [plugin, type] : plugins) {
    CHECK_THAT(Run(plugin, type.c_str(), "Version"),
               ContainsSubstring("load it in a process without TensorFlow"));
  }
  setenv("TENON_TEST_INNER", CopyLibrary("INNER", "inner.so").c_str(), 1);
  CHECK_THAT(Run("THIN_LOADER", "REFUSED", "Version"),
             ContainsSubstring("load it in a process without TensorFlow"));
  dlclose(tensorflow);

  for (const auto& [plugin, type] : plugins) {
    CHECK(Run(plugin, type.c_str(), "Version") == "CANCELLED: Version on " + type + ":0: 2.19.1");
    CHECK(Run(plugin, type.c_str(), "AddVariants") ==
          "UNIMPLEMENTED: AddVariants on " + type +
              ":0: TF_AddNVariant is not available in Tenon's host");
  }
  CHECK(Run("THIN_LOADER", "THIN", "Version") == "CANCELLED: Version on THIN:0: 2.19.1");

  // The use of a data symbol fails the load, and the process continues.
  setenv("TENON_TEST_INNER", CopyLibrary("INNER", "second_inner.so").c_str(), 1);
  setenv("TENON_TEST_FAULT", "init-data", 1);
  CHECK_THAT(Run("THIN_LOADER", "DATA", "Version"),
             ContainsSubstring("TF_InitKernel used tensorflow::kTable"));
  CHECK(dlsym(RTLD_DEFAULT, "TF_NewStatus") == nullptr);
  CHECK(dlsym(RTLD_DEFAULT, "TFE_DeleteContext") == nullptr);
}

}  // namespace
}  // namespace tenon
