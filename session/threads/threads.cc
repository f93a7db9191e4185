#include "tenon/session/threads/threads.h"

#include <sched.h>

#include <algorithm>
#include <system_error>
#include <thread>
#include <vector>

namespace tenon::session {
namespace {

constexpr uint64_t kMaxThreads = 8;

uint64_t UsableCores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : kMaxThreads;
}

}  // namespace

void RunOnThreads(uint64_t most, absl::FunctionRef<void()> lead, absl::FunctionRef<void()> help) {
  if (most <= 1) return lead();
  std::vector<std::jthread> helpers;
  try {
    for (uint64_t i = std::min({most, kMaxThreads, UsableCores()}); i > 1; --i)
      helpers.emplace_back([help] { help(); });
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer threads will do.
  }
  lead();
}

}  // namespace tenon::session
