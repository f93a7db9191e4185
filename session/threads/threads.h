// Spreads one long job over the cores. No thread outlives the job, so a fork has none to lose.
#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"

namespace tenon::session {

// Runs `lead` on the calling thread and `help` on others, at most `most` threads in all, and
// returns when all have ended. There may be no others, so each must go on until the job is done.
void RunOnThreads(uint64_t most, absl::FunctionRef<void()> lead, absl::FunctionRef<void()> help);

}  // namespace tenon::session
