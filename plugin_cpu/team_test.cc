#include "tenon/plugin_cpu/team.h"

#include <immintrin.h>

#include <algorithm>
#include <atomic>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cfenv>
#include <thread>
#include <vector>

namespace tenon::cpu {
namespace {

constexpr int64_t kHeavy = 1 << 30;

// Whether one loop visits each element once, in ranges that start on the grain.
bool CoversOnce(Team& team, int64_t count, int64_t grain) {
  std::vector<int> visits(count);
  std::atomic<bool> is_aligned = true;
  team.For(count, grain, kHeavy, [&](int64_t begin, int64_t end) {
    if (begin % grain != 0) is_aligned = false;
    for (int64_t i = begin; i < end; ++i) ++visits[i];
  });
  return is_aligned && std::ranges::count(visits, 1) == count;
}

TEST_CASE("a loop covers its range once") {
  Team team(GENERATE(1, 2, 5));
  for (const int64_t count : {1, 2, 63, 64, 65, 1000, 100'003}) {
    for (const int64_t grain : {1, 64}) CHECK(CoversOnce(team, count, grain));
  }
}

TEST_CASE("small loops stay on the caller, in one piece") {
  Team team(4);
  std::vector<std::thread::id> callers;
  team.For(1000, 1, 12'000,
           [&](int64_t, int64_t) { callers.push_back(std::this_thread::get_id()); });
  CHECK(callers == std::vector{std::this_thread::get_id()});
}

TEST_CASE("a helper joins a large loop, and rounds as the caller does") {
  Team team(2);
  for (const int mode : {FE_UPWARD, FE_TONEAREST}) {
    std::fesetround(mode);
    std::atomic<int> arrived = 0;
    std::atomic<int> alike = 0;
    // Each piece lasts until the other has begun, so the caller cannot take both.
    team.For(2, 1, kHeavy, [&, callers = _MM_GET_ROUNDING_MODE()](int64_t, int64_t) {
      alike += _MM_GET_ROUNDING_MODE() == callers ? 1 : 0;
      ++arrived;
      const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
      while (arrived < 2 && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
      if (arrived < 2) alike = -2;
    });
    CHECK(alike == 2);
    std::this_thread::sleep_for(
        std::chrono::milliseconds(100));  // So that the helper must be woken.
  }
}

TEST_CASE("several threads run loops at once") {
  Team team(3);
  std::atomic<int> failures = 0;
  {
    std::vector<std::jthread> callers(4);
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        for (int round = 0; round < 500; ++round)
          failures += CoversOnce(team, 1 + round * 7, 4) ? 0 : 1;
      });
    }
  }
  CHECK(failures == 0);
}

}  // namespace
}  // namespace tenon::cpu
