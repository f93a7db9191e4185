// The layer's own copies to and from a device. They check the plugin's copies and waits as they go.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "tenon/host/internal/device_driver.h"

namespace tenon::validation {

using Bytes = std::vector<std::byte>;

// The layer copies no single buffer larger than this, and so leaves its contents unchecked.
inline constexpr size_t kMaxCheckedBytes = 64 << 20;

struct DeviceRange {
  const std::byte* address;
  size_t bytes;
};

// The ranges' contents, end to end. Successive calls use each of the ABI's ways to wait.
absl::StatusOr<Bytes> Fetch(internal::DeviceDriver& driver, std::span<const DeviceRange> ranges);

// For host memory that a plugin may yet write to, after a failure. It stays reachable, so that it
// is no leak to a sanitizer.
void KeepForever(std::shared_ptr<void> memory);

// `range.bytes` bytes that depend on the address, so that copying one guard over another shows.
// They last as long as the process.
std::span<const std::byte> NoiseFor(DeviceRange range);

// Queues one upload of NoiseFor(range).
absl::Status Scramble(internal::DeviceDriver& driver, DeviceRange range);

}  // namespace tenon::validation
