// Locks several variables at once, without deadlock.
#pragma once

#include <chrono>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "tenon/host/internal/fork_aware_lock.h"
#include "tenon/host/internal/variable_state.h"

namespace tenon::internal {

// Belongs to the thread that made it. The variables must outlive it.
class VariableLocks {
 public:
  // A thread that already holds locks cannot keep to the global order, so it waits only this long.
  static constexpr std::chrono::seconds kNestedPatience{10};

  explicit VariableLocks(LockMode mode) : mode_(mode) {}
  VariableLocks(const VariableLocks&) = delete;
  VariableLocks& operator=(const VariableLocks&) = delete;
  ~VariableLocks();

  void Reserve(size_t count) { variables_.reserve(count); }
  void Add(VariableState& variable) { variables_.push_back(&variable); }

  // Locks all that were added, or none. A variable may be added twice only for a shared lock.
  absl::Status Acquire();

  // For the child of a fork, which goes on holding what the forking thread held.
  static void ReclaimAll();

 private:
  // Stops at the first that it cannot have, which `held_` then indexes.
  bool TryAll();
  absl::Status AcquireInOrder();
  absl::Status WaitFor(VariableState& variable) const;

  bool HandOver(VariableState* variable);
  void Release();

  const LockMode mode_;
  absl::InlinedVector<VariableState*, 4> variables_;
  // Read under another lock of this thread's, since asking again would queue behind a writer.
  std::vector<VariableState*> leaning_;
  size_t held_ = 0;  // While acquiring: the first this many are locked.
  // Links the locks that this thread holds.
  VariableLocks** list_ = nullptr;
  VariableLocks* outer_ = nullptr;
};

}  // namespace tenon::internal
