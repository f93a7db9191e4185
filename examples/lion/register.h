#pragma once

#include "tenon/examples/lion/lion.h"
#include "tenon/variable_ops/register.h"

namespace lion {

// Every standard op, and Lion's.
template <tenon::plugin::Backend B>
tenon::plugin::Status Register(const char* device_type) {
  TN_RETURN_IF_ERROR(tenon::plugin::RegisterVariableOps<B>(device_type));
  TN_RETURN_IF_ERROR(tenon::plugin::DefineOptimizerOps<Rules>());
  return tenon::plugin::RegisterOptimizers<B, Rules>(device_type);
}

}  // namespace lion
