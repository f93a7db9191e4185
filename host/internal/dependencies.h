// Predicts which files a dlopen call loads, by the search rules of ld.so(8), without running them.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tenon/host/imports.h"
#include "tenon/host/internal/elf_file.h"

namespace tenon::internal {

struct SearchPath {
  std::vector<std::string> directories;
  bool is_inherited = false;  // Whether it also applies to indirect dependencies, as DT_RPATH does.
};

// The search path of a dlopen call from the module that contains `caller_address`.
SearchPath GetCallerSearchPath(const void* caller_address);

// Replaces $ORIGIN in `text` with the directory of `file`.
std::string ExpandOrigin(const std::string& text, const std::filesystem::path& file);

struct Dependencies {
  struct Library {
    std::filesystem::path path;
    ElfFile elf;
  };

  // The requested library, then its dependencies breadth first. Omits those that are loaded.
  std::vector<Library> new_libraries;
  std::vector<void*> loaded_libraries;  // dlopen handles.
  // These three are as in Imports.
  std::vector<std::string> tensorflow_libraries;
  std::vector<std::string> unlocated_tensorflow_libraries;
  std::vector<Imports::MissingLibrary> missing_libraries;
};

// `name` is a path, or a file name to find on `search_path`. Fails if the library is not found, or
// if it or one of its dependencies is damaged.
absl::StatusOr<Dependencies> ResolveDependencies(const std::string& name,
                                                 const SearchPath& search_path = {});

}  // namespace tenon::internal
