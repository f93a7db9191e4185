// Shares one loop among the calling thread and a pool.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

namespace Eigen {
class ThreadPoolInterface;
}

namespace tenon::cpu {

// Waking a sleeping thread takes longer than most ops do. So the caller never waits for a helper to
// arrive, and a helper that has arrived spins a while for the next loop. Thread-safe: while one
// loop has the helpers, others run on their callers alone.
class Team {
 public:
  // `size` includes the caller.
  explicit Team(int size);
  ~Team();

  int size() const { return static_cast<int>(seats_.size()); }

  // How many threads are worth using for a loop that reads and writes `traffic` bytes.
  int ThreadsFor(int64_t traffic) const {
    return traffic < 2 * kTrafficPerThread
               ? 1
               : static_cast<int>(std::min<int64_t>(size(), traffic / kTrafficPerThread));
  }

  // Calls body(begin, end) on ranges that cover [0, count) and start at multiples of `grain`.
  template <class Body>
  void For(int64_t count, int64_t grain, int64_t traffic, const Body& body) {
    if (ThreadsFor(traffic) == 1) return body(int64_t{0}, count);
    Share({count, grain, traffic, &body, [](const void* erased, int64_t begin, int64_t end) {
             (*static_cast<const Body*>(erased))(begin, end);
           }});
  }

 private:
  using Clock = std::chrono::steady_clock;

  static constexpr int64_t kTrafficPerThread = 128 << 10;

  struct Loop {
    int64_t count;
    int64_t grain;
    int64_t traffic;
    const void* body;
    void (*run)(const void* body, int64_t begin, int64_t end);
  };

  // A thread starts with its own share, which its cache may still hold, and then helps the others.
  struct alignas(64) Seat {
    std::atomic<int64_t> next = 0;
    int64_t end = 0;
    std::atomic<bool> is_taken = false;
  };

  void Share(const Loop& loop);
  void WakeHelpers(int threads);
  void Help(int seat);
  void Work(int seat);

  std::vector<Seat> seats_;

  // Written by the caller that holds `leader_`, before it opens the loop.
  alignas(64) std::atomic<uint64_t> epoch_ = 0;  // Odd while a loop is open.
  Loop loop_ = {};                               // Its grain is the size of a piece.
  std::atomic<const void*> body_hint_ = nullptr;
  unsigned float_mode_ = 0;  // The caller's, since it may flush subnormals.
  int threads_ = 0;

  alignas(64) std::atomic<int> visitors_ = 0;

  alignas(64) std::mutex leader_;
  std::atomic<int> seated_ = 0;
  Clock::time_point last_loop_;
  std::unique_ptr<Eigen::ThreadPoolInterface> pool_;  // Made on first need.
};

}  // namespace tenon::cpu
