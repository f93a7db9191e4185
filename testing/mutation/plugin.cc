// The scalar example, compiled by build.py against the instrumented headers.
//
// If TENON_MUTANT_HIDE_EXTENSION is set, the plugin does not find the TN_ table. Its kernels then
// take the paths that they take inside TensorFlow.
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>

namespace {

void* FindHostSymbol(void* module, const char* name) {
  const bool is_hidden =
      std::strcmp(name, "TN_GetApi") == 0 && std::getenv("TENON_MUTANT_HIDE_EXTENSION") != nullptr;
  return is_hidden ? nullptr : dlsym(module, name);
}

}  // namespace

#define dlsym FindHostSymbol
#include "tenon/examples/scalar/plugin.cc"  // NOLINT(bugprone-suspicious-include)
