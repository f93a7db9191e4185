#include "tenon/plugin_cpu/team.h"

#include <immintrin.h>
#include <pthread.h>

#include <Eigen/ThreadPool>
#include <algorithm>
#include <system_error>
#include <thread>

namespace tenon::cpu {
namespace {

constexpr std::chrono::microseconds kLinger{200};
// A loop of this much outlasts a helper's waking.
constexpr int64_t kTrafficWorthWaking = 2 << 20;
constexpr int64_t kTrafficPerPiece = 256 << 10;

// The child of a fork has none of the pool's threads.
std::atomic<bool> is_forked = false;

int64_t DivideUp(int64_t a, int64_t b) { return (a + b - 1) / b; }

// Spins, but gives way now and then in case the other thread needs this core.
void Pause(int& spins) {
  if (++spins % 256 == 0) {
    std::this_thread::yield();
  } else {
    _mm_pause();
  }
}

}  // namespace

Team::Team(int size) : seats_(size) {
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { is_forked = true; });
}

Team::~Team() = default;

void Team::Share(const Loop& loop) {
  const std::unique_lock lead(leader_, std::try_to_lock);
  if (!lead.owns_lock() || is_forked) return loop.run(loop.body, 0, loop.count);

  const int threads = ThreadsFor(loop.traffic);
  const int64_t share = DivideUp(DivideUp(loop.count, loop.grain), threads);
  const int64_t pieces = std::max<int64_t>(1, loop.traffic / threads / kTrafficPerPiece);
  loop_ = loop;
  float_mode_ = _mm_getcsr();
  threads_ = threads;
  loop_.grain *= DivideUp(share, pieces);
  body_hint_.store(loop.body, std::memory_order_relaxed);
  for (int seat = 0; seat < threads; ++seat) {
    seats_[seat].next.store(seat * share * loop.grain, std::memory_order_relaxed);
    seats_[seat].end = std::min(loop.count, (seat + 1) * share * loop.grain);
  }
  epoch_.store(epoch_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  const bool is_short_handed = seated_.load(std::memory_order_relaxed) < threads - 1;
  if (is_short_handed &&
      (loop.traffic >= kTrafficWorthWaking || Clock::now() - last_loop_ < kLinger))
    WakeHelpers(threads);

  Work(0);
  ++epoch_;
  for (int spins = 0; visitors_ != 0;) Pause(spins);
  if (is_short_handed) last_loop_ = Clock::now();
}

void Team::WakeHelpers(int threads) try {
  if (pool_ == nullptr)
    pool_ = std::make_unique<Eigen::ThreadPool>(size() - 1, /*allow_spinning=*/false);
  for (int seat = 1; seat < threads; ++seat) {
    std::atomic<bool>& is_taken = seats_[seat].is_taken;
    if (is_taken.exchange(true)) continue;
    ++seated_;
    pool_->Schedule([this, seat] { Help(seat); });
  }
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the caller does the work alone.
}

void Team::Help(int seat) {
  uint64_t seen = 0;
  int spins = 0;
  for (auto idle_since = Clock::now(); spins % 64 != 63 || Clock::now() - idle_since < kLinger;
       Pause(spins)) {
    const uint64_t epoch = epoch_;
    if (epoch % 2 == 0 || epoch == seen) continue;
    seen = epoch;
    // Each of these lines comes from another core, so ask for them all at once.
    const auto* body = static_cast<const char*>(body_hint_.load(std::memory_order_relaxed));
    for (const int offset : {0, 64, 128}) __builtin_prefetch(body + offset);
    __builtin_prefetch(&seats_[seat]);
    ++visitors_;
    // The loop stays as it is while it has visitors, but it may have closed just before this one.
    const bool is_needed = epoch_ == epoch && seat < threads_;
    if (is_needed) {
      _mm_setcsr(float_mode_);
      Work(seat);
    }
    --visitors_;
    if (is_needed) idle_since = Clock::now();
  }
  seats_[seat].is_taken = false;
  --seated_;
}

void Team::Work(int seat) {
  const Loop loop = loop_;
  const int threads = threads_;
  const int64_t piece = loop.grain;
  // A share of one piece is either begun or left to the caller.
  const int steps = seat > 0 && piece * threads >= loop.count ? 1 : threads;
  for (int step = 0; step < steps; ++step) {
    Seat& share = seats_[(seat + step) % threads];
    // Another's share is likely done, and only reading it leaves its cache line where it is.
    if (step > 0 && share.next.load(std::memory_order_relaxed) >= share.end) continue;
    for (bool has_more = true; has_more;) {
      const int64_t begin = share.next.fetch_add(piece, std::memory_order_relaxed);
      const int64_t end = std::min(begin + piece, share.end);
      has_more = end < share.end;
      if (begin < end) loop.run(loop.body, begin, end);
    }
  }
}

}  // namespace tenon::cpu
