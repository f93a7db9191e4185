// The scalar backend's loops behind a deferred queue.
#pragma once

#include <atomic>
#include <bit>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>

#include "tenon/examples/scalar/backend.h"
#include "tenon/testing/faulty/fault.h"
#include "tenon/testing/faulty/queue.h"

namespace faulty {

// Turns a device address into the host memory behind it, and back. A protected device's addresses
// are in the operating system's half of the address space, where any access faults.
template <class T>
T* Translate(T* address) {
  if (address == nullptr || !IsProtected()) return address;
  return std::bit_cast<T*>(std::bit_cast<uintptr_t>(address) ^ 0xFFFF'8000'0000'0000);
}

class Backend : public Device {
 public:
  // Memory and copies, in memory.cc.

  Description Describe() const override { return {"A deferred queue on the host", "Tenon"}; }
  MemoryUsage Memory() const override;
  void* Allocate(size_t bytes) override;
  void Free(void* address) override;
  Status Upload(void* dest, const void* source, size_t bytes) override;
  Status Download(void* dest, const void* source, size_t bytes) override;
  Status Copy(void* dest, const void* source, size_t bytes) override;

  // The queue.

  Ticket Mark() override { return queue_.Mark(); }

  Result<bool> Poll(Ticket ticket) override {
    const bool is_complete = queue_.Poll(ticket);
    TN_RETURN_IF_ERROR(CheckLoss());
    return is_complete;
  }

  Status Wait(Ticket ticket) override {
    queue_.Wait(ticket);
    Status status = CheckLoss();
    if (Is("loss-reported-once")) is_lost_ = false;
    return status;
  }

  Status InjectFailure() override {
    return Launch([this] { (Is("loss-spreads") ? all_are_lost_ : is_lost_) = true; });
  }

  // Queues code that runs "on the device", and so may use translated addresses.
  Status Launch(std::function<void()> kernel) {
    static Queue* const first_queue = &queue_;
    (Is("peer-shared-queue") ? *first_queue : queue_).Push(Queue::Kind::kKernel, std::move(kernel));
    return {};
  }

  // The primitives, in primitives.cc.

  static constexpr DTypeSet kDTypes = kAllDTypes;

  struct Routine {
    scalar::Backend::Routine loop;
    const Rule* rule;
    DType dtype;
  };

  // Instantiated in routines.cc alone, since it is slow to compile.
  template <class Rules>
  static Routine Find(int rule, DType dtype);

  Status Map(const Routine& routine, const Scalars& scalars, std::span<const Segment> segments);
  Status Scatter(const Routine& routine, const Scalars& scalars, const RowUpdate& update);
  Status Gather(const RowCopy& copy);

 private:
  Status CheckLoss() const {
    return is_lost_ || all_are_lost_ ? Error(TF_INTERNAL, "a kernel faulted") : Status();
  }

  static inline std::atomic<bool> all_are_lost_ = false;
  std::atomic<bool> is_lost_ = false;
  const int64_t capacity_ = scalar::Backend().Memory().available;
  std::atomic<int64_t> used_ = 0;
  Queue queue_;
};

}  // namespace faulty
