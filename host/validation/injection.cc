#include "tenon/host/validation/injection.h"

#include <optional>

#include "tenon/host/validation/validation.h"

namespace tenon::validation {
namespace {

using Kind = Injection::Kind;
using Step = internal::Observer::Step;

struct Plan {
  std::optional<Kind> kind;
  int steps_left = 0;  // Negative once it has fired.
  internal::DeviceDriver* doomed = nullptr;
};

constinit thread_local Plan plan;

bool IsDue(Kind kind) {
  if (plan.kind != kind || plan.steps_left < 0) return false;
  return --plan.steps_left < 0;
}

}  // namespace

Injection::Injection(Kind kind, int skip) { plan = {kind, skip}; }

Injection::~Injection() {
  if (plan.doomed != nullptr) plan.doomed->ForgetLoss();
  plan = {};
}

bool Injection::has_fired() const { return plan.steps_left < 0; }

absl::Status InjectBefore(Step step) {
  if (step == Step::kAllocation && IsDue(Kind::kAllocation))
    return absl::ResourceExhaustedError("an injected failure of an allocation");
  if (step == Step::kCopy && IsDue(Kind::kCopy))
    return absl::InternalError("an injected failure of a copy");
  if (step == Step::kWait && plan.doomed != nullptr)
    return absl::InternalError("an injected failure of queued work");
  return absl::OkStatus();
}

void CountSubmission(internal::DeviceDriver& driver) {
  if (IsDue(Kind::kSubmission)) plan.doomed = &driver;
}

}  // namespace tenon::validation
