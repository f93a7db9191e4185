#include "tenon/kernel_api/plugin.h"

#include "tenon/examples/scalar/backend.h"
#include "tenon/variable_ops/register.h"

TN_DEFINE_PLUGIN("SCALAR", scalar::Platform<>, tenon::plugin::RegisterVariableOps<scalar::Backend>)
