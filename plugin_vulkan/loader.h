// Finds the Vulkan loader at run time, so that the plugin loads on a machine without one.
#pragma once

#include "tenon/kernel_api/status.h"

struct VkInstance_T;

namespace tenon::vulkan {

// The type of vkGetInstanceProcAddr, through which every other Vulkan function is found.
using VoidFunction = void (*)();
using EntryPoint = VoidFunction (*)(VkInstance_T* instance, const char* name);

// The library stays loaded for the life of the process.
plugin::Result<EntryPoint> OpenLoader(const char* library = "libvulkan.so.1");

}  // namespace tenon::vulkan
