// An open device: the Vulkan objects that buffers, pipelines and batches are made from.
#pragma once

#include <memory>

#include "tenon/plugin_vulkan/adapter.h"
#include "tenon/plugin_vulkan/instance.h"
#include "tenon/plugin_vulkan/vma.h"
#include "tenon/plugin_vulkan/vulkan.h"

namespace tenon::vulkan {

// Outlives all that is made from it. Thread-safe.
class Gpu {
 public:
  // The adapter is one that SelectAdapters found usable.
  Gpu(std::shared_ptr<const Instance> instance, Adapter adapter);

  const Instance& instance() const { return *instance_; }
  const Adapter& adapter() const { return adapter_; }
  uint32_t queue_family() const { return queue_family_; }
  const vk::raii::Device& device() const { return device_; }
  // Every shader's: push constants, and no descriptors.
  vk::PipelineLayout pipeline_layout() const { return pipeline_layout_; }
  VmaAllocator allocator() const { return allocator_.get(); }

 private:
  std::shared_ptr<const Instance> instance_;
  Adapter adapter_;
  uint32_t queue_family_;
  vk::raii::Device device_;
  vk::raii::PipelineLayout pipeline_layout_;
  std::unique_ptr<VmaAllocator_T, void (*)(VmaAllocator)> allocator_;
};

}  // namespace tenon::vulkan
