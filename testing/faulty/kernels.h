// Faulty kernels, which outrank the correct ones for some ops and dtypes.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "tenon/kernel_api/registration.h"
#include "tenon/testing/faulty/backend.h"
#include "tenon/variable_ops/copy.h"

namespace faulty {

Status RegisterCorrectKernels();

// Each registers the chosen fault's kernels, if the fault is of its kind.
Status RegisterArithmeticFault();
Status RegisterDenseFault();
Status RegisterLockFault();
Status RegisterLockRequestFault();
Status RegisterReferenceFault();
Status RegisterSliceFault();
Status RegisterSparseFault();

// Has the attributes of the correct kernel K, but runs kRun(correct kernel, context) instead.
template <class K, Result<K> (*kCreate)(const Attributes&), auto kRun>
struct Variant {
  static Result<Variant> Create(const Attributes& attributes) {
    TN_ASSIGN_OR_RETURN(K correct, kCreate(attributes));
    return Variant{std::move(correct)};
  }

  Status Run(const Context& ctx) const { return kRun(correct, ctx); }

  K correct;
};

template <Kernel K>
Status Override(const char* op, DTypeSet dtypes,
                const std::vector<std::string>& host_memory = {"resource"}) {
  for (const DType dtype : kElementDTypes) {
    if (!dtypes.contains(dtype)) continue;
    TN_RETURN_IF_ERROR(
        RegisterKernel<K>({op, kDeviceType, {{"dtype", dtype}}, host_memory, /*priority=*/1}));
  }
  return {};
}

// A correct copy functor, for kernels that call the C ABI themselves.
inline void RawCopy(TF_OpKernelContext* handle, TF_Tensor* source, TF_Tensor* dest) {
  const Context ctx(handle);
  const Status status = CopyOn(ctx)(Tensor(source), MutableTensor(dest));
  if (!status.ok()) ctx.Fail(status);
}

}  // namespace faulty
