#include "tenon/testing/memory_budget.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "absl/strings/str_cat.h"
#include "tenon/host/internal/device_driver.h"

namespace tenon::conformance {
namespace {

// A case may fail to fit above this share of the capacity, since allocators round and fragment and
// kernels need scratch memory.
constexpr size_t kTotalDivisor = 2;
// Likewise for one allocation. OpenCL, for one, guarantees no more than a quarter.
constexpr size_t kAllocationDivisor = 4;

// The bytes that this process can have on the device, or 0 if the plugin does not report them.
size_t QueryCapacity(Device& device) {
  const internal::DeviceDriver& driver = device.driver();
  int64_t available = 0;
  int64_t total = 0;
  if (!driver.health().ok() ||
      driver.platform().executor.device_memory_usage(&driver.handle(), &available, &total) == 0)
    return 0;
  const DeviceStats stats = device.stats();
  return std::min<size_t>(std::max<int64_t>(available, 0) + stats.in_use + stats.cached,
                          std::max<int64_t>(total, 0));
}

// Queries only before a device's first case, so that a leak cannot lower the result.
size_t GetCapacity(Device& device) {
  static std::mutex mutex;
  static auto& capacities = *new std::map<const Device*, size_t>;
  const std::lock_guard lock(mutex);
  const auto [entry, is_new] = capacities.try_emplace(&device);
  if (is_new) entry->second = QueryCapacity(device);
  return entry->second;
}

size_t SubtractSaturating(size_t a, size_t b) { return a - std::min(a, b); }

}  // namespace

MemoryBudget::MemoryBudget(Device& device)
    : device_(device),
      capacity_bytes_(GetCapacity(device)),
      initial_in_use_bytes_(device.stats().in_use) {
  device.driver().TakeAllocationFailure();
}

size_t MemoryBudget::GetLeakedBytes() const {
  return SubtractSaturating(device_.stats().in_use, initial_in_use_bytes_);
}

std::optional<Outcome> MemoryBudget::ClassifyOutOfMemory(const std::optional<OutOfMemory>& error,
                                                         const Scope& scope) const {
  const std::optional<internal::AllocationFailure> failure =
      device_.driver().TakeAllocationFailure();
  if (!error.has_value() && !failure.has_value()) return std::nullopt;

  const auto [requested_bytes, in_use_bytes] =
      failure.has_value() ? *failure : internal::AllocationFailure{0, error->in_use_bytes};
  const size_t needed_bytes =
      SubtractSaturating(in_use_bytes, initial_in_use_bytes_) + requested_bytes;
  const std::string cause =
      error.has_value() ? error->message
                        : absl::StrCat("allocate returned null for ", requested_bytes, " bytes");
  const bool is_too_large =
      capacity_bytes_ > 0 && (needed_bytes > capacity_bytes_ / kTotalDivisor ||
                              requested_bytes > capacity_bytes_ / kAllocationDivisor);
  // A large case passes 4 GiB, which is a common limit for one buffer on a device of any size.
  if (is_too_large || scope.is_large) return Outcome{Standing::kOutOfMemory, Rule::kNone, cause};
  return Outcome{
      Standing::kFailed, Rule::kNone,
      absl::StrCat("a valid call failed with RESOURCE_EXHAUSTED: ", cause, "; the case needed ",
                   needed_bytes, " bytes, and device_memory_usage reported ", capacity_bytes_,
                   " available before the first case")};
}

}  // namespace tenon::conformance
