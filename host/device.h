// A plugin's device, as embedders see it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "tenon/kernel_api/c/stream_executor.h"

namespace tenon {
namespace internal {
class DeviceDriver;
}

struct DeviceStats {
  // In bytes, as the host's allocator rounds them.
  size_t in_use;
  size_t cached;
  size_t peak;

  uint64_t allocations;    // Buffers made for tensors, from the cache or not.
  uint64_t copies;         // Of variables' buffers, for copy-on-write and copy-on-read.
  uint64_t fused_updates;  // Updates of a shared buffer that wrote straight to a new one.
  std::map<std::string, uint64_t> counters;  // The plugin's own, such as "submissions".
};

// Found with FindDevice, and never destroyed. Thread-safe. Ops queue their work on its one stream.
class Device {
 public:
  explicit Device(std::unique_ptr<internal::DeviceDriver> driver);
  ~Device();

  const std::string& name() const;  // As in "VULKAN:0".
  const std::string& type() const;
  int ordinal() const;

  // The plugin's words, which may be empty.
  std::string hardware() const;
  std::string vendor() const;
  // In bytes, or 0 if the plugin does not say.
  int64_t total_memory() const;

  // Waits for all queued work. If any has failed, the device is lost: from then on every call that
  // touches it returns that error.
  absl::Status Synchronize();

  // Gives the plugin back the memory that is kept for reuse.
  void ReleaseCachedMemory();

  DeviceStats stats() const;

  // The plugin's own stream handle.
  SP_Stream stream() const;

  internal::DeviceDriver& driver() const { return *driver_; }

 private:
  const std::unique_ptr<internal::DeviceDriver> driver_;
};

}  // namespace tenon
