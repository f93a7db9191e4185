#include "tenon/plugin_vulkan/backend.h"

#include <sys/syscall.h>
#include <unistd.h>
#include <array>
#include <memory_resource>
#include <utility>

#include "tenon/kernel_api/exit_hook.h"
#include "tenon/plugin_vulkan/adapter.h"
#include "tenon/plugin_vulkan/gpu.h"
#include "tenon/plugin_vulkan/heap.h"
#include "tenon/plugin_vulkan/pipelines.h"
#include "tenon/plugin_vulkan/plan.h"
#include "tenon/plugin_vulkan/queue.h"

namespace tenon::vulkan {
namespace {

using plugin::Ending;
using plugin::Status;

constexpr uint32_t kGatherCode[] = {
#include "tenon/plugin_vulkan/gather_spirv/words.inc"
};
constexpr Routine kGather = {.shader = {DType::kUInt8, kGatherCode}};

}  // namespace

struct Backend::Parts {
  explicit Parts(const Gpu& gpu)
      : heap(gpu),
        pipelines(gpu),
        queue(gpu),
        exit_hook([this, &gpu](Ending ending) { OnExit(ending, gpu.instance()); }) {}

  // The main thread ends only in exit(), which next destroys what the driver has made for running
  // shaders, and the validation layer's tables. Until the rest of the driver goes, copies are safe.
  void OnExit(Ending ending, const Instance& instance) {
    const bool exit_begins = ending == Ending::kThread && syscall(SYS_gettid) == getpid();
    if (ending == Ending::kProcess || (exit_begins && instance.validates())) {
      pipelines.Close();
      heap.Close();
      queue.Close();
    } else if (exit_begins) {
      pipelines.Close();
      queue.SubmitOpenBatch();
    }
    queue.Drain();
  }

  Heap heap;
  Pipelines pipelines;
  Queue queue;  // Destroyed before the two above, since its work uses them.
  plugin::ExitHook exit_hook;
};

Backend::Backend(std::unique_ptr<const Gpu> gpu)
    : gpu_(std::move(gpu)), parts_(std::make_unique<Parts>(*gpu_)) {}

Backend::~Backend() = default;

plugin::Result<Backend::Parts*> Backend::Enter() const {
  TN_RETURN_IF_ERROR(gpu_->instance().CheckProcess());
  return parts_.get();
}

Status Backend::Run(const Routine& routine, const Plan& plan) {
  TN_ASSIGN_OR_RETURN(Parts* const parts, Enter());
  TN_ASSIGN_OR_RETURN(const vk::Pipeline pipeline, parts->pipelines.Get(routine, plan.variant));
  return parts->queue.Run(pipeline, plan.dispatches);
}

Status Backend::Map(const Routine& routine, const plugin::Scalars& scalars,
                    std::span<const plugin::Segment> segments) {
  std::array<std::byte, 2 * sizeof(Dispatch)> stack;  // So that a small op allocates nothing.
  std::pmr::monotonic_buffer_resource memory(stack.data(), stack.size());
  return Run(routine, PlanMap(routine.shader.dtype, scalars, segments, &memory));
}

Status Backend::Scatter(const Routine& routine, const plugin::Scalars& scalars,
                        const plugin::RowUpdate& update) {
  return Run(routine, PlanScatter(routine.shader.dtype, scalars, update));
}

Status Backend::Gather(const plugin::RowCopy& copy) { return Run(kGather, PlanGather(copy)); }

Backend::Description Backend::Describe() const { return vulkan::Describe(gpu_->adapter()); }

Backend::MemoryUsage Backend::Memory() const {
  return {.available = static_cast<int64_t>(Enter().ok() ? parts_->heap.Available() : 0),
          .total = static_cast<int64_t>(parts_->heap.Total())};
}

void* Backend::Allocate(size_t bytes) {
  if (!Enter().ok()) return nullptr;
  Address address = parts_->heap.Allocate(bytes);
  // Memory that the host has freed comes back once the queue is past it.
  if (address == 0 && Synchronize().ok()) address = parts_->heap.Allocate(bytes);
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr): the ABI's type.
}

void Backend::Free(void* address) {
  if (!Enter().ok()) return;
  if (AllocationNode allocation = parts_->heap.Release(AddressOf(address))) {
    parts_->queue.Free(std::move(allocation));
  }
}

Status Backend::Upload(void* dest, const void* source, size_t bytes) {
  TN_ASSIGN_OR_RETURN(Parts* const parts, Enter());
  TN_ASSIGN_OR_RETURN(const Region to, parts->heap.Find(AddressOf(dest), bytes));
  return parts->queue.Upload(to, source);
}

Status Backend::Download(void* dest, const void* source, size_t bytes) {
  TN_ASSIGN_OR_RETURN(Parts* const parts, Enter());
  TN_ASSIGN_OR_RETURN(const Region from, parts->heap.Find(AddressOf(source), bytes));
  return parts->queue.Download(dest, from);
}

Status Backend::Copy(void* dest, const void* source, size_t bytes) {
  TN_ASSIGN_OR_RETURN(Parts* const parts, Enter());
  TN_ASSIGN_OR_RETURN(const Region to, parts->heap.Find(AddressOf(dest), bytes));
  TN_ASSIGN_OR_RETURN(const Region from, parts->heap.Find(AddressOf(source), bytes));
  if (to.address == from.address) return {};
  if (to.address < from.address + bytes && from.address < to.address + bytes) {
    return plugin::InvalidArgument("the two ends of a copy overlap");
  }
  return parts->queue.Copy(to, from);
}

Backend::Ticket Backend::Mark() { return parts_->queue.Mark(); }

plugin::Result<bool> Backend::Poll(Ticket ticket) {
  TN_ASSIGN_OR_RETURN(Parts* const parts, Enter());
  return parts->queue.Poll(ticket);
}

Status Backend::Wait(Ticket ticket) {
  TN_ASSIGN_OR_RETURN(Parts* const parts, Enter());
  return parts->queue.Wait(ticket);
}

uint64_t Backend::Submissions() const { return parts_->queue.Submissions(); }

Status Backend::InjectFailure() {
  TN_ASSIGN_OR_RETURN(Parts* const parts, Enter());
  return parts->queue.InjectFailure();
}

}  // namespace tenon::vulkan
