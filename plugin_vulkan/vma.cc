#define VMA_IMPLEMENTATION
#include "tenon/plugin_vulkan/vma.h"
