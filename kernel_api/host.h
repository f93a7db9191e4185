// The functions of the host that loaded this plugin.
#pragma once

#include "tenon/kernel_api/c/bind.h"

namespace tenon::plugin {

// Bound by SE_InitPlugin. Hidden, so that each plugin in a process has its own.
[[gnu::visibility("hidden")]] inline TN_Host host;

// Whether the host is Tenon's, and so has the TN_ table and makes the contract's checks itself.
inline bool HostIsTenon() { return host.extension != nullptr; }

// Tells the user something while the plugin loads. Only Tenon's host listens.
inline void AddNote(const char* text) {
  if (HostIsTenon()) host.extension->TN_AddNote(text);
}

}  // namespace tenon::plugin
