#include "tenon/plugin_vulkan/batch.h"

#include <array>
#include <utility>

namespace tenon::vulkan {
namespace {

using Stages = vk::PipelineStageFlagBits;
using Accesses = vk::AccessFlagBits;

constexpr vk::PipelineStageFlags kDeviceStages = Stages::eComputeShader | Stages::eTransfer;
constexpr vk::AccessFlags kDeviceWrites = Accesses::eShaderWrite | Accesses::eTransferWrite;
constexpr vk::AccessFlags kDeviceAccesses =
    kDeviceWrites | Accesses::eShaderRead | Accesses::eTransferRead;

}  // namespace

Batch::Batch(const Gpu& gpu)
    : layout_(gpu.pipeline_layout()),
      pool_(gpu.device(), {.flags = vk::CommandPoolCreateFlagBits::eTransient,
                           .queueFamilyIndex = gpu.queue_family()}),
      commands_(std::move(
          gpu.device().allocateCommandBuffers({.commandPool = pool_, .commandBufferCount = 1})[0])),
      uploads_(gpu, Use::kUpload, kStagingBytes),
      downloads_(gpu, Use::kDownload, kStagingBytes + sizeof(round_)),
      receipt_(downloads_.region().Slice(kStagingBytes, sizeof(round_))),
      trace_(BatchTrace::IfWanted(gpu, kFullCommands)) {
  downloads_.Write(receipt_, &round_);
  downloads_.Flush(receipt_);
}

// Staged bytes have one writer and one reader, on opposite sides of the submission, so only the
// other end of a transfer can be a hazard.

void Batch::Upload(const Region& dest, const void* source) {
  Admit("upload", std::array{Write(dest.address, dest.bytes)}, dest.bytes);
  RecordCopy(dest, Stage(source, dest.bytes));
}

void Batch::Download(void* dest, const Region& source) {
  Admit("download", std::array{Read(source.address, source.bytes)}, source.bytes);
  deliveries_.push_back({dest, Reserve(downloads_, source.bytes)});
  RecordCopy(deliveries_.back().staged, source);
}

void Batch::Copy(const Region& dest, const Region& source) {
  Admit("memcpy", std::array{Write(dest.address, dest.bytes), Read(source.address, source.bytes)},
        dest.bytes);
  RecordCopy(dest, source);
}

void Batch::Run(vk::Pipeline pipeline, const Dispatch& dispatch) {
  const auto& [slots, source, operand] = dispatch.footprint;
  Admit("dispatch", std::array{slots[0], slots[1], slots[2], slots[3], source, operand},
        uint64_t{dispatch.groups} * kGroupBytes + dispatch.repeats * kRepeatBytes);

  Arguments arguments = dispatch.arguments;
  if (!dispatch.table.empty()) {
    arguments.table = Stage(dispatch.table.data(), dispatch.table.size()).address;
  }
  if (std::exchange(bound_, pipeline) != pipeline) {
    commands_.bindPipeline(vk::PipelineBindPoint::eCompute, pipeline);
  }
  commands_.pushConstants<Arguments>(layout_, vk::ShaderStageFlagBits::eCompute, 0, arguments);
  commands_.dispatch(dispatch.groups, 1, 1);
}

void Batch::InjectFailure() {
  Admit("injected failure", {}, 0);
  omits_completion_marker_ = true;
}

void Batch::Keep(AllocationNode allocation) {
  bytes_ += allocation.mapped().region().bytes;
  kept_.insert(std::move(allocation));
}

vk::CommandBuffer Batch::Close() {
  if (trace_ != nullptr) trace_->AfterLastCommand(commands_);
  Barrier(kDeviceStages, kDeviceAccesses);
  ++round_;
  if (!omits_completion_marker_)
    commands_.fillBuffer(receipt_.buffer, receipt_.offset, receipt_.bytes, round_);
  // A barrier also orders later submissions, so the next batch starts with no hazards.
  Barrier(kDeviceStages | Stages::eHost, kDeviceAccesses | Accesses::eHostRead);
  commands_.end();
  uploads_.Flush(uploads_.region().Slice(0, staged_));
  return commands_;
}

void Batch::Finish() {
  uint32_t round = 0;
  downloads_.Read(&round, receipt_);
  if (round != round_) throw vk::DeviceLostError("work was reported complete that had not run");
  for (const auto& [dest, staged] : deliveries_) downloads_.Read(dest, staged);
  pool_.reset();
  deliveries_.clear();
  kept_.clear();
  staged_ = 0;
  command_count_ = 0;
  bytes_ = 0;
  bound_ = nullptr;
}

Region Batch::Reserve(const Buffer& staging, size_t bytes) {
  const Region region = staging.region().Slice(staged_, bytes);
  staged_ += DivideRoundingUp(bytes, kBlockBytes) * kBlockBytes;
  return region;
}

Region Batch::Stage(const void* source, size_t bytes) {
  const Region region = Reserve(uploads_, bytes);
  uploads_.Write(region, source);
  return region;
}

void Batch::Admit(const char* name, std::span<const Access> accesses, uint64_t bytes) {
  if (command_count_++ == 0) {
    commands_.begin({.flags = vk::CommandBufferUsageFlagBits::eOneTimeSubmit});
  }
  if (trace_ != nullptr) trace_->BeforeCommand(commands_, name);
  if (hazards_.NeedsBarrier(accesses)) Barrier(kDeviceStages, kDeviceAccesses);
  hazards_.Record(accesses);
  bytes_ += bytes;
}

// Makes `accesses` in `stages` wait for every command so far.
void Batch::Barrier(vk::PipelineStageFlags stages, vk::AccessFlags accesses) {
  const vk::MemoryBarrier barrier = {.srcAccessMask = kDeviceWrites, .dstAccessMask = accesses};
  commands_.pipelineBarrier(kDeviceStages, stages, {}, barrier, {}, {});
  hazards_.Clear();
}

void Batch::RecordCopy(const Region& dest, const Region& source) {
  commands_.copyBuffer(source.buffer, dest.buffer,
                       vk::BufferCopy{source.offset, dest.offset, dest.bytes});
}

}  // namespace tenon::vulkan
