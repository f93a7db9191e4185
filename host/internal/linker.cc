// Libraries that one dlopen call loads share a local lookup scope. So the linker loads a plugin as
// a dependency of an in-memory "group" library, which also exports the symbols that it lacks.
#include "tenon/host/internal/linker.h"

#include <dlfcn.h>

#include <mutex>
#include <string>
#include <utility>

#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "tenon/host/internal/dependencies.h"
#include "tenon/host/internal/dlopen_hook.h"
#include "tenon/host/internal/errors.h"
#include "tenon/host/internal/fork.h"
#include "tenon/host/internal/link_plan.h"
#include "tenon/host/internal/log.h"
#include "tenon/host/internal/memory_library.h"
#include "tenon/host/internal/registry.h"
#include "tenon/host/internal/symbol_traps.h"
#include "tenon/host/internal/tensorflow_stubs.h"
#include "tenon/kernel_api/status_macros.h"

namespace tenon::internal {
namespace {

struct DlopenHistory {
  ForkSafeMutex mutex;
  std::vector<Imports> imports;
};

// The argument of the group's initializer.
constinit thread_local const std::string* loading_group_path = nullptr;

const char* PrepareDlopen(const char* name, int flags, const void* caller_address);

// Whether a plain dlopen would fail, or would bind a symbol to the wrong definition.
bool RequiresGroup(const LinkPlan& plan) {
  return plan.uses_tensorflow || plan.needs_deep_binding || !plan.bindings.empty() ||
         !plan.trapped_symbols.empty();
}

absl::StatusOr<MemoryLibrary> CreateGroup(const std::string& name, const LinkPlan& plan,
                                          const SearchPath& search_path) {
  MemoryLibrary::Contents contents = {
      .needed = {name}, .symbols = plan.bindings, .initializer = [] {
        InstallDlopenHook(*loading_group_path, PrepareDlopen);
      }};
  (search_path.is_inherited ? contents.rpath : contents.runpath) =
      absl::StrJoin(search_path.directories, ":");
  if (plan.uses_tensorflow) contents.needed.emplace_back(kApiLibrary);
  for (const ElfFile::Symbol& symbol : plan.trapped_symbols) {
    TN_ASSIGN_OR_RETURN(const void* address, CreateTrap(symbol));
    contents.symbols.emplace_back(symbol.name, address);
  }
  return MemoryLibrary::Create(contents);
}

absl::StatusOr<void*> OpenGroup(const MemoryLibrary& group, const LinkPlan& plan, int flags) {
  const ScopedDisableTrapRecovery in_dlopen;  // A jump would leave ld.so's lock held.
  loading_group_path = &group.path();
  return OpenLibrary(group.path(), flags | (plan.needs_deep_binding ? RTLD_DEEPBIND : 0));
}

// A plugin that has fetched the TN_ table binds to the host by itself. Its driver libraries load
// without interception.
bool IsLoadingPlugin(bool uses_extension) {
  const Registration* registration = Registration::Current();
  return registration != nullptr && registration->platform().fetched_extension == uses_extension;
}

// Preloads the library in a group if it needs one. The real dlopen then finds it loaded, or fails
// with its usual error. Returns an error only if the real dlopen must not run.
absl::Status PreloadLibrary(const std::string& name, int flags, const void* caller_address) {
  const SearchPath search_path = GetCallerSearchPath(caller_address);
  const absl::StatusOr<Dependencies> dependencies = ResolveDependencies(name, search_path);
  if (!dependencies.ok()) return absl::OkStatus();
  const LinkPlan plan = MakeLinkPlan(*dependencies);
  if (!RequiresGroup(plan) && !(plan.calls_dlopen && IsLoadingPlugin(/*uses_extension=*/false)))
    return absl::OkStatus();
  if (plan.uses_tensorflow) {
    TN_RETURN_IF_ERROR(LoadTensorFlowStubs(plan.imports.tensorflow_libraries));
    auto& history = Singleton<DlopenHistory>();
    const std::lock_guard lock(history.mutex);
    history.imports.push_back(plan.imports);
  }
  const absl::StatusOr<MemoryLibrary> group = CreateGroup(name, plan, search_path);
  const absl::Status status =
      group.ok() ? OpenGroup(*group, plan, flags & (RTLD_LAZY | RTLD_NOW | RTLD_DEEPBIND)).status()
                 : group.status();
  // The plugin may not print dlerror, and without the group that may name another cause.
  if (!status.ok() && RequiresGroup(plan))
    Log(absl::StrCat("a plugin cannot open ", name, ": ", status.message()));
  return absl::OkStatus();
}

const char* PrepareDlopen(const char* name, int flags, const void* caller_address) {
  if (name == nullptr || IsLoadingPlugin(/*uses_extension=*/true)) return name;
  absl::Status status;
  if (IsTensorFlowLibrary(name)) {
    // With RTLD_NOLOAD the plugin only asks whether TensorFlow is its host.
    if ((flags & RTLD_NOLOAD) == 0) status = LoadTensorFlowStubs({});
  } else if (Dl_info caller; (flags & RTLD_NOLOAD) == 0 && dladdr(caller_address, &caller) != 0) {
    const std::string expanded_name = ExpandOrigin(name, caller.dli_fname);
    if (FindLoadedLibrary(expanded_name) == nullptr)
      status = PreloadLibrary(expanded_name, flags, caller_address);
  }
  if (status.ok()) return name;
  AbortEntryPoint(status);
  Log(absl::StrCat("a plugin cannot open ", name, ": ", status.message()));
  return "/dev/null/refused by Tenon's host";  // No such file can exist, so dlopen fails.
}

absl::StatusOr<void*> OpenPlugin(const std::string& path) {
  TN_ASSIGN_OR_RETURN(const Dependencies dependencies, ResolveDependencies(path));
  const LinkPlan plan = MakeLinkPlan(dependencies);
  if (plan.uses_tensorflow)
    TN_RETURN_IF_ERROR(LoadTensorFlowStubs(plan.imports.tensorflow_libraries));
  if (FindLoadedLibrary(path) != nullptr || (!RequiresGroup(plan) && !plan.calls_dlopen))
    return OpenLibrary(path);

  const absl::StatusOr<MemoryLibrary> group = CreateGroup(path, plan, {});
  if (RequiresGroup(plan)) {
    TN_RETURN_IF_ERROR(group.status());
    TN_RETURN_IF_ERROR(OpenGroup(*group, plan, RTLD_NOW).status());
    return OpenLibrary(path);
  }
  // This group only installs the hook. It is optional, since a process may lack /proc, and closing
  // it frees its file descriptor.
  void* group_handle = group.ok() ? OpenGroup(*group, plan, RTLD_NOW).value_or(nullptr) : nullptr;
  absl::StatusOr<void*> image = OpenLibrary(path);
  if (group_handle != nullptr) dlclose(group_handle);
  return image;
}

}  // namespace

absl::StatusOr<void*> LinkPlugin(const std::filesystem::path& file) {
  void* image = nullptr;
  const absl::Status status = CallEntryPoint("a static initializer", [&]() -> absl::Status {
    const ScopedDisableTrapRecovery in_dlopen;
    TN_ASSIGN_OR_RETURN(image, OpenPlugin(file));
    return absl::OkStatus();
  });
  if (status.ok()) return image;
  return absl::Status(status.code(), absl::StripPrefix(status.message(), file.string() + ": "));
}

std::vector<Imports> GetDlopenImports() {
  auto& history = Singleton<DlopenHistory>();
  const std::lock_guard lock(history.mutex);
  return history.imports;
}

}  // namespace tenon::internal
