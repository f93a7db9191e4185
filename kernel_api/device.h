// What a plugin implements for its hardware.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "tenon/kernel_api/status.h"

namespace tenon::plugin {

// One device with one in-order queue, which stands behind all of the host's streams. Every method
// may be called from several threads at once. No transfer has zero bytes.
class Device {
 public:
  struct Description {
    std::string hardware;
    std::string vendor;
  };

  struct MemoryUsage {
    int64_t available;
    int64_t total;
  };

  // A point in the queue. Ticket 0 is always complete.
  using Ticket = uint64_t;

  virtual ~Device() = default;

  virtual Description Describe() const = 0;
  virtual MemoryUsage Memory() const = 0;

  // Returns a linear address, or null if there is no room. AddressSpace makes one of a handle.
  // TensorFlow needs it aligned to 256 bytes, and Tenon's host only to the element size.
  virtual void* Allocate(size_t bytes) = 0;
  // Queued work may still need the memory.
  virtual void Free(void* address) = 0;

  // Queues a copy to the device, and has finished with `source` on return.
  virtual Status Upload(void* dest, const void* source, size_t bytes) = 0;
  // Queues a copy to the host. `dest` is filled once a later ticket is complete.
  virtual Status Download(void* dest, const void* source, size_t bytes) = 0;
  // Queues a copy within the device. Neither address is ever another device's.
  virtual Status Copy(void* dest, const void* source, size_t bytes) = 0;

  // Optional: a direct path to another device of the same plugin. Without one, the SDK copies
  // through the host.

  virtual bool CanCopyToPeer(const Device& /*peer*/) const { return false; }
  // Queues a copy from `source` on this device to `dest` on `peer`. The SDK waits for the peer's
  // queue before the call, and for this device's queue after it.
  virtual Status CopyToPeer(Device& /*peer*/, void* /*dest*/, const void* /*source*/,
                            size_t /*bytes*/) {
    return Error(TF_UNIMPLEMENTED, "the device overrides CanCopyToPeer but not CopyToPeer");
  }

  // The defaults below suit a device that finishes each piece of work before it returns. Once
  // queued work has failed, Poll and Wait return that error for good, for any ticket. Timeline
  // keeps the books for a queue that reports through callbacks.

  // Returns a ticket for all that is queued so far.
  virtual Ticket Mark() { return 0; }
  // Whether the ticket is complete. Polling alone must get it there.
  virtual Result<bool> Poll(Ticket /*ticket*/) { return true; }
  virtual Status Wait(Ticket /*ticket*/) { return {}; }
  // How many batches of work have gone to the hardware.
  virtual uint64_t Submissions() const { return 0; }
  // Queues work that fails, so that conformance can test device loss. Nothing else calls it.
  virtual Status InjectFailure() {
    return Error(TF_UNIMPLEMENTED, "the backend does not override Device::InjectFailure");
  }

  Status Synchronize() { return Wait(Mark()); }
};

// A family of devices.
class Platform {
 public:
  virtual ~Platform() = default;

  // Looks for devices, once, and returns how many there are. An error counts as none, and its
  // message is shown to the user.
  virtual Result<int> Discover() = 0;

  // Opens one of the discovered devices, which is never destroyed or opened again. An error costs
  // only that device. Tenon's host opens a device on first use, and TensorFlow all visible ones.
  virtual Result<std::unique_ptr<Device>> Open(int ordinal) = 0;
};

}  // namespace tenon::plugin
