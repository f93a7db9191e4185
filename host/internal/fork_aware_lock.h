// A lock for readers and writers that may be held for long, so that a fork cannot wait for it.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <ctime>

#include "tenon/host/internal/fork.h"

namespace tenon::internal {

enum class LockMode { kShared, kExclusive };

// A waiting writer goes before later readers, and the last writer hands the lock to those that
// wait. pthread_rwlock_t can do the same, but an optimizer takes thousands of these in a step.
//
// The child of a fork finds it free, whoever held it. If that was a writer, it is abandoned for
// good: what it guards may be half changed. The forking thread must unlock all that it holds of
// one lock before it locks that again.
class ForkAwareLock {
 public:
  ForkAwareLock() = default;
  ForkAwareLock(const ForkAwareLock&) = delete;
  ForkAwareLock& operator=(const ForkAwareLock&) = delete;

  bool TryLock(LockMode mode) {
    NoticeFork();
    const bool is_shared = mode == LockMode::kShared;
    const uint64_t obstacles = kWriter | (is_shared ? kWaitingWriters : kReaders);
    for (uint64_t state = state_; (state & obstacles) == 0;) {
      if (state_.compare_exchange_weak(state, state + (is_shared ? kReader : kWriter))) return true;
    }
    return false;
  }
  void Lock(LockMode mode) {
    if (!TryLock(mode)) Wait(mode, nullptr);
  }
  bool LockWithin(LockMode mode, std::chrono::nanoseconds patience);
  void Unlock(LockMode mode) {
    const uint64_t state = state_ -= mode == LockMode::kShared ? kReader : kWriter;
    if ((state & (kWaitingWriters | kWaitingReaders)) != 0 && (state & kReaders) == 0) [[unlikely]]
      Wake();
  }

  // For std::lock_guard.
  void lock() { Lock(LockMode::kExclusive); }
  void unlock() { Unlock(LockMode::kExclusive); }

  // Needs the lock.
  bool is_abandoned() const { return is_abandoned_; }

 private:
  // `state_` holds two flags and three counts.
  static constexpr uint64_t kWriter = 1;
  static constexpr uint64_t kRound = 2;  // Flips when the waiting readers are made holders.
  static constexpr uint64_t kWaitingWriter = 4;
  static constexpr uint64_t kWaitingReader = kWaitingWriter << 18;
  static constexpr uint64_t kReader = kWaitingReader << 18;
  static constexpr uint64_t kWaitingWriters = kWaitingReader - kWaitingWriter;
  static constexpr uint64_t kWaitingReaders = kReader - kWaitingReader;
  static constexpr uint64_t kReaders = ~(kReader - 1);

  void NoticeFork() {
    if (fork_depth_.load(std::memory_order_acquire) != ForkDepth()) [[unlikely]]
      Reset();
  }
  void Reset();

  // A deadline is on CLOCK_MONOTONIC.
  bool Wait(LockMode mode, const timespec* deadline) {
    return mode == LockMode::kShared ? WaitToRead(deadline) : WaitToWrite(deadline);
  }
  bool WaitToRead(const timespec* deadline);
  bool WaitToWrite(const timespec* deadline);
  void Wake();

  std::atomic<uint64_t> state_ = 0;
  std::atomic<uint32_t> wakings_ = 0;               // The futex on which waiters sleep.
  std::atomic<uint32_t> fork_depth_ = ForkDepth();  // Of the process whose threads `state_` counts.
  bool is_abandoned_ = false;
};

}  // namespace tenon::internal
