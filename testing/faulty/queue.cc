// The queue, and mistakes in ordering and waiting.
#include "tenon/testing/faulty/queue.h"

#include <algorithm>
#include <condition_variable>
#include <utility>

#include "tenon/testing/faulty/fault.h"

namespace faulty {
namespace {

constexpr size_t kMaxCommands = 512;
constexpr size_t kMaxHeldBytes = size_t{64} << 20;

}  // namespace

void Queue::Push(Kind kind, std::function<void()> run, size_t held_bytes) {
  std::unique_lock lock(mutex_);
  // Waits for room that only a submission would make.
  if (Is("hang-on-full-queue")) {
    std::condition_variable().wait(lock, [&] { return pending_.size() < kMaxCommands; });
  }
  if (pending_.size() >= kMaxCommands || held_bytes_ > kMaxHeldBytes)
    Submit(done_ + pending_.size());

  auto place = pending_.end();
  // No barrier stands between a kernel's writes and the copy engine's reads.
  if (Is("missing-barrier") && kind == Kind::kCopy && !pending_.empty() &&
      pending_.back().kind == Kind::kKernel) {
    --place;
  }
  pending_.insert(place, {kind, std::move(run), held_bytes});
  held_bytes_ += held_bytes;
}

uint64_t Queue::Mark() {
  const std::scoped_lock lock(mutex_);
  return done_ + pending_.size();
}

bool Queue::Poll(uint64_t ticket) {
  const std::scoped_lock lock(mutex_);
  // Takes "handed to the driver" for "complete".
  if (Is("event-early")) return true;
  // Asks the fence without flushing the commands that would signal it.
  if (Is("poll-stalls")) return done_ >= ticket;
  // The first poll finds the work pending, as it would on hardware.
  const bool complete = done_ >= ticket;
  Submit(ticket);
  return complete;
}

void Queue::Wait(uint64_t ticket) {
  const std::scoped_lock lock(mutex_);
  // The fence times out after 32 commands, and a timeout is not an error code.
  if (Is("wait-early")) ticket = std::min(ticket, done_ + 32);
  Submit(ticket);
}

void Queue::Submit(uint64_t ticket) {
  for (int position = 0; done_ < ticket; ++position, ++done_) {
    const Command command = std::move(pending_.front());
    pending_.pop_front();
    held_bytes_ -= command.held_bytes;
    // A watchdog kills the kernels of a long batch, and the submission's result is not looked at.
    if (Is("failure-swallowed") && position >= 256 && command.kind == Kind::kKernel) continue;
    command.run();
  }
}

}  // namespace faulty
