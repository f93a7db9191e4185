// Vulkan-Hpp, and the bridge from its exceptions to statuses.
//
// The classes that wrap Vulkan objects throw as Vulkan-Hpp does. Their callers use Attempt.
#pragma once

#define VK_NO_PROTOTYPES
#define VULKAN_HPP_ENABLE_DYNAMIC_LOADER_TOOL 0
#define VULKAN_HPP_NO_CONSTRUCTORS
#define VULKAN_HPP_NO_SMART_HANDLE
#define VULKAN_HPP_NO_SPACESHIP_OPERATOR
#include <vulkan/vulkan_raii.hpp>

#include "tenon/kernel_api/status.h"

namespace tenon::vulkan {

// Throws if a function of the C API failed.
inline void Check(VkResult result, const char* function) {
  vk::detail::resultCheck(static_cast<vk::Result>(result), function);
}

// Runs `body`, which returns a Status, turning what it throws into an error.
template <class Body>
plugin::Status Attempt(Body&& body) noexcept {
  return plugin::CatchAll([&]() -> plugin::Status {
    try {
      return body();
    } catch (const vk::SystemError& error) {
      const bool no_memory = error.code() == vk::Result::eErrorOutOfHostMemory ||
                             error.code() == vk::Result::eErrorOutOfDeviceMemory;
      return plugin::Error(no_memory ? TF_RESOURCE_EXHAUSTED : TF_INTERNAL, error.what());
    }
  });
}

}  // namespace tenon::vulkan
