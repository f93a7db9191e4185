#include "tenon/host/internal/fork_aware_lock.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <catch2/catch_test_macros.hpp>
#include <chrono>
#include <fstream>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace tenon::internal {
namespace {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""us;
using enum LockMode;

bool IsAsleep(pid_t thread) {
  std::string stat;
  std::getline(std::ifstream("/proc/self/task/" + std::to_string(thread) + "/stat"), stat);
  return stat.find(") S ") != std::string::npos;
}

void AwaitWaitingWriter(ForkAwareLock& lock) {
  while (lock.TryLock(kShared)) {
    lock.Unlock(kShared);
    std::this_thread::yield();
  }
}

TEST_CASE("Readers share the lock, and a writer has it alone") {
  ForkAwareLock lock;
  REQUIRE(lock.TryLock(kShared));
  REQUIRE(lock.TryLock(kShared));
  lock.Unlock(kShared);
  CHECK_FALSE(lock.LockWithin(kExclusive, 1ms));
  lock.Unlock(kShared);

  REQUIRE(lock.TryLock(kExclusive));
  CHECK_FALSE(lock.LockWithin(kShared, 1ms));
  CHECK_FALSE(lock.LockWithin(kExclusive, 1ms));
  lock.Unlock(kExclusive);
  CHECK(lock.TryLock(kShared));
}

TEST_CASE("A waiting writer goes before a later reader") {
  ForkAwareLock lock;
  int value = 0;
  int seen = 0;
  lock.Lock(kShared);
  {
    const std::jthread writer([&] {
      lock.Lock(kExclusive);
      value = 1;
      lock.Unlock(kExclusive);
    });
    AwaitWaitingWriter(lock);
    const std::jthread reader([&] {
      lock.Lock(kShared);
      seen = value;
      lock.Unlock(kShared);
    });
    lock.Unlock(kShared);
  }
  CHECK(seen == 1);
}

TEST_CASE("A writer in a loop cannot pass a waiting reader") {
  ForkAwareLock lock;
  for (int round = 0; round < 3; ++round) {
    std::atomic<pid_t> reader_id = 0;
    lock.Lock(kExclusive);
    std::jthread reader([&] {
      reader_id = static_cast<pid_t>(syscall(SYS_gettid));
      lock.Lock(kShared);
    });
    while (reader_id == 0 || !IsAsleep(reader_id)) std::this_thread::yield();
    lock.Unlock(kExclusive);
    const bool has_passed = lock.TryLock(kExclusive);
    CHECK_FALSE(has_passed);
    if (has_passed) lock.Unlock(kExclusive);
    reader.join();
    lock.Unlock(kShared);
  }
}

TEST_CASE("A writer that gives up wakes the readers behind it") {
  ForkAwareLock lock;
  lock.Lock(kShared);
  std::atomic<bool> has_given_up = false;
  const std::jthread writer([&] { has_given_up = !lock.LockWithin(kExclusive, 50ms); });
  while (!has_given_up) {
    lock.Lock(kShared);
    lock.Unlock(kShared);
  }
  CHECK(lock.TryLock(kShared));
}

TEST_CASE("Under contention no write is torn or lost, and no waiter is forgotten") {
  ForkAwareLock lock;
  int first = 0;
  int second = 0;
  std::atomic<int> writes = 0;
  std::atomic<int> torn = 0;
  const auto contend = [&](int seed) {
    std::minstd_rand random(seed);
    for (int i = 0; i < 5000; ++i) {
      const LockMode mode = random() % 3 == 0 ? kExclusive : kShared;
      if (random() % 2 == 0) {
        lock.Lock(mode);
      } else if (!lock.LockWithin(mode, random() % 20 * 1us)) {
        continue;
      }
      torn += first != second;
      if (mode == kExclusive) ++first, ++writes;
      if (random() % 8 == 0) std::this_thread::yield();
      if (mode == kExclusive) ++second;
      lock.Unlock(mode);
    }
  };
  std::vector<std::jthread> threads;
  for (int seed = 1; seed <= 8; ++seed) threads.emplace_back(contend, seed);
  threads.clear();
  CHECK(torn == 0);
  CHECK(second == writes);
}

}  // namespace
}  // namespace tenon::internal
