#include "tenon/benchmarks/bare_dispatch.h"

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <utility>

#include "tenon/benchmarks/workloads.h"
#include "tenon/plugin_vulkan/buffer.h"
#include "tenon/plugin_vulkan/dispatch.h"
#include "tenon/plugin_vulkan/gpu.h"
#include "tenon/plugin_vulkan/instance.h"

namespace tenon::benchmarks {
namespace {

using vulkan::Gpu;

constexpr uint32_t kCode[] = {
#include "tenon/benchmarks/bare_dispatch_spirv/words.inc"
};

// The value is the number of arrays, as in bare_dispatch.glsl.
enum class Work : uint32_t { kAdd = 2, kAddSnapshot = 3, kAdam = 4 };

vk::raii::Pipeline CreatePipeline(const Gpu& gpu, Work work) {
  const auto module = gpu.device().createShaderModule(vk::ShaderModuleCreateInfo().setCode(kCode));
  const vk::SpecializationMapEntry entry = {.size = sizeof(work)};
  const auto constants = vk::SpecializationInfo().setMapEntries(entry).setData<Work>(work);
  return gpu.device().createComputePipeline(nullptr,
                                            {.stage = {.stage = vk::ShaderStageFlagBits::eCompute,
                                                       .module = module,
                                                       .pName = "main",
                                                       .pSpecializationInfo = &constants},
                                             .layout = gpu.pipeline_layout()});
}

class BareDispatch {
 public:
  BareDispatch(const std::shared_ptr<vulkan::Instance>& instance, Work work, int64_t size)
      : gpu_(instance, vulkan::SelectAdapters(instance->Adapters()).usable.at(0)),
        work_(work),
        bytes_(4 * size),
        pipeline_(CreatePipeline(gpu_, work)),
        pool_(gpu_.device(), {.queueFamilyIndex = gpu_.queue_family()}) {
    while (arrays_.size() < static_cast<size_t>(work)) {
      arrays_.emplace_back(gpu_, vulkan::Use::kTensors, bytes_);
    }
    Submit([this](const vk::raii::CommandBuffer& commands) {
      for (const vulkan::Buffer& array : arrays_) {
        commands.fillBuffer(array.region().buffer, 0, vk::WholeSize,
                            std::bit_cast<uint32_t>(.125F));
      }
    });
  }

  void Run(int64_t count) {
    Submit([&](const vk::raii::CommandBuffer& commands) {
      commands.bindPipeline(vk::PipelineBindPoint::eCompute, pipeline_);
      for (int64_t i = 0; i < count; ++i) {
        RecordStep(commands);
        if (work_ == Work::kAddSnapshot) std::swap(arrays_[0], arrays_[2]);  // The next snapshot.
      }
    });
  }

 private:
  void RecordStep(const vk::raii::CommandBuffer& commands) const {
    using enum vk::PipelineStageFlagBits;
    using Access = vk::AccessFlagBits;
    const vk::MemoryBarrier barrier = {
        .srcAccessMask = Access::eShaderWrite | Access::eTransferWrite,
        .dstAccessMask = Access::eShaderRead | Access::eShaderWrite};
    commands.pipelineBarrier(eComputeShader | eTransfer, eComputeShader, {}, barrier, {}, {});
    for (uint64_t done = 0; done < bytes_; done += vulkan::kMaxDispatchBytes) {
      std::array<uint64_t, 4> addresses = {};
      std::ranges::transform(arrays_, addresses.begin(),
                             [done](const auto& array) { return array.region().address + done; });
      commands.pushConstants<uint64_t>(gpu_.pipeline_layout(), vk::ShaderStageFlagBits::eCompute, 0,
                                       addresses);
      const uint64_t bytes = std::min<uint64_t>(vulkan::kMaxDispatchBytes, bytes_ - done);
      commands.dispatch(bytes / vulkan::kGroupBytes, 1, 1);
    }
  }

  template <class Record>
  void Submit(Record record) const {
    const vk::raii::CommandBuffer commands = std::move(
        gpu_.device().allocateCommandBuffers({.commandPool = pool_, .commandBufferCount = 1})[0]);
    commands.begin({});
    record(commands);
    commands.end();
    const vk::raii::Queue queue(gpu_.device(), gpu_.queue_family(), 0);
    queue.submit(vk::SubmitInfo().setCommandBuffers(*commands));
    queue.waitIdle();
  }

  Gpu gpu_;
  Work work_;
  uint64_t bytes_;  // A multiple of a workgroup's.
  vk::raii::Pipeline pipeline_;
  vk::raii::CommandPool pool_;
  std::vector<vulkan::Buffer> arrays_;
};

template <class Body>
absl::Status Attempt(const Body& body) {
  const plugin::Status status = vulkan::Attempt(body);
  return {static_cast<absl::StatusCode>(status.code()), status.message()};
}

absl::StatusOr<Loop> Prepare(Work work, int64_t size) {
  std::shared_ptr<BareDispatch> bare;
  TN_RETURN_IF_ERROR(Attempt([&] {
    TN_ASSIGN_OR_RETURN(const vulkan::EntryPoint entry_point, vulkan::OpenLoader());
    TN_ASSIGN_OR_RETURN(const auto instance,
                        vulkan::Instance::Create(entry_point, vulkan::Validation::kOff));
    bare = std::make_shared<BareDispatch>(instance, work, size);
    return plugin::Status();
  }));
  return [bare](int64_t count) {
    return Attempt([&] {
      bare->Run(count);
      return plugin::Status();
    });
  };
}

}  // namespace

void AddBareDispatches(Device& vulkan, std::vector<Entry>& entries) {
  const auto add = [&](const char* workload, Work work, int64_t size) {
    entries.push_back(
        {workload, SizeName(size), kBareDispatch, &vulkan, [=] { return Prepare(work, size); }});
  };
  for (const int64_t size : {1 << 20, 1 << 24, 1 << 26}) {
    add("add", Work::kAdd, size);
    add("add-snapshot", Work::kAddSnapshot, size);
  }
  for (const int64_t size : {1 << 20, 1 << 24}) add("adam", Work::kAdam, size);
}

}  // namespace tenon::benchmarks
