// What a plugin tells the host about itself as it loads.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tenon/host/internal/fork_aware_lock.h"
#include "tenon/kernel_api/c/platform.h"

namespace tenon::internal {

// A struct for a plugin to fill, with room for one that has newer headers and ignores
// `struct_size`.
template <class Struct>
struct Padded : Struct {
  explicit Padded(size_t size) : Struct{.struct_size = size} {}

  // Whether the plugin wrote more than `extra_bytes` past the end of Struct.
  bool IsOverrun(size_t extra_bytes = 0) const {
    return std::any_of(spare + extra_bytes, std::end(spare),
                       [](std::byte value) { return value != std::byte{0}; });
  }

  std::byte spare[256] = {};
};

struct Platform {
  struct Counter {
    std::string name;
    uint64_t (*read)(const SP_Device*);
  };

  // Calls a plugin's SE_InitPlugin and the callbacks that follow it, and checks what they fill in.
  absl::Status Initialize(decltype(&SE_InitPlugin) init_plugin);

  // Calls get_device_count. Returns 0 if Initialize has not run.
  absl::StatusOr<int> CountDevices() const;

  Padded<SP_Platform> platform{SP_PLATFORM_STRUCT_SIZE};
  Padded<SP_PlatformFns> functions{SP_PLATFORM_FNS_STRUCT_SIZE};
  Padded<SP_DeviceFns> device_functions{SP_DEVICE_FNS_STRUCT_SIZE};
  Padded<SP_StreamExecutor> executor{SP_STREAMEXECUTOR_STRUCT_SIZE};
  void (*destroy_platform)(SP_Platform*) = nullptr;
  void (*destroy_platform_fns)(SP_PlatformFns*) = nullptr;
  std::string type;
  mutable ForkAwareLock opening;  // Guards the plugin's list of open devices.

  // From the TN_ table.
  bool fetched_extension = false;
  uint64_t traits = 0;
  std::vector<std::string> notes;
  std::vector<Counter> counters;
  void (*inject_failure)(const SP_Device*, TF_Status*) = nullptr;
};

}  // namespace tenon::internal
