#include "tenon/host/internal/dependencies.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <optional>
#include <set>
#include <sstream>
#include <string_view>
#include <system_error>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "tenon/host/internal/errors.h"
#include "tenon/host/internal/memory_library.h"
#include "tenon/host/internal/tensorflow_stubs.h"
#include "tenon/kernel_api/status_macros.h"

namespace tenon::internal {
namespace {

namespace fs = std::filesystem;
using Directories = std::vector<std::string>;
using Library = Dependencies::Library;

Directories SplitPath(std::string_view text) {
  return absl::StrSplit(text, ':', absl::SkipEmpty());
}

void AppendAll(const Directories& source, Directories& destination) {
  destination.insert(destination.end(), source.begin(), source.end());
}

// The directories that ld.so searches for the module, in order. ld.so.cache is not among them.
Directories GetSearchDirectories(void* module) {
  Dl_serinfo header;
  if (module == nullptr || dlinfo(module, RTLD_DI_SERINFOSIZE, &header) != 0) return {};
  std::vector<Dl_serinfo> storage(header.dls_size / sizeof header + 1, header);
  if (dlinfo(module, RTLD_DI_SERINFO, storage.data()) != 0) return {};
  const Dl_serpath* entries = storage.front().dls_serpath;
  Directories directories(header.dls_cnt);
  for (size_t i = 0; i < directories.size(); ++i) directories[i] = entries[i].dls_name;
  return directories;
}

// The paths that /etc/ld.so.cache lists for `name`, for any architecture.
std::vector<fs::path> FindInLoaderCache(const std::string& name) {
  struct Header {
    char magic[20];
    uint32_t entry_count;
    char unused[24];
  };
  struct Entry {
    uint32_t flags, name_offset, path_offset, unused;
    uint64_t required_capabilities;
  };
  std::ostringstream stream;
  stream << std::ifstream("/etc/ld.so.cache", std::ios::binary).rdbuf();
  std::string cache = std::move(stream).str();
  cache.erase(0, cache.find("glibc-ld.so.cache1.1"));  // A table in an older format may precede.
  if (cache.size() < sizeof(Header)) return {};
  Header header;
  std::memcpy(&header, cache.data(), sizeof header);
  const size_t entry_count =
      std::min<size_t>(header.entry_count, (cache.size() - sizeof header) / sizeof(Entry));
  std::vector<fs::path> paths;
  for (size_t i = 0; i < entry_count; ++i) {
    Entry entry;
    std::memcpy(&entry, &cache[sizeof header + i * sizeof entry], sizeof entry);
    if (std::max(entry.name_offset, entry.path_offset) < cache.size() &&
        entry.required_capabilities == 0 && name == &cache[entry.name_offset])
      paths.emplace_back(&cache[entry.path_offset]);
  }
  return paths;
}

// The existing files that ld.so tries for `name`, in order.
std::vector<fs::path> FindCandidates(const std::string& name, const Directories& directories) {
  std::vector<fs::path> paths;
  if (absl::StrContains(name, '/')) {
    paths.emplace_back(name);
  } else {
    for (const fs::path directory : directories) paths.push_back(directory / name);
    std::ranges::move(FindInLoaderCache(name), std::back_inserter(paths));
    for (const fs::path directory : GetSearchDirectories(FindLoadedLibrary(LIBC_SO)))
      paths.push_back(directory / name);
  }
  std::erase_if(paths, [](const fs::path& path) {
    std::error_code error;
    return !fs::is_regular_file(path, error);
  });
  return paths;
}

// Skips a file for another architecture, as ld.so does. Returns nothing if no candidate is left.
absl::StatusOr<std::optional<Library>> FindLibrary(const std::string& name,
                                                   const Directories& directories) {
  for (const fs::path& path : FindCandidates(name, directories)) {
    absl::StatusOr<ElfFile> elf = ReadElfFile(path);
    if (elf.ok()) return Library{path, *std::move(elf)};
    if (absl::IsDataLoss(elf.status()))
      return Within(absl::StrCat("it needs ", path.string()), elf.status());
  }
  return std::nullopt;
}

class DependencyResolver {
 public:
  absl::StatusOr<Dependencies> Resolve(Library root, Directories inherited_rpath) && {
    visited_names_.insert(root.path.filename());
    result_.new_libraries.push_back(std::move(root));
    inherited_rpaths_.push_back(std::move(inherited_rpath));
    for (size_t i = 0; i < result_.new_libraries.size(); ++i) TN_RETURN_IF_ERROR(VisitLibrary(i));
    if (!result_.tensorflow_libraries.empty()) {
      std::erase_if(result_.missing_libraries, [this](const Imports::MissingLibrary& library) {
        if (!IsTensorFlowDependency(library.name)) return false;
        AddTensorFlowLibrary(library.name);
        return true;
      });
    }
    return std::move(result_);
  }

 private:
  void AddTensorFlowLibrary(const std::string& name) {
    if (!absl::c_linear_search(result_.tensorflow_libraries, name))
      result_.tensorflow_libraries.push_back(name);
  }

  void AddLoadedLibrary(const std::string& name, void* handle) {
    if (DependsOnStub(handle, name)) return AddTensorFlowLibrary(name);
    result_.loaded_libraries.push_back(handle);
    for (const char* soname : kTensorFlowLibraries) {
      if (DependsOnStub(handle, soname)) AddTensorFlowLibrary(soname);
    }
  }

  absl::Status VisitLibrary(size_t index) {
    const Library& library = result_.new_libraries[index];
    const fs::path path = library.path;  // `library` dangles once new_libraries grows.
    Directories rpath = SplitPath(ExpandOrigin(library.elf.rpath, path));
    AppendAll(inherited_rpaths_[index], rpath);
    Directories directories = library.elf.runpath.empty() ? rpath : Directories();
    AppendAll(SplitPath(absl::NullSafeStringView(std::getenv("LD_LIBRARY_PATH"))), directories);
    AppendAll(SplitPath(ExpandOrigin(library.elf.runpath, path)), directories);

    for (const std::string& needed : std::vector(library.elf.needed)) {
      const std::string name = ExpandOrigin(needed, path);
      if (!visited_names_.insert(name).second) continue;
      if (IsTensorFlowLibrary(name)) {
        AddTensorFlowLibrary(name);
        if (FindCandidates(name, directories).empty())
          result_.unlocated_tensorflow_libraries.push_back(name);
      } else if (void* handle = FindLoadedLibrary(name)) {
        AddLoadedLibrary(name, handle);
      } else {
        TN_ASSIGN_OR_RETURN(std::optional<Library> found, FindLibrary(name, directories));
        if (!found.has_value()) {
          result_.missing_libraries.push_back({name, path.filename()});
          continue;
        }
        result_.new_libraries.push_back(*std::move(found));
        inherited_rpaths_.push_back(rpath);
      }
    }
    return absl::OkStatus();
  }

  Dependencies result_;
  std::vector<Directories> inherited_rpaths_;  // One for each of result_.new_libraries.
  std::set<std::string> visited_names_;
};

}  // namespace

SearchPath GetCallerSearchPath(const void* caller_address) {
  Dl_info info;
  link_map* module = nullptr;
  if (dladdr1(caller_address, &info, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP) == 0)
    return {};
  SearchPath search_path = {GetSearchDirectories(module), /*is_inherited=*/true};
  for (const Elf64_Dyn* entry = module->l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_RUNPATH) search_path.is_inherited = false;
  }
  return search_path;
}

std::string ExpandOrigin(const std::string& text, const fs::path& file) {
  const std::string directory = file.has_parent_path() ? file.parent_path().string() : ".";
  return absl::StrReplaceAll(text, {{"$ORIGIN", directory}, {"${ORIGIN}", directory}});
}

absl::StatusOr<Dependencies> ResolveDependencies(const std::string& name,
                                                 const SearchPath& search_path) {
  Library root = {name};
  if (absl::StrContains(name, '/')) {
    TN_ASSIGN_OR_RETURN(root.elf, ReadElfFile(name));
  } else {
    TN_ASSIGN_OR_RETURN(std::optional<Library> found, FindLibrary(name, search_path.directories));
    if (!found.has_value()) return absl::NotFoundError(name + " is not on the search path");
    root = *std::move(found);
  }
  return DependencyResolver().Resolve(
      std::move(root), search_path.is_inherited ? search_path.directories : Directories());
}

}  // namespace tenon::internal
