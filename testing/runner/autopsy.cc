// Most of this runs in signal handlers, perhaps with the heap in ruins, so it does not allocate.
#include "tenon/testing/runner/autopsy.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/debugging/symbolize.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "tenon/host/inspection.h"
#include "tenon/host/validation/validation.h"

namespace tenon::conformance {
namespace {

constexpr struct {
  int number;
  const char* text;
} kFatalSignals[] = {
    {SIGSEGV, "SIGSEGV (segmentation fault)"},
    {SIGBUS, "SIGBUS (bus error)"},
    {SIGABRT, "SIGABRT (aborted)"},
    {SIGFPE, "SIGFPE (arithmetic error)"},
    {SIGILL, "SIGILL (illegal instruction)"},
    {SIGTRAP, "SIGTRAP (trap)"},
    {SIGSYS, "SIGSYS (bad system call)"},
};

Autopsy* autopsy = nullptr;

const char* FatalSignalText(int signal) {
  for (const auto& [number, text] : kFatalSignals) {
    if (number == signal) return text;
  }
  return nullptr;
}

// Adds to the string in `buffer` as much as fits.
template <class... Args>
void Append(std::span<char> buffer, const absl::FormatSpec<Args...>& format, const Args&... args) {
  const std::span<char> rest = buffer.subspan(std::strlen(buffer.data()));
  absl::SNPrintF(rest.data(), rest.size(), format, args...);
}

// The child may have left anything in a buffer.
std::string Read(std::span<const char> buffer) {
  return {buffer.data(), strnlen(buffer.data(), buffer.size())};
}

// The message of every crash is built here.
void DescribeCrash(int signal, const siginfo_t& info, const mcontext_t& machine,
                   std::span<char> message) {
  Append(message, "%s", FatalSignalText(signal));
  if (const char* symbol_use = GetFatalSymbolUse()) return Append(message, ": it %s", symbol_use);
  const bool has_address =
      (signal == SIGSEGV || signal == SIGBUS) && info.si_code > 0 && info.si_code != SI_KERNEL;
  if (!has_address) return;
  const auto address = reinterpret_cast<uintptr_t>(info.si_addr);
  Append(message, " at address 0x%x", address);
  if (validation::IsDeviceAddress(info.si_addr))
    Append(message, ": the wrong memory space, since the host touched device memory");
  constexpr uintptr_t kNearby = 64 << 10;
  if (address - machine.gregs[REG_RSP] + kNearby < 2 * kNearby) Append(message, ": stack overflow");
}

void AppendFrame(const char* address, std::span<char> text) {
  char symbol[256];
  Append(text, "%s", absl::Symbolize(address, symbol, sizeof(symbol)) ? symbol : "??");
  if (Dl_info file; dladdr(address, &file) != 0) {
    Append(text, "  [%s+0x%x]", basename(file.dli_fname),
           address - static_cast<const char*>(file.dli_fbase));
  }
  Append(text, "\n");
}

// Starts at the interrupted instruction, if there is one, and stops at the runner's first frame.
// glibc's unwinder, unlike Abseil's, does not need a plugin to keep frame pointers.
void WriteBacktrace(const mcontext_t* interrupted, std::span<char> text) {
  std::array<void*, 40> storage;
  const std::span frames(storage.data(), backtrace(storage.data(), storage.size()));
  const auto is_interrupted = [&](const void* frame) {
    return interrupted != nullptr && reinterpret_cast<greg_t>(frame) == interrupted->gregs[REG_RIP];
  };
  const auto start = std::ranges::find_if(frames, is_interrupted);
  const void* previous = nullptr;
  for (const void* frame :
       std::span(start == frames.end() ? frames.begin() : start, frames.end())) {
    if (std::exchange(previous, frame) == frame) continue;  // Recursion.
    // A return address may already belong to the next function.
    AppendFrame(static_cast<const char*>(frame) - (is_interrupted(frame) ? 0 : 1), text);
    for (const char* outermost : {"conformance::Worker::", "conformance::Subprocess::"}) {
      if (std::strstr(text.data(), outermost) != nullptr) return;
    }
  }
}

// Undoes a call through a bad pointer, at which an unwinder would stop.
void ReturnToCaller(mcontext_t& machine) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  machine.gregs[REG_RIP] = *reinterpret_cast<const greg_t*>(machine.gregs[REG_RSP]) - 1;
  machine.gregs[REG_RSP] += sizeof(greg_t);
}

[[noreturn]] void StandStill() {
  while (true) pause();
}

void Handle(int signal, void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction action = {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(signal, &action, nullptr);
}

}  // namespace

void Autopsy::Watch() {
  autopsy = this;
  void* frame = nullptr;
  backtrace(&frame, 1);  // The first call loads the unwinder.

  static std::array<char, 256 << 10> spare_stack;
  const stack_t stack = {.ss_sp = spare_stack.data(), .ss_size = spare_stack.size()};
  sigaltstack(&stack, nullptr);
  for (const auto& signal : kFatalSignals) Handle(signal.number, OnFatalSignal);
  Handle(kFreezeSignal, OnFreeze);
  std::atexit(OnExit);
}

void Autopsy::OnFatalSignal(int signal, siginfo_t* info, void* context) {
  if (autopsy->is_dying_.exchange(true)) StandStill();  // Another thread was first.
  mcontext_t& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
  DescribeCrash(signal, *info, machine, autopsy->cause_);
  if (signal == SIGSEGV && reinterpret_cast<greg_t>(info->si_addr) == machine.gregs[REG_RIP])
    ReturnToCaller(machine);
  autopsy->last_words_.text[0] = '\0';
  WriteBacktrace(&machine, autopsy->last_words_.text);
  _exit(EXIT_FAILURE);
}

void Autopsy::OnFreeze(int /*signal*/, siginfo_t* /*info*/, void* context) {
  if (const int index = autopsy->claimed_traces_++; index < kMaxThreads) {
    Trace& trace = autopsy->traces_[index];
    trace.thread = static_cast<pid_t>(syscall(SYS_gettid));
    WriteBacktrace(&static_cast<ucontext_t*>(context)->uc_mcontext, trace.text);
  }
  ++autopsy->frozen_threads_;
  StandStill();
}

void Autopsy::OnExit() {
  if (!autopsy->is_dying_) WriteBacktrace(nullptr, autopsy->last_words_.text);
}

std::string Autopsy::cause() const { return Read(cause_); }

std::string Autopsy::Backtrace(pid_t main_thread) const {
  if (is_dying_ || claimed_traces_ == 0) return Read(last_words_.text);
  std::vector<std::string> texts;
  for (const Trace& trace : traces_) {
    std::string text = Read(trace.text);
    if (text.empty() || std::ranges::count(texts, text) > 0) continue;
    texts.insert(trace.thread == main_thread ? texts.begin() : texts.end(), std::move(text));
  }
  return absl::StrJoin(texts, "-- another thread --\n");
}

std::string DescribeSignal(int signal) {
  const char* text = FatalSignalText(signal);
  return text != nullptr ? text : absl::StrCat("signal ", signal, " (", strsignal(signal), ")");
}

}  // namespace tenon::conformance
