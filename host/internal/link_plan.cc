#include "tenon/host/internal/link_plan.h"

#include <dlfcn.h>
#include <elf.h>

#include <algorithm>
#include <string_view>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "tenon/host/internal/tensorflow_stubs.h"

namespace tenon::internal {
namespace {

using Symbol = ElfFile::Symbol;

bool IsPythonSymbol(std::string_view name) {
  return name.starts_with("Py") || name.starts_with("_Py");
}

// Abseil's symbols contain its version, so two definitions of one name are compatible. Protobuf's
// do not, so the host's protobuf must never serve a plugin.
bool IsProtobufSymbol(std::string_view name) {
  return IsTensorFlowSymbol(name) && absl::StrContains(name, "6google8protobuf");
}

class LinkPlanner {
 public:
  explicit LinkPlanner(const Dependencies& dependencies) : dependencies_(dependencies) {}

  LinkPlan MakePlan() && {
    plan_.imports = {.file = dependencies_.new_libraries.front().path,
                     .tensorflow_libraries = dependencies_.tensorflow_libraries,
                     .unlocated_tensorflow_libraries = dependencies_.unlocated_tensorflow_libraries,
                     .missing_libraries = dependencies_.missing_libraries};
    plan_.uses_tensorflow = !dependencies_.tensorflow_libraries.empty();

    absl::flat_hash_set<std::string_view> visited_names;
    for (const auto& library : dependencies_.new_libraries) {
      for (const Symbol& symbol : library.elf.exports) {
        if (visited_names.insert(symbol.name).second) VisitExport(symbol);
      }
    }
    // Strong imports go first, because one library may import weakly what another requires.
    for (const bool is_weak : {false, true}) {
      for (const auto& library : dependencies_.new_libraries) {
        for (const Symbol& symbol : library.elf.imports) {
          if (symbol.is_weak == is_weak && visited_names.insert(symbol.name).second)
            VisitImport(symbol);
        }
      }
    }
    if (plan_.needs_deep_binding) {
      for (const std::string_view name : visited_names) KeepGlobalBinding(std::string(name));
    }
    for (auto* names : {&plan_.imports.tensorflow_symbols, &plan_.imports.unavailable_symbols,
                        &plan_.imports.missing_symbols})
      std::ranges::sort(*names);
    return std::move(plan_);
  }

 private:
  void* FindGlobalSymbol(const std::string& name) const { return dlsym(program_, name.c_str()); }

  bool IsGlobalHostSymbol(const std::string& name) const {
    const void* address = FindGlobalSymbol(name);
    return address != nullptr && address == FindHostSymbol(name);
  }

  bool IsInLoadedDependency(const std::string& name) const {
    return std::ranges::any_of(dependencies_.loaded_libraries,
                               [&](void* handle) { return dlsym(handle, name.c_str()); });
  }

  // Weak definitions are inline functions and templates, which are meant to be merged.
  void VisitExport(const Symbol& symbol) {
    if (symbol.type == STT_TLS) thread_local_names_.insert(symbol.name);
    if (!plan_.needs_deep_binding && !symbol.is_weak && IsTensorFlowSymbol(symbol.name))
      plan_.needs_deep_binding = IsGlobalHostSymbol(symbol.name);
  }

  void VisitImport(const Symbol& symbol) {
    const std::string& name = symbol.name;
    if (symbol.type == STT_TLS) thread_local_names_.insert(name);
    if (name == "dlopen") plan_.calls_dlopen = true;
    if (IsTensorFlowCApiSymbol(name)) {
      // A loaded dependency reaches the host's API through its stubs, and may define more.
      if (FindHostSymbol(name) == nullptr && IsInLoadedDependency(name)) return;
      plan_.uses_tensorflow = true;
      if (!symbol.is_weak) AddTensorFlowImport(symbol);
      return;
    }
    if (symbol.is_weak) return;
    if (IsInLoadedDependency(name)) {
      // That dependency, an inner library's sibling for example, may have its own protobuf.
      if (IsProtobufSymbol(name) && IsGlobalHostSymbol(name) &&
          std::ranges::none_of(dependencies_.loaded_libraries, [&](void* handle) {
            return dlsym(handle, name.c_str()) == FindHostSymbol(name);
          }))
        plan_.needs_deep_binding = true;
      return;
    }
    const bool is_tensorflow_symbol = IsTensorFlowSymbol(name);
    if (FindGlobalSymbol(name) != nullptr && !(is_tensorflow_symbol && IsGlobalHostSymbol(name)))
      return;
    if (!dependencies_.missing_libraries.empty()) return;
    if (IsPythonSymbol(name)) return AddTrap(symbol);
    // TensorFlow's libraries export far more than their own namespaces, zlib and LLVM for example.
    if (is_tensorflow_symbol || !dependencies_.tensorflow_libraries.empty())
      return AddTensorFlowImport(symbol);
    plan_.imports.missing_symbols.push_back(name);
  }

  void AddTensorFlowImport(const Symbol& symbol) {
    plan_.imports.tensorflow_symbols.push_back(symbol.name);
    const void* address = FindHostSymbol(symbol.name);
    if (address != nullptr && !IsProtobufSymbol(symbol.name) && symbol.type != STT_TLS) {
      plan_.bindings.emplace_back(symbol.name, address);
      return;
    }
    AddTrap(symbol);
    if (IsGlobalHostSymbol(symbol.name)) plan_.needs_deep_binding = true;
  }

  void AddTrap(const Symbol& symbol) {
    plan_.imports.unavailable_symbols.push_back(symbol.name);
    plan_.trapped_symbols.push_back(symbol);
  }

  // RTLD_DEEPBIND must hide only the host's definitions. The others in the global scope still take
  // precedence: a preloaded malloc, or the executable's copy of std::cout.
  void KeepGlobalBinding(const std::string& name) {
    const void* address = FindGlobalSymbol(name);
    if (address != nullptr && address != FindHostSymbol(name) &&
        !thread_local_names_.contains(name) && !IsProtobufSymbol(name))
      plan_.bindings.emplace_back(name, address);
  }

  const Dependencies& dependencies_;
  void* const program_ = dlopen(nullptr, RTLD_LAZY);  // Its scope is the global scope.
  absl::flat_hash_set<std::string_view> thread_local_names_;
  LinkPlan plan_;
};

}  // namespace

LinkPlan MakeLinkPlan(const Dependencies& dependencies) {
  return LinkPlanner(dependencies).MakePlan();
}

}  // namespace tenon::internal
