// Conformance cases, and running one.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/host/device.h"
#include "tenon/kernel_api/dtype.h"
#include "tenon/testing/trial.h"

namespace tenon::conformance {

inline constexpr uint64_t kDefaultSeed = 1;

// The validation layer's checks of buffers add waits, which would hide mistakes of ordering. So
// most cases run twice: with those checks, and then without.
enum class Watch { kBothWays, kFully, kHandlesOnly };

// Which runs include a case, and how.
struct Scope {
  Profile profile = Profile::kTensorFlow;  // The least that asks for it.
  bool is_large = false;                   // It needs gigabytes, so it runs only on request.
  Watch watch = Watch::kBothWays;
  // The case may leave a device lost. It runs once, with no wait or leak check after it, and the
  // runner then replaces its worker process.
  bool loses_device = false;
};

inline constexpr Scope kTenonOnly = {.profile = Profile::kTenon};

// Stands in for the op of a case that tests memory, streams or events. It needs no kernel.
inline constexpr std::string_view kExecutorCases = "StreamExecutor";

struct Case {
  // As in "AssignAddVariableOp/float32/large". Names are stable.
  std::string name() const;

  std::string op;
  DType dtype;
  std::string topic;
  std::function<void(Trial&)> body;
  Scope scope;
};

class Suite {
 public:
  // Adds one case for each of `dtypes`.
  void Add(std::string_view op, DTypeSet dtypes, std::string_view topic,
           const std::function<void(Trial&)>& body, Scope scope = {});

  // Keeps the cases whose names match a shell pattern.
  void Filter(const std::string& pattern);

  std::span<const Case> cases() const { return cases_; }

 private:
  std::vector<Case> cases_;
};

// From the least to the most worth a reader's attention.
enum class Standing {
  kUnsupported,
  kOutOfMemory,  // The case needs more memory than the device has.
  kPassed,
  kNoArithmetic,  // Outranks a pass, since without the arithmetic only cases of bad input can pass.
  kKnownFailure,
  kNotRun,
  kFailed,
};

struct Outcome {
  Standing standing = Standing::kPassed;
  Rule rule = Rule::kNone;
  std::string message;
};

// Turns the validation layer on. Call it before the first plugin is loaded.
absl::Status PrepareProcess();

// A case's data depends only on its name and `seed`. Nothing else may use the device meanwhile.
Outcome RunCase(const Case& test, Device& device, Profile profile, uint64_t seed);

}  // namespace tenon::conformance
