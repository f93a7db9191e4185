// A device's one in-order queue, over a ring of batches.
#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>
#include <span>
#include <vector>

#include "tenon/kernel_api/device.h"
#include "tenon/kernel_api/status.h"
#include "tenon/plugin_vulkan/allocation.h"
#include "tenon/plugin_vulkan/batch.h"
#include "tenon/plugin_vulkan/buffer.h"
#include "tenon/plugin_vulkan/dispatch.h"
#include "tenon/plugin_vulkan/gpu.h"
#include "tenon/plugin_vulkan/vulkan.h"

namespace tenon::vulkan {

// Commands gather in an open batch, which is submitted when it is full or someone asks after it.
// Batches are numbered from 1. That number is the batch's ticket, and the value that it gives the
// timeline semaphore.
//
// The methods are plugin::Device's. Each is thread-safe, and none holds the lock while it waits for
// the device. Any error means that the device is lost, and every later call returns it.
class Queue {
 public:
  using Ticket = plugin::Device::Ticket;

  explicit Queue(const Gpu& gpu);
  // Waits for what was submitted, and drops the rest.
  ~Queue();

  plugin::Status Upload(const Region& dest, const void* source);
  plugin::Status Download(void* dest, const Region& source);
  plugin::Status Copy(const Region& dest, const Region& source);
  plugin::Status Run(vk::Pipeline pipeline, std::span<const Dispatch> dispatches);
  // Frees the allocation once the work queued so far is complete.
  void Free(AllocationNode allocation);

  Ticket Mark() const { return recorded_; }
  plugin::Result<bool> Poll(Ticket ticket);
  plugin::Status Wait(Ticket ticket);
  uint64_t Submissions() const { return submitted_; }
  plugin::Status InjectFailure();

  // For the end of a thread or of the process.

  void SubmitOpenBatch();
  // From its return on, work and waits fail with TF_CANCELLED.
  void Close();
  // Waits for what was submitted. It delivers no download, since their destinations may be gone.
  void Drain() const;

 private:
  using Lock = std::unique_lock<std::mutex>;
  static constexpr size_t kBatches = 4;

  // Calls `body(lock)` unless the device is lost, and loses the device if it throws.
  template <class Body>
  plugin::Status Guarded(Body body);
  // Calls `record(batch)` on an open batch that has room to stage so many bytes.
  template <class Record>
  plugin::Status Append(size_t staging_bytes, Record record);

  void WaitForTimeline(Ticket ticket) const;

  // These need the lock.
  Batch& BatchOf(Ticket ticket) { return batches_[ticket % kBatches]; }
  void Submit();
  Ticket LastCompleted() const;
  void FinishCompleted();
  // A wait must have shown that `last` is complete.
  void FinishUpTo(Ticket last);
  void AwaitOldest(Lock& lock);

  const Gpu& gpu_;
  vk::raii::Queue queue_;
  vk::raii::Semaphore timeline_;

  std::mutex mutex_;
  std::vector<Batch> batches_;
  plugin::Status failure_;
  int64_t traced_until_ = 0;
  // The latest batch to reach each state. They change only under the lock.
  std::atomic<Ticket> recorded_ = 0;
  std::atomic<Ticket> submitted_ = 0;
  std::atomic<Ticket> finished_ = 0;
};

}  // namespace tenon::vulkan
