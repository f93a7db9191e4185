#include "tenon/host/internal/tensorflow_stubs.h"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <initializer_list>
#include <system_error>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "tenon/host/internal/elf_file.h"
#include "tenon/host/internal/errors.h"
#include "tenon/host/internal/memory_library.h"
#include "tenon/kernel_api/status_macros.h"

namespace tenon::internal {
namespace {

namespace fs = std::filesystem;

fs::path FindHostFile() {
  Dl_info info = {};
  dladdr(reinterpret_cast<void*>(&FindHostFile), &info);
  std::error_code ignored;
  return fs::absolute(info.dli_fname, ignored);
}

// Computed at load time, because dli_fname may be relative to the working directory.
const fs::path* const host_file = new fs::path(FindHostFile());

bool StartsWithAny(std::string_view text, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [text](auto prefix) { return text.starts_with(prefix); });
}

std::string MakeStubMarker(std::string_view soname) { return absl::StrCat("TN_Stub:", soname); }

absl::Status LoadMemoryLibrary(const MemoryLibrary::Contents& contents) {
  TN_ASSIGN_OR_RETURN(const MemoryLibrary library, MemoryLibrary::Create(contents));
  return OpenLibrary(library.path()).status();
}

absl::Status LoadApiLibrary() {
  if (FindLoadedLibrary(kApiLibrary) != nullptr) return absl::OkStatus();
  const absl::StatusOr<ElfFile> host = ReadElfFile(*host_file);
  TN_RETURN_IF_ERROR(Within(host_file->string(), host.status()));
  MemoryLibrary::Contents contents = {.soname = kApiLibrary};
  for (const ElfFile::Symbol& symbol : host->exports) {
    if (!IsTensorFlowCApiSymbol(symbol.name) &&
        !StartsWithAny(symbol.name, {"TN_", "_ZN10tensorflow"}))
      continue;
    if (const void* address = FindHostSymbol(symbol.name))
      contents.symbols.emplace_back(symbol.name, address);
  }
  return LoadMemoryLibrary(contents);
}

// The API is in a separate library because ld.so asserts that a versioned import, when found in the
// library that the version names, has a version there.
absl::Status LoadStub(const std::string& soname) {
  if (FindLoadedLibrary(soname) != nullptr) return absl::OkStatus();
  return LoadMemoryLibrary({.soname = soname,
                            .needed = {kApiLibrary},
                            .symbols = {{MakeStubMarker(soname), kApiLibrary}}});
}

}  // namespace

bool IsTensorFlowLibrary(std::string_view soname) {
  return absl::c_linear_search(kTensorFlowLibraries, soname);
}

bool IsTensorFlowDependency(std::string_view soname) {
  return StartsWithAny(soname, {"libabsl_", "libprotobuf.", "libprotobuf-lite."});
}

bool IsTensorFlowCApiSymbol(std::string_view name) {
  return StartsWithAny(name, {"TF_", "TFE_", "TSL_"});
}

bool IsTensorFlowSymbol(std::string_view name) {
  if (IsTensorFlowCApiSymbol(name) || name.starts_with("AbslInternal")) return true;
  if (!absl::ConsumePrefix(&name, "_Z")) return false;
  // Capital letters before the first identifier encode nesting, const, vtables and type info.
  while (!name.empty() && absl::ascii_isupper(name.front())) name.remove_prefix(1);
  return StartsWithAny(
      name, {"10tensorflow", "3tsl", "3xla", "15stream_executor", "4absl", "6google8protobuf"});
}

void* FindHostSymbol(const std::string& name) {
  static constinit std::atomic<void*> host = nullptr;
  if (host == nullptr) host = FindLoadedLibrary(*host_file);
  return dlsym(host, name.c_str());
}

absl::Status LoadTensorFlowStubs(std::span<const std::string> extra_sonames) {
  for (const char* soname : kTensorFlowLibraries) {
    void* handle = FindLoadedLibrary(soname);
    if (handle == nullptr || DependsOnStub(handle, soname)) continue;
    return FailedPrecondition("it is linked against TensorFlow, and would call the ", soname,
                              " in this process; load it in a process without TensorFlow");
  }
  TN_RETURN_IF_ERROR(LoadApiLibrary());
  for (const char* soname : kTensorFlowLibraries) TN_RETURN_IF_ERROR(LoadStub(soname));
  for (const std::string& soname : extra_sonames) TN_RETURN_IF_ERROR(LoadStub(soname));
  return absl::OkStatus();
}

bool DependsOnStub(void* handle, std::string_view soname) {
  return dlsym(handle, MakeStubMarker(soname).c_str()) != nullptr;
}

}  // namespace tenon::internal
