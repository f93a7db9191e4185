// Decides how each import of a set of libraries is bound, without loading them.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "tenon/host/imports.h"
#include "tenon/host/internal/dependencies.h"

namespace tenon::internal {

struct LinkPlan {
  Imports imports;
  // Whether the libraries need a library or a C function of TensorFlow's.
  bool uses_tensorflow = false;
  bool calls_dlopen = false;
  // Set if the host's dependencies are in the global scope, as in a program that links libtenon.so,
  // and would interpose on the libraries' own definitions, such as those of their own protobuf.
  bool needs_deep_binding = false;
  // Definitions to put first in the libraries' local scope.
  std::vector<std::pair<std::string, const void*>> bindings;
  std::vector<ElfFile::Symbol> trapped_symbols;
};

LinkPlan MakeLinkPlan(const Dependencies& dependencies);

}  // namespace tenon::internal
