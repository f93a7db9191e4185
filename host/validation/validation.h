// The validation layer watches plugins, and names their mistakes. docs/checks.md lists them.
//
// TENON_VALIDATE=1 or TENON_VALIDATE=shadow turns it on for any program. A finding is printed, and
// fails the op that it belongs to.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace tenon::validation {

struct Options {
  bool shadow = false;  // Repeat each op on the reference, and compare.
  bool print = true;
};

// Turns the layer on for good. It must come before the first plugin is loaded.
absl::Status Enable(const Options& options = {});

// The first few findings since the last call.
std::vector<std::string> TakeFindings();

// A kernel may keep this many statuses, and as many buffers of its own, from one run to the next.
inline constexpr int kHandlesThatMayBeKept = 8;

// How many handles kernels have now. A leak makes it grow without end, and a cache does not.
int CountKeptHandles();

// For a crash handler: whether the address is in a buffer on some device. It never waits, and may
// miss one that another thread is allocating.
bool IsDeviceAddress(const void* address);

// While one lives, the layer adds no transfers and no waits, which would hide a plugin's mistakes
// of ordering. Tensors that are made meanwhile must not outlive it.
class HandsOff {
 public:
  HandsOff();
  HandsOff(const HandsOff&) = delete;
  HandsOff& operator=(const HandsOff&) = delete;
  ~HandsOff();
};

// Fails one step of this thread's ops, in the plugin's place. It needs the layer to be on.
class Injection {
 public:
  enum class Kind {
    kAllocation,
    kCopy,        // A transfer, or a functor that fills a new buffer.
    kSubmission,  // A kernel's queued work. That loses the device, until the injection ends.
  };

  // `skip` steps of the kind succeed first.
  Injection(Kind kind, int skip);
  Injection(const Injection&) = delete;
  Injection& operator=(const Injection&) = delete;
  ~Injection();

  bool has_fired() const;
};

}  // namespace tenon::validation
