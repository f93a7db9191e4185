// A known function gets a real function, which works whatever signal handlers and masks are set.
// Any other symbol gets inaccessible memory, and a SIGSEGV handler maps the address to the name.
#include "tenon/host/internal/symbol_traps.h"

#include <cxxabi.h>
#include <elf.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <memory>
#include <mutex>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "absl/strings/escaping.h"
#include "tenon/host/internal/errors.h"
#include "tenon/host/internal/fork.h"
#include "tenon/host/internal/tensorflow_stubs.h"

namespace tenon::internal {
namespace {

constexpr size_t kMaxFunctionTraps = 1024;
constexpr size_t kMemoryTrapBytes = 64 << 10;  // Covers offsets into a struct, array or vtable.

// Immutable once it is in the list, and never freed, so a signal handler can read it.
struct Trap {
  const void* address;
  size_t size;
  std::string message;
  const Trap* next;
};

struct TrapTable {
  ForkSafeMutex mutex;
  absl::flat_hash_map<std::string, const void*> addresses_by_name;
  size_t function_count = 0;
  bool has_signal_handler = false;
};

// The state of the CallEntryPoint in progress.
struct RecoveryPoint {
  std::atomic<pthread_t> thread;  // Zero while recovery is disabled.
  sigjmp_buf jump_buffer;
  const Trap* trap;
  const absl::Status* error;  // Owned. Set if `trap` is null.
};

constinit std::atomic<const Trap*> first_trap = nullptr;
constinit std::atomic<const char*> fatal_trap_message = nullptr;
constinit RecoveryPoint recovery_point = {};
constinit struct sigaction previous_action = {};

bool CanRecover() { return recovery_point.thread == pthread_self(); }

// Returns whether `address` is in a trap, unless it jumps to the recovery point.
bool ReportTrap(const void* address) {
  const Trap* trap = first_trap;
  const auto value = reinterpret_cast<uintptr_t>(address);
  while (trap != nullptr && value - reinterpret_cast<uintptr_t>(trap->address) >= trap->size)
    trap = trap->next;
  if (trap == nullptr) return false;
  if (CanRecover()) {
    recovery_point.trap = trap;
    siglongjmp(recovery_point.jump_buffer, 1);
  }
  fatal_trap_message = trap->message.c_str();
  for (const std::string_view text : {"tenon: a plugin ", trap->message.c_str(), "\n"}) {
    if (write(STDERR_FILENO, text.data(), text.size()) < 0) break;
  }
  return true;
}

template <size_t kIndex>
void CallFunctionTrap() {
  ReportTrap(reinterpret_cast<const void*>(&CallFunctionTrap<kIndex>));
  std::abort();
}

constexpr auto kFunctionTraps = []<size_t... kIndex>(std::index_sequence<kIndex...>) {
  return std::array<void (*)(), kMaxFunctionTraps>{&CallFunctionTrap<kIndex>...};
}(std::make_index_sequence<kMaxFunctionTraps>());

// Forwards every signal to the previous handler, which may record a backtrace.
void HandleSegmentationFault(int signal, siginfo_t* info, void* context) {
  const bool is_fault = info->si_code > 0;
  if (is_fault) ReportTrap(info->si_addr);
  if (previous_action.sa_handler == SIG_DFL || previous_action.sa_handler == SIG_IGN) {
    sigaction(signal, &previous_action, nullptr);
    if (!is_fault) raise(signal);  // A fault recurs when the handler returns.
  } else if ((previous_action.sa_flags & SA_SIGINFO) != 0) {
    previous_action.sa_sigaction(signal, info, context);
  } else {
    previous_action.sa_handler(signal);
  }
}

void InstallSignalHandler() {
  struct sigaction action = {};
  action.sa_sigaction = HandleSegmentationFault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, &previous_action);
}

std::string DescribeCurrentException() {
  try {
    throw;
  } catch (const std::exception& exception) {
    return exception.what();
  } catch (...) {
    return "its type does not derive from std::exception";
  }
}

}  // namespace

absl::StatusOr<const void*> CreateTrap(const ElfFile::Symbol& symbol) {
  auto& table = Singleton<TrapTable>();
  const std::lock_guard lock(table.mutex);
  const void*& address = table.addresses_by_name[symbol.name];
  if (address != nullptr) return address;

  const bool is_function =
      symbol.type == STT_FUNC || (symbol.type == STT_NOTYPE && IsTensorFlowCApiSymbol(symbol.name));
  size_t size = 1;
  if (is_function && table.function_count < kMaxFunctionTraps) {
    address = reinterpret_cast<const void*>(kFunctionTraps[table.function_count++]);
  } else {
    size = kMemoryTrapBytes;
    void* memory = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
      return absl::ErrnoToStatus(errno, "cannot reserve an address for " + symbol.name);
    address = memory;
    if (!std::exchange(table.has_signal_handler, true)) InstallSignalHandler();
  }
  const std::string readable_name = Demangle(symbol.name);
  const std::string description = readable_name == symbol.name
                                      ? symbol.name
                                      : absl::StrCat(readable_name, " [", symbol.name, "]");
  first_trap = new Trap{address, size,
                        absl::StrCat(is_function ? "called " : "used ",
                                     absl::CHexEscape(description), ", which Tenon's host lacks"),
                        first_trap};
  return address;
}

const char* GetFatalTrapMessage() { return fatal_trap_message; }

absl::Status CallEntryPoint(std::string_view name, absl::FunctionRef<absl::Status()> call) {
  const absl::Cleanup disable_recovery = [] { recovery_point.thread = 0; };
  if (sigsetjmp(recovery_point.jump_buffer, /*savemask=*/1) != 0) {
    if (recovery_point.trap == nullptr)
      return *std::unique_ptr<const absl::Status>(std::exchange(recovery_point.error, nullptr));
    absl::Status error =
        absl::UnimplementedError(absl::StrCat(name, " ", recovery_point.trap->message));
    error.SetPayload(kTrapPayload, absl::Cord());
    return error;
  }
  recovery_point.trap = nullptr;
  recovery_point.thread = pthread_self();
  try {
    return call();
  } catch (...) {
    return absl::InternalError(
        absl::StrCat(name, " threw an exception: ", DescribeCurrentException()));
  }
}

void AbortEntryPoint(absl::Status& error) {
  if (!CanRecover()) return;
  recovery_point.error = new absl::Status(std::move(error));
  siglongjmp(recovery_point.jump_buffer, 1);
}

ScopedDisableTrapRecovery::ScopedDisableTrapRecovery() : was_enabled_(CanRecover()) {
  if (was_enabled_) recovery_point.thread = 0;
}

ScopedDisableTrapRecovery::~ScopedDisableTrapRecovery() {
  if (was_enabled_) recovery_point.thread = pthread_self();
}

std::string Demangle(const std::string& name) {
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return text != nullptr ? text.get() : name;
}

}  // namespace tenon::internal
