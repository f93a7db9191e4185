// The one mistake that this plugin makes, which the variable TENON_FAULT names at load.
//
// To add a fault, list it in faults.tsv and put it behind Is("its-name"). With every such branch
// left out, the plugin is correct.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <string_view>

#include "tenon/kernel_api/status.h"

namespace faulty {

using namespace tenon;
using namespace tenon::plugin;

inline constexpr char kDeviceType[] = "FAULTY";

// The correct controls, and then the faults.
inline constexpr std::string_view kNames[] = {
    "none-queued",
    "none-protected",
    "none-workspace",
    "none-two-devices",
    "none-lock-requests",
    "none-references",
    "none-second-scatter-fails",
#include "tenon/testing/faulty/fault_names.inc"
};

// The name's place in kNames, or -1.
constexpr int IndexOf(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  return found == std::end(kNames) ? -1 : static_cast<int>(found - std::begin(kNames));
}

// A name that is not listed does not compile.
struct Fault {
  consteval Fault(const char* name) : index(IndexOf(name)) {
    if (index < 0) std::abort();
  }

  int index;
};

inline int ChosenIndex() {
  static const int index = [] {
    const char* name = std::getenv("TENON_FAULT");
    return name == nullptr ? -1 : IndexOf(name);
  }();
  return index;
}

inline bool Is(Fault fault) { return fault.index == ChosenIndex(); }

// Whether device addresses fault when the host touches them. Work is queued either way.
inline bool IsProtected() {
  return Is("none-protected") || Is("functor-touches-device") || Is("output-on-host") ||
         Is("indices-on-device");
}

inline bool HasTwoDevices() {
  return Is("none-two-devices") || Is("loss-spreads") || Is("peer-unordered") ||
         Is("peer-shared-queue");
}

}  // namespace faulty
