// What a shared object asks of the dynamic loader, read without loading it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace tenon::internal {

struct ElfFile {
  struct Symbol {
    std::string name;
    bool is_weak;
    int type;  // An STT_ constant. An import that the static linker did not resolve has STT_NOTYPE.
  };

  std::vector<std::string> needed;    // Libraries.
  std::string runpath;                // DT_RUNPATH: the directories to search for `needed`.
  std::string rpath;                  // DT_RPATH, which also applies to indirect dependencies.
  std::vector<std::string> versions;  // Of the imports, as in "GLIBC_2.28".
  std::vector<Symbol> imports;
  std::vector<Symbol> exports;
};

// Refuses all but a whole x86-64 shared object. The dynamic loader would block on a pipe, and
// crash on a truncated file.
absl::StatusOr<ElfFile> ReadElfFile(const std::filesystem::path& file);

}  // namespace tenon::internal
