#include "tenon/host/validation/transfers.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <deque>
#include <memory>
#include <mutex>
#include <random>
#include <thread>

#include "tenon/host/internal/errors.h"
#include "tenon/host/internal/fork.h"
#include "tenon/host/validation/findings.h"
#include "tenon/kernel_api/status_macros.h"

namespace tenon::validation {
namespace {

using internal::CallWithStatus;
using internal::DeviceDriver;

constexpr size_t kNoiseBytes = 1 << 20;
constexpr size_t kNoiseStarts = 4093;
constexpr size_t kHostGuardBytes = 64;
constexpr std::chrono::seconds kPollingPatience{5};

Bytes RandomBytes(size_t count, uint32_t seed) {
  std::minstd_rand random(seed);
  Bytes bytes(count);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random() >> 8);
  return bytes;
}

SP_DeviceMemoryBase ToAbi(DeviceRange range) {
  return {.struct_size = SP_DEVICE_MEMORY_BASE_STRUCT_SIZE,
          .opaque = const_cast<std::byte*>(range.address),
          .size = range.bytes};
}

// Host memory for downloads, with a guard around each. It starts as a pattern that no device holds.
class Staging {
 public:
  explicit Staging(std::span<const DeviceRange> ranges) {
    size_t end = kHostGuardBytes;
    for (const DeviceRange& range : ranges) {
      parts_.emplace_back(end, range.bytes);
      end += (range.bytes + 63) / 64 * 64 + kHostGuardBytes;
    }
    bytes_.resize(end);
    for (size_t at = 0; at < end; at += kPeriod)
      std::memcpy(&bytes_[at], Pattern().data(), std::min(kPeriod, end - at));
  }

  std::byte* part(size_t index) { return &bytes_[parts_[index].first]; }

  Bytes Contents() const {
    Bytes contents;
    contents.reserve(bytes_.size());
    for (const auto& [begin, size] : parts_)
      contents.insert(contents.end(), &bytes_[begin], &bytes_[begin + size]);
    return contents;
  }

  bool Holds(const Bytes& contents) const {
    const std::byte* next = contents.data();
    return std::ranges::all_of(parts_, [&](const auto& part) {
      return std::memcmp(&bytes_[part.first], std::exchange(next, next + part.second),
                         part.second) == 0;
    });
  }

  // Fewer than eight bytes could match the pattern by chance.
  bool HasUnwrittenPart() const {
    return std::ranges::any_of(parts_, [&](const auto& part) {
      return part.second >= 8 &&
             (IsFresh(part.first, 8) || IsFresh(part.first + part.second - 8, 8));
    });
  }

  bool HasBrokenGuard() const {
    return std::ranges::any_of(parts_, [&](const auto& part) {
      return !IsFresh(part.first - kHostGuardBytes, kHostGuardBytes) ||
             !IsFresh(part.first + part.second, kHostGuardBytes);
    });
  }

 private:
  static constexpr size_t kPeriod = 4096;

  static const Bytes& Pattern() {
    struct Period {
      const Bytes bytes = RandomBytes(kPeriod, 0xC0FFEE);
    };
    return internal::Singleton<Period>().bytes;
  }

  bool IsFresh(size_t begin, size_t count) const {
    for (size_t at = begin; at < begin + count; ++at) {
      if (bytes_[at] != Pattern()[at % kPeriod]) return false;
    }
    return true;
  }

  std::vector<std::pair<size_t, size_t>> parts_;
  Bytes bytes_;
};

absl::Status Poll(DeviceDriver& driver, SP_Event event) {
  static std::atomic<bool> polling_stalls = false;  // Reported once, since it is slow to find.
  const auto deadline = std::chrono::steady_clock::now() + kPollingPatience;
  while (!polling_stalls) {
    const SE_EventStatus status =
        driver.platform().executor.get_event_status(&driver.handle(), event);
    if (status == SE_EVENT_COMPLETE) return absl::OkStatus();
    if (status != SE_EVENT_PENDING)
      return absl::InternalError("get_event_status reported an error");
    if (std::chrono::steady_clock::now() > deadline) {
      polling_stalls = true;
      return Report(absl::StrCat(
          driver.name(),
          ": an event stayed pending though it was polled; polling alone must make progress"));
    }
    std::this_thread::yield();
  }
  return driver.Synchronize();
}

enum class Wait { kStream, kDevice, kEvent, kPolling };
constexpr const char* kWaitNames[] = {"block_host_until_done", "synchronize_all_activity",
                                      "block_host_for_event", "get_event_status"};

absl::Status WaitBy(Wait wait, DeviceDriver& driver) {
  const SP_StreamExecutor& executor = driver.platform().executor;
  const SP_Device* device = &driver.handle();
  if (wait == Wait::kStream) return driver.Synchronize();
  if (wait == Wait::kDevice) return CallWithStatus(executor.synchronize_all_activity, device);
  return driver.WithEvent([&](SP_Event event) {
    return wait == Wait::kPolling ? Poll(driver, event)
                                  : CallWithStatus(executor.block_host_for_event, device, event);
  });
}

absl::StatusOr<Bytes> FetchInto(Staging& staging, DeviceDriver& driver,
                                std::span<const DeviceRange> ranges, Wait wait) {
  // So that the time spent polling is that of these copies alone.
  if (wait == Wait::kPolling) TN_RETURN_IF_ERROR(driver.Synchronize());
  for (size_t i = 0; i < ranges.size(); ++i) {
    const SP_DeviceMemoryBase source = ToAbi(ranges[i]);
    TN_RETURN_IF_ERROR(CallWithStatus(driver.platform().executor.memcpy_dtoh, &driver.handle(),
                                      driver.stream(), staging.part(i), &source, source.size));
  }
  TN_RETURN_IF_ERROR(WaitBy(wait, driver));
  const bool is_unwritten = staging.HasUnwrittenPart();
  Bytes contents = staging.Contents();
  TN_RETURN_IF_ERROR(driver.Synchronize());
  TN_RETURN_IF_ERROR(WaitBy(Wait::kDevice, driver));

  if (!staging.Holds(contents) || (is_unwritten && !staging.HasUnwrittenPart())) {
    return Report(absl::StrCat(
        driver.name(), ": completion was reported early: a download was still under way after ",
        kWaitNames[static_cast<int>(wait)]));
  }
  if (is_unwritten)
    return Report(absl::StrCat(driver.name(),
                               ": completion was reported early, or the copy is short: a download "
                               "is not all there after every wait"));
  if (staging.HasBrokenGuard())
    return Report(absl::StrCat(
        driver.name(), ": memcpy_dtoh wrote past the end of its host buffer, or before its start"));
  return contents;
}

}  // namespace

absl::StatusOr<Bytes> Fetch(DeviceDriver& driver, std::span<const DeviceRange> ranges) {
  if (ranges.empty()) return Bytes();
  TN_RETURN_IF_ERROR(driver.health());
  thread_local std::minstd_rand turns;  // NOLINT(bugprone-random-generator-seed): runs must repeat.
  auto staging = std::make_unique<Staging>(ranges);
  absl::StatusOr<Bytes> contents =
      FetchInto(*staging, driver, ranges, static_cast<Wait>(turns() % std::size(kWaitNames)));
  if (contents.ok()) return contents;
  KeepForever(std::move(staging));
  return driver.Diagnose(contents.status());
}

void KeepForever(std::shared_ptr<void> memory) {
  struct Kept {
    internal::ForkSafeMutex mutex;
    std::vector<std::shared_ptr<void>> all;
  };
  auto& kept = internal::Singleton<Kept>();
  const std::lock_guard lock(kept.mutex);
  kept.all.push_back(std::move(memory));
}

std::span<const std::byte> NoiseFor(DeviceRange range) {
  struct Noise {
    const Bytes period = RandomBytes(kNoiseBytes + kNoiseStarts, 1);
    internal::ForkSafeMutex mutex;
    // Each is `period` repeated, and longer than the one before. Queued uploads may read any.
    std::deque<Bytes> buffers = {period};
  };
  auto& noise = internal::Singleton<Noise>();
  const size_t start = reinterpret_cast<uintptr_t>(range.address) % kNoiseStarts;
  const std::lock_guard lock(noise.mutex);
  if (const size_t size = noise.buffers.back().size(); size < start + range.bytes) {
    const size_t new_size = std::max(2 * size, kNoiseStarts + range.bytes);
    Bytes& buffer = noise.buffers.emplace_back();
    buffer.reserve(new_size + noise.period.size());
    while (buffer.size() < new_size)
      buffer.insert(buffer.end(), noise.period.begin(), noise.period.end());
  }
  return std::span(noise.buffers.back()).subspan(start, range.bytes);
}

absl::Status Scramble(DeviceDriver& driver, DeviceRange range) {
  SP_DeviceMemoryBase dest = ToAbi(range);
  return driver.Diagnose(CallWithStatus(driver.platform().executor.memcpy_htod, &driver.handle(),
                                        driver.stream(), &dest, NoiseFor(range).data(),
                                        range.bytes));
}

}  // namespace tenon::validation
