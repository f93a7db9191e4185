#include "tenon/kernel_api/plugin.h"

#include "tenon/plugin_cpu/backend.h"
#include "tenon/plugin_cpu/platform.h"
#include "tenon/variable_ops/register.h"

TN_DEFINE_PLUGIN("EIGEN", tenon::cpu::Platform,
                 tenon::plugin::RegisterVariableOps<tenon::cpu::Backend>)
