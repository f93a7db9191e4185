// A shared object that is made in memory, to steer the dynamic loader. It holds no code.
#pragma once

#include <dlfcn.h>

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

namespace tenon::internal {

class MemoryLibrary {
 public:
  struct Contents {
    std::string soname;
    std::vector<std::string> needed;
    std::string runpath;
    std::string rpath;
    std::vector<std::pair<std::string, const void*>> symbols;  // Absolute addresses to export.
    // Runs after relocation, before the initializers of all libraries in the same dlopen call.
    void (*initializer)() = nullptr;
  };

  static absl::StatusOr<MemoryLibrary> Create(const Contents& contents);

  MemoryLibrary(MemoryLibrary&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)) {}
  // A library that has been loaded keeps its path for good, since the loader knows it by that.
  ~MemoryLibrary();

  // For dlopen, or for another's `needed`.
  const std::string& path() const { return path_; }

 private:
  explicit MemoryLibrary(int descriptor);

  int descriptor_;
  std::string path_;
};

// Calls dlopen. By default the library stays outside the global scope, with every symbol bound.
absl::StatusOr<void*> OpenLibrary(const std::string& path, int flags = RTLD_NOW | RTLD_LOCAL);

// Null unless a library of that path or soname is loaded.
void* FindLoadedLibrary(const std::string& name);

}  // namespace tenon::internal
