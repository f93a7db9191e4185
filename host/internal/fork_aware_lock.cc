#include "tenon/host/internal/fork_aware_lock.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <mutex>

#include "absl/time/time.h"

namespace tenon::internal {
namespace {

struct ResetMutex : ForkSafeMutex {};

// Readers and writers sleep on one word, and are woken apart.
int BitOf(LockMode mode) { return 1 << static_cast<int>(mode); }

// Returns at once if `wakings` is no longer `seen`, and false if the deadline has passed.
bool Sleep(std::atomic<uint32_t>& wakings, uint32_t seen, LockMode mode, const timespec* deadline) {
  return syscall(SYS_futex, &wakings, FUTEX_WAIT_BITSET_PRIVATE, seen, deadline, nullptr,
                 BitOf(mode)) == 0 ||
         errno != ETIMEDOUT;
}

void WakeSleepers(std::atomic<uint32_t>& wakings, LockMode mode) {
  ++wakings;
  syscall(SYS_futex, &wakings, FUTEX_WAKE_BITSET_PRIVATE, mode == LockMode::kShared ? INT_MAX : 1,
          nullptr, nullptr, BitOf(mode));
}

}  // namespace

bool ForkAwareLock::LockWithin(LockMode mode, std::chrono::nanoseconds patience) {
  if (TryLock(mode)) return true;
  const timespec deadline = absl::ToTimespec(
      absl::FromChrono(std::chrono::steady_clock::now().time_since_epoch() + patience));
  return Wait(mode, &deadline);
}

// A waiter counts itself in `state_` before it looks again. So whoever is in its way then will call
// Wake, and that changes `wakings_` from what the waiter has seen.

bool ForkAwareLock::WaitToRead(const timespec* deadline) {
  const uint64_t round = state_.fetch_add(kWaitingReader) & kRound;
  for (bool has_time = true;;) {
    const uint32_t seen = wakings_;
    uint64_t state = state_;
    if ((state & kRound) != round) return true;
    const bool is_open = (state & (kWriter | kWaitingWriters)) == 0;
    if (!is_open && has_time) {
      has_time = Sleep(wakings_, seen, LockMode::kShared, deadline);
    } else if (state_.compare_exchange_weak(state,
                                            state - kWaitingReader + (is_open ? kReader : 0))) {
      return is_open;
    }
  }
}

bool ForkAwareLock::WaitToWrite(const timespec* deadline) {
  state_ += kWaitingWriter;
  bool is_held = false;
  for (bool has_time = true; has_time && !is_held;) {
    const uint32_t seen = wakings_;
    is_held = TryLock(LockMode::kExclusive);
    if (!is_held) has_time = Sleep(wakings_, seen, LockMode::kExclusive, deadline);
  }
  state_ -= kWaitingWriter;
  if (!is_held) Wake();  // Others may have waited for this one alone.
  return is_held;
}

void ForkAwareLock::Wake() {
  uint64_t state = state_;
  if ((state & kWaitingWriters) != 0) return WakeSleepers(wakings_, LockMode::kExclusive);
  if ((state & kWaitingReaders) == 0) return;
  // Or a writer in a loop would have the lock again before they woke. With no holder left, every
  // reader of the last round has seen its flip.
  while ((state & ~(kRound | kWaitingReaders)) == 0) {
    const uint64_t holders = (state & kWaitingReaders) / kWaitingReader * kReader;
    if (state_.compare_exchange_weak(state, holders | (~state & kRound))) break;
  }
  WakeSleepers(wakings_, LockMode::kShared);
}

// Every thread of the child comes here before it first touches `state_`.
void ForkAwareLock::Reset() {
  const std::lock_guard lock(Singleton<ResetMutex>());
  if (fork_depth_ == ForkDepth()) return;
  is_abandoned_ |= (state_.exchange(0) & kWriter) != 0;
  fork_depth_ = ForkDepth();
}

}  // namespace tenon::internal
