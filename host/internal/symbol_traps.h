// Addresses for imports that the host lacks, so that they link, and a use is reported by name.
#pragma once

#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "tenon/host/internal/elf_file.h"
#include "tenon/host/internal/errors.h"

namespace tenon::internal {

// Returns the address to bind `symbol` to. A call, read or write of it fails the enclosing
// CallEntryPoint. Otherwise it prints the symbol's name and ends the process, because without a
// signature no return value is safe.
absl::StatusOr<const void*> CreateTrap(const ElfFile::Symbol& symbol);

// The message for the trap that is ending the process, or null. Async-signal-safe.
const char* GetFatalTrapMessage();

// Marks the error for a trap that CallEntryPoint has recovered from.
inline constexpr std::string_view kTrapPayload = "tenon/unavailable-symbol";

// Returns the result of `call`, which calls the plugin's function `name`. Returns an error if the
// plugin throws an exception, or hits a trap on this thread. The latter skips the destructors of
// the frames in between, so the plugin must not be called again. Calls must not overlap.
absl::Status CallEntryPoint(std::string_view name, absl::FunctionRef<absl::Status()> call);

// CallEntryPoint for a function whose last parameter is a status.
template <class Function, class... Arguments>
absl::Status CallPlugin(std::string_view name, Function function, Arguments... arguments) {
  return CallEntryPoint(name, [&] {
    const absl::Status status = CallWithStatus(function, arguments...);
    return Within(absl::StrCat(name, " failed"), status);
  });
}

// Makes the enclosing CallEntryPoint return `error`, which it moves from because the caller's
// destructors do not run. Returns, with `error` unchanged, if this thread is not in one.
void AbortEntryPoint(absl::Status& error);

// Hides the enclosing CallEntryPoint from this thread, for code that must not be jumped out of.
class ScopedDisableTrapRecovery {
 public:
  ScopedDisableTrapRecovery();
  ScopedDisableTrapRecovery(const ScopedDisableTrapRecovery&) = delete;
  ScopedDisableTrapRecovery& operator=(const ScopedDisableTrapRecovery&) = delete;
  ~ScopedDisableTrapRecovery();

 private:
  const bool was_enabled_;
};

// Returns `name` unchanged unless it is a mangled C++ name.
std::string Demangle(const std::string& name);

}  // namespace tenon::internal
