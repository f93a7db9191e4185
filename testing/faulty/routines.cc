// The correct loops and kernels, which every fault starts from.
#include "tenon/testing/faulty/backend.h"
#include "tenon/testing/faulty/kernels.h"
#include "tenon/variable_ops/register.h"

namespace faulty {

template <class Rules>
Backend::Routine Backend::Find(int rule, DType dtype) {
  return {scalar::Backend::Find<Rules>(rule, dtype), &Rules::kRules[rule], dtype};
}

template Backend::Routine Backend::Find<Arithmetic>(int rule, DType dtype);
template Backend::Routine Backend::Find<Optimizers>(int rule, DType dtype);

Status RegisterCorrectKernels() { return RegisterVariableOps<Backend>(kDeviceType); }

}  // namespace faulty
