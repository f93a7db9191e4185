// Assigning to several variables atomically.
//
// Each value is copied to a new buffer on its device, and the buffers are then swapped in. A value
// for which the device has no memory overwrites its variable's buffer instead, after the old
// contents have been copied to the host for a rollback.
#pragma once

#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "tenon/host/variable.h"

namespace tenon::internal {

// Calls `meanwhile` with the variables locked, once nothing else can fail. If it fails, no variable
// changes.
absl::Status AssignAllWith(std::vector<Assignment> assignments, ShapeCheck check,
                           absl::FunctionRef<absl::Status()> meanwhile);

// The part of AssignAllWith that needs the variables locked exclusively. Each value has its
// variable's dtype, and is on its variable's device or in host memory.
absl::Status CommitAssignments(std::span<Assignment> assignments, ShapeCheck check,
                               absl::FunctionRef<absl::Status()> while_locked_callback);

}  // namespace tenon::internal
