// Where and why a process stopped, written by the process itself for its parent to read.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <csignal>
#include <string>

namespace tenon::conformance {

// Asks the thread that gets it to record its backtrace and stand still.
inline constexpr int kFreezeSignal = SIGQUIT;

// Lives in memory that both processes share, and starts as zeros.
class Autopsy {
 public:
  static constexpr int kMaxThreads = 64;

  // In the child. From now on a fatal signal, a call of exit, or kFreezeSignal is recorded here.
  // A stack overflow has a backtrace only on the calling thread.
  void Watch();

  // In the parent.

  int frozen_threads() const { return frozen_threads_; }
  // The fatal signal, or empty if none was caught.
  std::string cause() const;
  // One frame a line. For frozen threads, each distinct backtrace, starting with `main_thread`'s.
  std::string Backtrace(pid_t main_thread) const;

 private:
  struct Trace {
    pid_t thread;
    char text[8192];
  };

  static void OnFatalSignal(int signal, siginfo_t* info, void* context);
  static void OnFreeze(int signal, siginfo_t* info, void* context);
  static void OnExit();

  std::atomic<bool> is_dying_;
  char cause_[1024];
  Trace last_words_;
  std::atomic<int> claimed_traces_;
  std::atomic<int> frozen_threads_;
  std::array<Trace, kMaxThreads> traces_;
};

// As in "SIGSEGV (segmentation fault)".
std::string DescribeSignal(int signal);

}  // namespace tenon::conformance
