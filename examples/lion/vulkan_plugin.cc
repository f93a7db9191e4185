#include "tenon/examples/lion/register.h"
#include "tenon/kernel_api/plugin.h"
#include "tenon/plugin_vulkan/backend.h"
#include "tenon/plugin_vulkan/platform.h"

TN_DEFINE_PLUGIN("LION_VULKAN", tenon::vulkan::Platform, lion::Register<tenon::vulkan::Backend>)
