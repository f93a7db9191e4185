// Intercepts the dlopen calls of chosen libraries, and of no others.
#pragma once

#include <string>

namespace tenon::internal {

// Runs before the real dlopen, and returns the file name to pass to it. `caller_address` is the
// return address of the call.
using DlopenHook = const char* (*)(const char* name, int flags, const void* caller_address);

// Redirects dlopen to `hook` in each library that follows `first_library` in the load order. Call
// it from that library's initializer, so that all of them belong to one dlopen call. The process
// has one hook.
void InstallDlopenHook(const std::string& first_library, DlopenHook hook);

}  // namespace tenon::internal
