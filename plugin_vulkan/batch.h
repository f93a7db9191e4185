// The commands of one submission, and all that must last until the device has run them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "tenon/plugin_vulkan/allocation.h"
#include "tenon/plugin_vulkan/batch_trace.h"
#include "tenon/plugin_vulkan/buffer.h"
#include "tenon/plugin_vulkan/dispatch.h"
#include "tenon/plugin_vulkan/gpu.h"
#include "tenon/plugin_vulkan/hazards.h"
#include "tenon/plugin_vulkan/vulkan.h"

namespace tenon::vulkan {

// Goes round: record commands, Close, wait for the device, Finish. Commands take effect in the
// order of recording. The caller checks HasRoom for what a command stages, and provides the lock.
class Batch {
 public:
  // The work that makes a batch full.
  static constexpr uint64_t kFullBytes = uint64_t{64} << 20;

  explicit Batch(const Gpu& gpu);

  bool HasRoom(size_t staging_bytes) const { return staged_ + staging_bytes <= kStagingBytes; }
  // Whether there is enough here to be worth a submission.
  bool IsFull() const { return command_count_ >= kFullCommands || bytes_ >= kFullBytes; }

  void Upload(const Region& dest, const void* source);
  void Download(void* dest, const Region& source);
  void Copy(const Region& dest, const Region& source);
  void Run(vk::Pipeline pipeline, const Dispatch& dispatch);
  // Makes the batch appear to have been dropped by a reset of the device, so that Finish throws.
  void InjectFailure();

  // Frees `allocation` in Finish. Unlike the commands, this may follow Close.
  void Keep(AllocationNode allocation);

  vk::CommandBuffer Close();
  // Delivers the downloads, and leaves the batch empty. Throws if the device did not get to its
  // end.
  void Finish();

  // Null unless a trace is being written.
  BatchTrace* trace() const { return trace_.get(); }

 private:
  static constexpr int kFullCommands = 256;
  // Repeats of a row may all fall to one invocation, so each takes as long as this much dense work.
  static constexpr uint64_t kRepeatBytes = 8 << 10;

  struct Delivery {
    void* dest;
    Region staged;
  };

  Region Reserve(const Buffer& staging, size_t bytes);
  Region Stage(const void* source, size_t bytes);
  // Comes before each command, and puts a barrier there if one is needed.
  void Admit(const char* name, std::span<const Access> accesses, uint64_t bytes);
  void Barrier(vk::PipelineStageFlags stages, vk::AccessFlags accesses);
  void RecordCopy(const Region& dest, const Region& source);

  vk::PipelineLayout layout_;
  vk::raii::CommandPool pool_;
  vk::raii::CommandBuffer commands_;
  Buffer uploads_;
  Buffer downloads_;
  // The last command writes `round_` here. Work that a device drops as it is reset may still be
  // signalled as complete, and the downloads would then be those of an earlier round.
  Region receipt_;
  uint32_t round_ = 0;
  bool omits_completion_marker_ = false;
  std::unique_ptr<BatchTrace> trace_;

  size_t staged_ = 0;  // The next free offset in both staging buffers.
  int command_count_ = 0;
  uint64_t bytes_ = 0;  // Worked on, or kept from being freed.
  vk::Pipeline bound_;
  Hazards hazards_;
  std::vector<Delivery> deliveries_;
  AllocationsByAddress kept_;
};

}  // namespace tenon::vulkan
