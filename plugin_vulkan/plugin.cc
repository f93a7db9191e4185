#include "tenon/kernel_api/plugin.h"
#include "tenon/plugin_vulkan/backend.h"
#include "tenon/plugin_vulkan/platform.h"
#include "tenon/variable_ops/register.h"

TN_DEFINE_PLUGIN("VULKAN", tenon::vulkan::Platform,
                 tenon::plugin::RegisterVariableOps<tenon::vulkan::Backend>)
