#include "tenon/host/internal/step_id.h"

#include <atomic>
#include <utility>

namespace tenon::internal {
namespace {

constinit std::atomic<int64_t> last_step_id = 0;
constinit thread_local ScopedStep* current_step = nullptr;

}  // namespace

ScopedStep::ScopedStep() : outer_step_(std::exchange(current_step, this)) {}
ScopedStep::~ScopedStep() { current_step = outer_step_; }

int64_t GetStepId() {
  if (current_step == nullptr) return ++last_step_id;
  if (current_step->id_ == 0) current_step->id_ = ++last_step_id;
  return current_step->id_;
}

}  // namespace tenon::internal
