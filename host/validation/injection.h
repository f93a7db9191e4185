// The layer's side of an Injection.
#pragma once

#include "absl/status/status.h"
#include "tenon/host/internal/device_driver.h"
#include "tenon/host/internal/observer.h"

namespace tenon::validation {

// The error that this thread's injection has for the step, if it is due.
absl::Status InjectBefore(internal::Observer::Step step);

// If a submission is due to fail, the next wait will.
void CountSubmission(internal::DeviceDriver& driver);

}  // namespace tenon::validation
