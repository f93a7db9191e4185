#include "tenon/examples/lion/register.h"
#include "tenon/kernel_api/plugin.h"
#include "tenon/plugin_cpu/backend.h"
#include "tenon/plugin_cpu/platform.h"

TN_DEFINE_PLUGIN("LION_CPU", tenon::cpu::Platform, lion::Register<tenon::cpu::Backend>)
