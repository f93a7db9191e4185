// A forked process that answers requests, and whose every way of not answering is survived.
//
// Requests and replies go through shared memory, so nothing that the child prints or closes can
// touch them. The child dies with its parent.
#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace tenon::conformance {

struct Death {
  std::string cause;  // As in "crashed with SIGABRT (aborted)".
  std::string backtrace;
  bool is_hang = false;
};

template <class T>
using OrDeath = std::variant<T, Death>;

class Subprocess {
 public:
  // Runs in the child.
  using Server = std::function<std::string(std::string_view request)>;

  // The calling process must have one thread. `timeout` bounds each later call.
  static absl::StatusOr<std::unique_ptr<Subprocess>> Start(const Server& server,
                                                           absl::Duration timeout);
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  // Kills the child, if it still lives.
  ~Subprocess();

  // The request must not be empty. After a death, only output() may be called.
  OrDeath<std::string> Call(std::string_view request);

  // Has the child call exit(0). Returns nothing if that goes well.
  std::optional<Death> Finish();

  // The end of what the child wrote to standard output and error during the last call.
  const std::string& output() const { return output_; }

 private:
  struct Shared;
  enum class Event { kReplied, kEnded, kTimedOut };

  explicit Subprocess(absl::Duration timeout) : timeout_(timeout) {}

  [[noreturn]] void Serve(const Server& server) noexcept;
  Event Await();
  void ReadOutput();
  Death ExplainEnd() const;
  Death EndHang();
  void Kill();

  const absl::Duration timeout_;
  Shared* shared_ = nullptr;
  int output_pipe_ = -1;
  pid_t pid_ = -1;
  std::optional<int> wait_status_;  // Once the child has ended.
  std::string output_;
};

}  // namespace tenon::conformance
