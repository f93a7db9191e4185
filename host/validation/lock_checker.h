// Checks that a kernel's own lock requests would suffice in TensorFlow.
//
// Tenon's host locks every variable for the whole kernel, so wrong requests do no harm in it. This
// class tracks the mutexes that TensorFlow would hold after the same calls.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/host/internal/observer.h"

namespace tenon::validation {

using LockEvent = internal::Observer::LockEvent;

// The properties of one op call that determine which locks it needs.
struct LockedOp {
  struct Input {
    const void* variable = nullptr;  // Identifies the variable. Null for any other input.
    std::string_view variable_name;
    bool is_reference = false;
  };

  std::string_view name;
  std::vector<Input> inputs;
  std::optional<bool> use_locking;  // Absent if the op has no such attribute.
  bool is_known_to_write = false;   // False for reads, and for ops that a plugin defines.
  // Rule 4 of the contract applies, so a resource variable is never written under a shared lock.
  bool must_be_atomic = false;
};

// Lasts for one run of a kernel. Each check returns a description of the violation, or "".
class LockChecker {
 public:
  explicit LockChecker(LockedOp op);

  std::string CheckCall(const LockEvent& event);
  // For when the kernel has returned.
  std::string CheckReturn() const;

  // The inputs that were accessed under the newest holder, and must not be written after its
  // release.
  std::vector<int> GetGuardedInputs() const;

 private:
  struct Holder {
    std::vector<int> requested_inputs;
    std::vector<int> locked_inputs;  // Those whose mutex TensorFlow takes.
    std::vector<int> guarded_inputs;
    bool exclusive;
    bool sparse;
  };

  std::string CheckLock(const LockEvent& event);
  std::string CheckGet(const LockEvent& event);
  std::string CheckRelease();
  // For the functions that take the variable's mutex themselves.
  std::string CheckSelfLockingCall(std::string_view function, const LockEvent& event);

  // Null unless the op needs an exclusive lock on the variable at `input`.
  const char* FindReasonForExclusiveLock(int input, bool sparse) const;
  std::string ExplainMissingLock(int input) const;

  bool IsVariable(int input) const;
  // The holder that has the mutex of the variable at `input`, or null.
  Holder* FindHolder(int input);
  std::string DescribeInput(int input) const;

  const LockedOp op_;
  std::vector<Holder> holders_;  // Oldest first. A release is taken to be of the newest.
  std::vector<int> released_inputs_;
};

}  // namespace tenon::validation
