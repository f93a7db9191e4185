// Checks that a kernel writes only where it may.
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "tenon/host/internal/context.h"
#include "tenon/host/validation/transfers.h"

namespace tenon::validation {

// Bytes next to a device buffer that no kernel may write.
struct Guard {
  DeviceRange range;     // The layer transfers all of it. The guard is its last kGuardBytes.
  const char* position;  // As in "past the end".
};

// Queues noise into the guards of a new device buffer. It may overwrite the buffer's contents.
absl::Status WriteGuards(const internal::Storage& storage);

// Lasts for one run of a kernel. No buffer that it watches may be used again until it has finished.
class BufferWatch {
 public:
  // Notes the contents of all that the kernel must leave alone.
  absl::Status Start(const TF_OpKernelContext& ctx);
  // For a buffer that the kernel is given as it runs.
  void Add(const internal::Storage& storage);
  // Returns the kernel's mistake, or empty text. An error means that the check could not be made.
  absl::StatusOr<std::string> Finish(const TF_OpKernelContext& ctx);

  // As in "the input 'grad', float32[4]".
  std::string Describe(const AnyTensor& tensor) const;

 private:
  struct Buffer {
    std::string name;
    bool is_on_device;
    std::vector<Guard> guards;
    DeviceRange range;
    // Set if the contents must not change. It keeps another thread from freeing them.
    AnyTensor frozen;
  };

  void Add(std::string name, const internal::Storage& storage, AnyTensor frozen);
  // For each buffer: its guards' ranges, then its contents if it is frozen.
  absl::StatusOr<Bytes> Capture(internal::DeviceDriver& driver) const;

  std::vector<Buffer> buffers_;
  Bytes before_;
  size_t count_before_ = 0;
};

}  // namespace tenon::validation
