// The meaning of assign, update and read: when a buffer is shared, and when a functor copies it.
//
// The variables are locked already. Each function installs a new buffer last, so it has changed
// nothing if it fails.
#pragma once

#include "absl/status/status.h"
#include "tenon/host/internal/context.h"
#include "tenon/host/internal/observer.h"
#include "tenon/kernel_api/c/extension.h"

namespace tenon::internal {

absl::Status ReadVariable(TF_OpKernelContext& ctx, int input, int output, TN_CopyFunctor copy);
absl::Status AssignVariables(TF_OpKernelContext& ctx, int first_variable, int first_value,
                             int count, bool validate_shape, TN_CopyFunctor copy);
absl::Status UpdateVariable(TF_OpKernelContext& ctx, int input, int value_input,
                            TN_UpdateFunctor update, void* user_data);
absl::Status GetDenseBuffers(TF_OpKernelContext& ctx, int variables, int first_operand,
                             int operands, TN_CopyFunctor copy, TN_Buffer* buffers);

inline void NotifyObserver(const void* ctx, const Observer::LockEvent& event) {
  if (observer != nullptr) [[unlikely]]
    observer->OnLock(ctx, event);
}

// Tells both the context and the plugin.
inline void Report(TF_OpKernelContext* ctx, const absl::Status& outcome, TF_Status* status) {
  ctx->Fail(outcome);
  *status = outcome;
}

}  // namespace tenon::internal
