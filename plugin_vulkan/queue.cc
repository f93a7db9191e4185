#include "tenon/plugin_vulkan/queue.h"

#include <algorithm>
#include <utility>

#include "tenon/kernel_api/exit_hook.h"

namespace tenon::vulkan {
namespace {

using plugin::Status;

vk::raii::Semaphore CreateTimeline(const vk::raii::Device& device) {
  const vk::SemaphoreTypeCreateInfo type = {.semaphoreType = vk::SemaphoreType::eTimeline};
  return device.createSemaphore({.pNext = &type});
}

Status Lost(const Status& cause) noexcept {
  return plugin::CatchAll(
      [&] { return plugin::Error(TF_INTERNAL, "the Vulkan device is lost: ", cause.message()); });
}

}  // namespace

Queue::Queue(const Gpu& gpu)
    : gpu_(gpu),
      queue_(gpu.device(), gpu.queue_family(), 0),
      timeline_(CreateTimeline(gpu.device())) {
  batches_.reserve(kBatches);
  while (batches_.size() < kBatches) batches_.emplace_back(gpu);
}

Queue::~Queue() {
  (void)Attempt([this] {
    queue_.waitIdle();
    return Status();
  });
}

template <class Body>
Status Queue::Guarded(Body body) {
  Lock lock(mutex_);
  if (!failure_.ok()) return failure_;
  const Status status = Attempt([&] {
    body(lock);
    return gpu_.instance().Verdict();
  });
  if (!lock.owns_lock()) lock.lock();
  if (!status.ok() && failure_.ok()) failure_ = Lost(status);
  return failure_;
}

template <class Record>
Status Queue::Append(size_t staging_bytes, Record record) {
  return Guarded([&](Lock& lock) {
    while (failure_.ok()) {
      if (submitted_ - finished_ == kBatches) {
        AwaitOldest(lock);
      } else if (Batch& batch = BatchOf(submitted_ + 1); batch.HasRoom(staging_bytes)) {
        recorded_ = submitted_ + 1;
        record(batch);
        if (batch.IsFull()) Submit();
        return;
      } else {
        Submit();
      }
    }
  });
}

// A large transfer goes round the ring, so the host copies one piece while the device copies
// another.

Status Queue::Upload(const Region& dest, const void* source) {
  for (uint64_t done = 0; done < dest.bytes; done += kStagingBytes) {
    const Region piece = dest.Slice(done, std::min(kStagingBytes, dest.bytes - done));
    TN_RETURN_IF_ERROR(Append(piece.bytes, [&](Batch& batch) {
      batch.Upload(piece, static_cast<const std::byte*>(source) + done);
    }));
  }
  return {};
}

Status Queue::Download(void* dest, const Region& source) {
  for (uint64_t done = 0; done < source.bytes; done += kStagingBytes) {
    const Region piece = source.Slice(done, std::min(kStagingBytes, source.bytes - done));
    TN_RETURN_IF_ERROR(Append(piece.bytes, [&](Batch& batch) {
      batch.Download(static_cast<std::byte*>(dest) + done, piece);
    }));
  }
  return {};
}

Status Queue::Copy(const Region& dest, const Region& source) {
  for (uint64_t done = 0; done < dest.bytes; done += Batch::kFullBytes) {
    const uint64_t bytes = std::min(Batch::kFullBytes, dest.bytes - done);
    TN_RETURN_IF_ERROR(Append(
        0, [&](Batch& batch) { batch.Copy(dest.Slice(done, bytes), source.Slice(done, bytes)); }));
  }
  return {};
}

Status Queue::Run(vk::Pipeline pipeline, std::span<const Dispatch> dispatches) {
  for (const Dispatch& dispatch : dispatches) {
    TN_RETURN_IF_ERROR(
        Append(dispatch.table.size(), [&](Batch& batch) { batch.Run(pipeline, dispatch); }));
  }
  return {};
}

void Queue::Free(AllocationNode allocation) {
  {
    // A lost device may still be running earlier batches, so it keeps the memory too.
    const Lock lock(mutex_);
    if (failure_.ok() && finished_ == recorded_) {
      allocation = {};
      return;
    }
    BatchOf(recorded_).Keep(std::move(allocation));
  }
  (void)Guarded([this](Lock&) {
    if (recorded_ > submitted_ && BatchOf(recorded_).IsFull()) Submit();
    FinishCompleted();
  });
}

plugin::Result<bool> Queue::Poll(Ticket ticket) {
  const Status status = Guarded([&](Lock&) {
    if (ticket > submitted_ && recorded_ > submitted_) Submit();
    FinishCompleted();
  });
  // TensorFlow goes on polling as the process exits, and would abort on an error.
  if (!status.ok() && status.code() != TF_CANCELLED) return status;
  return ticket <= finished_;
}

Status Queue::Wait(Ticket ticket) {
  return Guarded([&](Lock& lock) {
    if (ticket > submitted_ && recorded_ > submitted_) Submit();
    const Ticket last = std::min<Ticket>(ticket, submitted_);
    while (failure_.ok() && finished_ < last) AwaitOldest(lock);
  });
}

Status Queue::InjectFailure() {
  return Append(0, [](Batch& batch) { batch.InjectFailure(); });
}

void Queue::SubmitOpenBatch() {
  (void)Guarded([this](Lock&) {
    if (recorded_ > submitted_) Submit();
  });
}

void Queue::Close() {
  const Lock lock(mutex_);
  if (!failure_.ok()) return;
  failure_ = plugin::CatchAll([] { return plugin::Error(TF_CANCELLED, "the process is exiting"); });
}

void Queue::Drain() const {
  (void)Attempt([this] {
    if (finished_ < submitted_) WaitForTimeline(submitted_);
    return Status();
  });
}

void Queue::WaitForTimeline(Ticket ticket) const {
  const auto wait = vk::SemaphoreWaitInfo().setSemaphores(*timeline_).setValues(ticket);
  (void)gpu_.device().waitSemaphores(wait, UINT64_MAX);
}

void Queue::Submit() {
  plugin::ExitHook::WatchThisThread();
  const Ticket ticket = submitted_ + 1;
  const vk::CommandBuffer commands = BatchOf(ticket).Close();
  const auto signal = vk::TimelineSemaphoreSubmitInfo().setSignalSemaphoreValues(ticket);
  queue_.submit(
      vk::SubmitInfo{.pNext = &signal}.setCommandBuffers(commands).setSignalSemaphores(*timeline_));
  submitted_ = ticket;
  if (BatchTrace* trace = BatchOf(ticket).trace()) trace->AfterSubmission();
}

Queue::Ticket Queue::LastCompleted() const {
  const Ticket completed = timeline_.getCounterValue();
  // A driver may release the waiters of a lost device by signalling the highest value.
  if (completed > submitted_) throw vk::DeviceLostError("the timeline ran ahead of its work");
  return completed;
}

void Queue::FinishCompleted() {
  if (finished_ == submitted_) return;
  const Ticket completed = LastCompleted();
  if (completed <= finished_) return;
  // Returns at once. Mesa reads the counter outside its lock, so only a wait orders what follows.
  WaitForTimeline(completed);
  FinishUpTo(completed);
}

void Queue::FinishUpTo(Ticket last) {
  for (; finished_ < last; ++finished_) {
    Batch& batch = BatchOf(finished_ + 1);
    batch.Finish();
    if (BatchTrace* trace = batch.trace()) traced_until_ = trace->Report(traced_until_);
  }
}

// Only one at a time, so that the device has the others to work on while its downloads are copied.
void Queue::AwaitOldest(Lock& lock) {
  const Ticket ticket = finished_ + 1;
  lock.unlock();
  WaitForTimeline(ticket);
  lock.lock();
  if (!failure_.ok() || finished_ >= ticket) return;
  // A wait on a lost device is allowed to report success.
  if (LastCompleted() < ticket) throw vk::DeviceLostError("a wait ended before its work");
  FinishUpTo(ticket);
}

}  // namespace tenon::vulkan
