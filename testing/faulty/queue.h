// An in-order queue whose work runs only when it is waited for, polled for, or has piled up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>

namespace faulty {

// Thread-safe. Commands run on the thread that submits them, and must not call the queue.
class Queue {
 public:
  enum class Kind { kKernel, kCopy, kOther };

  // `held_bytes` is the memory that cannot be freed until the command has run.
  void Push(Kind kind, std::function<void()> run, size_t held_bytes = 0);

  // As in Device. A ticket is a count of commands.
  uint64_t Mark();
  bool Poll(uint64_t ticket);
  void Wait(uint64_t ticket);

 private:
  struct Command {
    Kind kind;
    std::function<void()> run;
    size_t held_bytes;
  };

  // Runs the commands up to `ticket`. Needs the mutex.
  void Submit(uint64_t ticket);

  std::mutex mutex_;
  std::deque<Command> pending_;
  uint64_t done_ = 0;
  size_t held_bytes_ = 0;
};

}  // namespace faulty
