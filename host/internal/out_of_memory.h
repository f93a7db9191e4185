// Reads and assigns for a device that has no memory for a second copy of a variable.
#pragma once

#include "absl/status/status.h"
#include "tenon/host/internal/context.h"

namespace tenon::internal {

// Whether the op replaces its variables' values. Its inputs are the variables and then the values.
bool IsAssignKernel(const Kernel& kernel);

// Runs an assign op without its kernel, so that values may still be in host memory.
absl::Status AssignWithoutKernel(TF_OpKernelContext& ctx);

// For an op that failed because its device is out of memory. Completes an assign without a copy,
// and a read with a copy in host memory. Returns `ctx.status` for any other op or error.
absl::Status RecoverFromOutOfMemory(TF_OpKernelContext& ctx);

}  // namespace tenon::internal
