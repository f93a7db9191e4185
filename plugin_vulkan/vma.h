// VulkanMemoryAllocator, set to find its functions at run time.
#pragma once

#define VK_NO_PROTOTYPES
#define VMA_DYNAMIC_VULKAN_FUNCTIONS 1
#define VMA_STATIC_VULKAN_FUNCTIONS 0
#define VMA_STATS_STRING_ENABLED 0
#define VMA_VULKAN_VERSION 1002000
#include <vma/vk_mem_alloc.h>
