#include "tenon/testing/runner/subprocess.h"

#include <fcntl.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "tenon/testing/runner/autopsy.h"

namespace tenon::conformance {
namespace {

// Time is counted in these, so that a run which is suspended and resumed has not hung.
constexpr absl::Duration kTick = absl::Milliseconds(5);
// For threads to write their backtraces. One that blocks signals never does.
constexpr absl::Duration kGrace = absl::Seconds(2);
constexpr size_t kMaxOutput = 8 << 10;

// One message at a time, in one direction.
struct Mailbox {
  void Put(std::string_view message) {
    size = message.copy(bytes.data(), bytes.size());
    sem_post(&is_full);
  }
  std::string_view message() const { return {bytes.data(), std::min(size, bytes.size())}; }

  sem_t is_full;
  size_t size;
  std::array<char, 16 << 20> bytes;  // Pages cost nothing until they are used.
};

// Leaves the child nothing of its parent's terminal, and no way to outlive it.
void Detach(pid_t parent, int output) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(EXIT_FAILURE);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  std::setvbuf(stdout, nullptr, _IONBF, 0);  // A crash would lose what is buffered.
  const rlimit no_core_files = {};
  setrlimit(RLIMIT_CORE, &no_core_files);
}

// Returns how many threads got the signal.
int SignalEachThread(pid_t process, int signal) {
  int count = 0;
  std::error_code error;
  for (std::filesystem::directory_iterator task(absl::StrCat("/proc/", process, "/task"), error),
       end;
       task != end; task.increment(error)) {
    if (syscall(SYS_tgkill, process, std::stoi(task->path().filename()), signal) == 0) ++count;
  }
  return count;
}

}  // namespace

struct Subprocess::Shared {
  Mailbox request;  // An empty one asks the child to exit.
  Mailbox reply;
  bool is_leaving;
  Autopsy autopsy;
};

absl::StatusOr<std::unique_ptr<Subprocess>> Subprocess::Start(const Server& server,
                                                              absl::Duration timeout) {
  const auto error = [] { return absl::ErrnoToStatus(errno, "cannot start a worker process"); };
  std::unique_ptr<Subprocess> self(new Subprocess(timeout));

  void* memory =
      mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return error();
  self->shared_ = static_cast<Shared*>(memory);
  for (Mailbox* mailbox : {&self->shared_->request, &self->shared_->reply})
    sem_init(&mailbox->is_full, /*pshared=*/1, 0);

  int pipe_ends[2];
  if (pipe2(pipe_ends, O_CLOEXEC) != 0) return error();
  const absl::Cleanup close_childs_end = [&] { close(pipe_ends[1]); };
  self->output_pipe_ = pipe_ends[0];
  fcntl(self->output_pipe_, F_SETFL, O_NONBLOCK);

  std::signal(SIGCHLD, SIG_DFL);  // If it is ignored, exit statuses are lost.
  std::cout.flush();              // Or else the child would print it again.
  std::fflush(nullptr);
  const pid_t parent = getpid();
  self->pid_ = fork();
  if (self->pid_ < 0) return error();
  if (self->pid_ > 0) return self;
  Detach(parent, pipe_ends[1]);
  self->Serve(server);
}

Subprocess::~Subprocess() {
  Kill();
  if (output_pipe_ >= 0) close(output_pipe_);
  if (shared_ != nullptr) munmap(shared_, sizeof(Shared));
}

// An exception must not unwind into the frames that the child has from its parent.
void Subprocess::Serve(const Server& server) noexcept {
  shared_->autopsy.Watch();
  while (true) {
    if (sem_wait(&shared_->request.is_full) != 0) continue;
    if (shared_->request.message().empty()) break;
    shared_->reply.Put(server(shared_->request.message()));
  }
  shared_->is_leaving = true;
  std::exit(EXIT_SUCCESS);
}

OrDeath<std::string> Subprocess::Call(std::string_view request) {
  shared_->request.Put(request);
  const Event event = Await();
  if (event == Event::kReplied) return std::string(shared_->reply.message());
  return event == Event::kEnded ? ExplainEnd() : EndHang();
}

std::optional<Death> Subprocess::Finish() {
  shared_->request.Put("");
  if (Await() != Event::kEnded) return EndHang();
  if (wait_status_ == 0 && shared_->is_leaving) return std::nullopt;
  return ExplainEnd();
}

Subprocess::Event Subprocess::Await() {
  output_.clear();
  for (absl::Duration waited; waited < timeout_; waited += kTick) {
    const timespec deadline = absl::ToTimespec(absl::Now() + kTick);
    const bool has_replied = sem_timedwait(&shared_->reply.is_full, &deadline) == 0;
    if (int status = 0; !has_replied && waitpid(pid_, &status, WNOHANG) == pid_)
      wait_status_ = status;
    ReadOutput();
    if (has_replied) return Event::kReplied;
    if (wait_status_.has_value()) return Event::kEnded;
  }
  return Event::kTimedOut;
}

void Subprocess::ReadOutput() {
  std::array<char, 64 << 10> buffer;  // All that a pipe holds.
  const ssize_t size = read(output_pipe_, buffer.data(), buffer.size());
  if (size > 0) output_.append(buffer.data(), size);
  if (output_.size() > kMaxOutput) output_.erase(0, output_.size() - kMaxOutput);
}

Death Subprocess::ExplainEnd() const {
  const int status = wait_status_.value_or(0);
  std::string signal = shared_->autopsy.cause();
  if (signal.empty() && WIFSIGNALED(status)) signal = DescribeSignal(WTERMSIG(status));
  return {signal.empty() ? absl::StrCat("exited with status ", WEXITSTATUS(status))
                         : absl::StrCat("crashed with ", signal),
          shared_->autopsy.Backtrace(pid_)};
}

Death Subprocess::EndHang() {
  const int threads = SignalEachThread(pid_, kFreezeSignal);
  for (absl::Duration waited; waited < kGrace && shared_->autopsy.frozen_threads() < threads;
       waited += kTick)
    absl::SleepFor(kTick);
  Kill();
  if (!shared_->autopsy.cause().empty()) return ExplainEnd();  // It hung while it crashed.
  return {absl::StrCat("hung: it was not done after ", absl::FormatDuration(timeout_)),
          shared_->autopsy.Backtrace(pid_), /*is_hang=*/true};
}

void Subprocess::Kill() {
  if (pid_ <= 0 || wait_status_.has_value()) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, &wait_status_.emplace(), 0);
}

}  // namespace tenon::conformance
