// The step IDs that TF_StepId returns. Plugins use them as keys for per-step state.
#pragma once

#include <cstdint>

namespace tenon::internal {

// While one exists, the ops that its thread runs belong to one step.
class ScopedStep {
 public:
  ScopedStep();
  ScopedStep(const ScopedStep&) = delete;
  ScopedStep& operator=(const ScopedStep&) = delete;
  ~ScopedStep();

 private:
  friend int64_t GetStepId();

  ScopedStep* const outer_step_;
  int64_t id_ = 0;  // Assigned on first use.
};

// The ID of this thread's ScopedStep, or a new ID if there is none. IDs are positive.
int64_t GetStepId();

}  // namespace tenon::internal
