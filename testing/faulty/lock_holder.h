// The C ABI's functions for locked variables, with every argument open to a fault.
#pragma once

#include <memory>
#include <vector>

#include "tenon/testing/faulty/kernels.h"

namespace faulty {

struct ReleaseLockHolder {
  void operator()(TF_VariableInputLockHolder* holder) const {
    host.TF_ReleaseVariableInputLockHolder(holder);
  }
};

using LockHolder = std::unique_ptr<TF_VariableInputLockHolder, ReleaseLockHolder>;

struct LockOptions {
  bool exclusive = true;  // `do_lock` for a lock, and `lock_held` for a get.
  bool sparse = false;
  TN_CopyFunctor copy = RawCopy;
};

// An error stays on the context, so the next GetVariable returns it.
inline LockHolder LockInputs(const Context& ctx, const std::vector<int>& inputs,
                             const LockOptions& options) {
  TF_VariableInputLockHolder* holder = nullptr;
  host.TF_MaybeLockVariableInputMutexesInOrder(ctx.handle(), options.exclusive, options.sparse,
                                               inputs.data(), inputs.size(), options.copy, &holder,
                                               ctx.status().get());
  return LockHolder(holder);
}

inline Result<MutableTensor> GetVariable(const Context& ctx, int input,
                                         const LockOptions& options) {
  TF_Tensor* handle = nullptr;
  host.TF_GetInputTensorFromVariable(ctx.handle(), input, options.exclusive, /*is_variant=*/false,
                                     options.sparse, options.copy, &handle, ctx.status().get());
  return ctx.Adopt<MutableTensor>(handle);
}

}  // namespace faulty
