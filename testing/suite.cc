#include "tenon/testing/suite.h"

#include <fnmatch.h>

#include <exception>
#include <new>
#include <optional>

#include "absl/crc/crc32c.h"
#include "absl/strings/str_cat.h"
#include "tenon/host/validation/validation.h"
#include "tenon/testing/memory_budget.h"

namespace tenon::conformance {

std::string Case::name() const { return absl::StrCat(op, "/", NameOf(dtype), "/", topic); }

void Suite::Add(std::string_view op, DTypeSet dtypes, std::string_view topic,
                const std::function<void(Trial&)>& body, Scope scope) {
  for (const DType dtype : kElementDTypes) {
    if (dtypes.contains(dtype))
      cases_.push_back({std::string(op), dtype, std::string(topic), body, scope});
  }
}

void Suite::Filter(const std::string& pattern) {
  std::erase_if(cases_, [&](const Case& test) {
    return fnmatch(pattern.c_str(), test.name().c_str(), FNM_CASEFOLD) != 0;
  });
}

namespace {

// Returns the error if the body ran out of memory.
std::optional<OutOfMemory> RunBody(const Case& test, Trial& trial) try {
  test.body(trial);
  return std::nullopt;
} catch (const OutOfMemory& error) {
  return error;
} catch (const std::bad_alloc&) {
  if (!test.scope.is_large) throw;
  return OutOfMemory{"the host is out of memory", 0};
}

// A lost device or a leak fails the case, even one that ran out of memory.
void CheckDeviceAfterCase(const Trial& trial, const MemoryBudget& budget) {
  const absl::Status status = trial.device().Synchronize();
  trial.Expect(Rule::kNone, status.ok(), "a valid call failed with " + status.ToString());
  const size_t leaked_bytes = budget.GetLeakedBytes();
  trial.Expect(Rule::kLifetimes, leaked_bytes == 0 || validation::CountKeptHandles() > 0,
               absl::StrCat(leaked_bytes,
                            " bytes are still in use after the case: a tensor handle has leaked"));
}

Outcome RunOnce(const Case& test, Device& device, Profile profile, uint64_t seed) try {
  const auto name_hash = static_cast<uint32_t>(absl::ComputeCrc32c(test.name()));
  Trial trial(device, test.dtype, profile, (seed << 32 | seed >> 32) ^ name_hash);
  if (test.op == kExecutorCases) {
    device.ReleaseCachedMemory();  // These cases allocate without the host's allocator.
  } else {
    // So that a case cannot pass on the host's own checks alone.
    trial.Must(CheckSupported(test.op, device, test.dtype));
    trial.Must(CheckSupported("AssignVariableOp", device, test.dtype));
  }

  const MemoryBudget budget(device);
  std::optional<OutOfMemory> error;
  try {
    error = RunBody(test, trial);
  } catch (const Failure& failure) {
    // Without memory for a copy, the host reads and assigns with no copy on the device.
    if (failure.rule != Rule::kCopies) throw;
    if (auto outcome = budget.ClassifyOutOfMemory(std::nullopt, test.scope)) return *outcome;
    throw;
  }
  if (!test.scope.loses_device) CheckDeviceAfterCase(trial, budget);
  return budget.ClassifyOutOfMemory(error, test.scope).value_or(Outcome());
} catch (const Failure& failure) {
  return {Standing::kFailed, failure.rule, failure.message};
} catch (const Unsupported& unsupported) {
  return {Standing::kUnsupported, Rule::kNone, unsupported.reason};
} catch (const NoArithmetic& lack) {
  return {Standing::kNoArithmetic, Rule::kNone, lack.reason};
} catch (const std::exception& exception) {
  return {Standing::kFailed, Rule::kNone, absl::StrCat("the case threw: ", exception.what())};
}

// A finding is nearer to the cause than whatever went wrong after it.
Outcome RunWatched(const Case& test, Device& device, Profile profile, uint64_t seed) {
  validation::TakeFindings();
  Outcome outcome;
  std::vector<std::string> findings;
  // A case after which kernels keep more handles is repeated, until they stop or keep too many.
  for (int repeat = 0; repeat <= validation::kHandlesThatMayBeKept; ++repeat) {
    const int kept = validation::CountKeptHandles();
    outcome = RunOnce(test, device, profile, seed);
    findings = validation::TakeFindings();
    if (outcome.standing != Standing::kPassed || !findings.empty() || test.scope.loses_device ||
        validation::CountKeptHandles() <= kept)
      break;
  }
  return findings.empty()
             ? outcome
             : Outcome{Standing::kFailed, Rule::kNone, "validation: " + findings.front()};
}

}  // namespace

absl::Status PrepareProcess() { return validation::Enable({.print = false}); }

Outcome RunCase(const Case& test, Device& device, Profile profile, uint64_t seed) {
  if (test.scope.watch != Watch::kHandlesOnly) {
    Outcome outcome = RunWatched(test, device, profile, seed);
    if (outcome.standing != Standing::kPassed || test.scope.watch == Watch::kFully ||
        test.scope.loses_device)
      return outcome;
  }
  const validation::HandsOff hands_off;
  return RunWatched(test, device, profile, seed);
}

}  // namespace tenon::conformance
