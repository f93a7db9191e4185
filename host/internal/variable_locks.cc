#include "tenon/host/internal/variable_locks.h"

#include <pthread.h>

#include <algorithm>
#include <span>
#include <utility>

#include "absl/algorithm/container.h"
#include "tenon/host/internal/errors.h"
#include "tenon/host/internal/trace.h"
#include "tenon/host/waiter.h"

namespace tenon::internal {
namespace {

constinit thread_local VariableLocks* innermost = nullptr;

[[gnu::constructor]] void InstallForkHandler() {
  pthread_atfork(nullptr, nullptr, VariableLocks::ReclaimAll);
}

// The processor does not run ahead of an atomic operation, so a long list would wait for each line.
VariableState* VariableAt(std::span<VariableState* const> variables, size_t index) {
  constexpr size_t kAhead = 16;
  if (index + kAhead < variables.size()) __builtin_prefetch(&variables[index + kAhead]->lock);
  return variables[index];
}

}  // namespace

void VariableLocks::ReclaimAll() {
  for (const VariableLocks* locks = innermost; locks != nullptr; locks = locks->outer_) {
    for (VariableState* variable : locks->variables_) variable->lock.Unlock(locks->mode_);
  }
  for (const VariableLocks* locks = innermost; locks != nullptr; locks = locks->outer_) {
    for (VariableState* variable : locks->variables_) variable->lock.Lock(locks->mode_);
  }
}

VariableLocks::~VariableLocks() {
  if (list_ == nullptr) return;
  VariableLocks** link = list_;
  while (*link != this) link = &(*link)->outer_;
  *link = outer_;
  const bool is_nested = *list_ != nullptr;
  const std::span variables = variables_;
  for (size_t i = 0; i < variables.size(); ++i) {
    VariableState* const variable = VariableAt(variables, i);
    if (!is_nested || !HandOver(variable)) variable->lock.Unlock(mode_);
  }
}

// Passes the lock to one that leans on it and lasts longer.
bool VariableLocks::HandOver(VariableState* variable) {
  for (VariableLocks* other = *list_; other != nullptr; other = other->outer_) {
    if (std::erase(other->leaning_, variable) == 0) continue;
    other->variables_.push_back(variable);
    return true;
  }
  return false;
}

absl::Status VariableLocks::Acquire() {
  // Trying never waits, so it needs no order.
  if (!TryAll()) [[unlikely]] {
    const TraceSpan span([this] {
      return TraceEvent{"wait", "lock wait", {{"variable", variables_[held_]->name}}};
    });
    Release();
    if (absl::Status status = AcquireInOrder(); !status.ok()) {
      Release();
      return status;
    }
  }
  list_ = &innermost;
  outer_ = std::exchange(*list_, this);
  return absl::OkStatus();
}

bool VariableLocks::TryAll() {
  const std::span variables = variables_;
  for (size_t i = 0; i < variables.size(); ++i) {
    VariableState* const variable = VariableAt(variables, i);
    if (!variable->lock.TryLock(mode_)) return false;
    if (variable->lock.is_abandoned()) {
      variable->lock.Unlock(mode_);
      return false;
    }
    ++held_;
  }
  return true;
}

absl::Status VariableLocks::AcquireInOrder() {
  std::ranges::sort(variables_);
  if (const auto twice = std::ranges::adjacent_find(variables_); twice != variables_.end()) {
    if (mode_ == LockMode::kExclusive)
      return InvalidArgument((*twice)->Describe(), " is named twice");
    variables_.erase(std::unique(variables_.begin(), variables_.end()), variables_.end());
  }
  for (const VariableLocks* outer = innermost; outer != nullptr; outer = outer->outer_) {
    for (VariableState* variable : outer->variables_) {
      const auto found = std::ranges::lower_bound(variables_, variable);
      if (found == variables_.end() || *found != variable) continue;
      if (mode_ == LockMode::kExclusive || outer->mode_ == LockMode::kExclusive) {
        return FailedPrecondition(variable->Describe(), " is borrowed by this thread");
      }
      leaning_.push_back(variable);
      variables_.erase(found);
    }
  }
  Waiter* const waiter = Waiter::Current();
  if (waiter != nullptr) waiter->OnLongWork();

  while (held_ < variables_.size()) {
    VariableState* const variable = variables_[held_];
    if (waiter == nullptr || innermost != nullptr) {
      TN_RETURN_IF_ERROR(WaitFor(*variable));
    } else if (!variable->lock.LockWithin(mode_, Waiter::kInterval)) {
      Release();  // The waiter may use these variables itself.
      TN_RETURN_IF_ERROR(waiter->KeepWaiting());
      continue;
    }
    ++held_;
    if (variable->lock.is_abandoned()) {
      return FailedPrecondition(variable->Describe(),
                                " was being written by another thread at a fork, so the child "
                                "cannot use it");
    }
  }
  return absl::OkStatus();
}

absl::Status VariableLocks::WaitFor(VariableState& variable) const {
  if (innermost == nullptr) {
    variable.lock.Lock(mode_);
    return absl::OkStatus();
  }
  if (variable.lock.LockWithin(mode_, kNestedPatience)) return absl::OkStatus();
  return absl::AbortedError(absl::StrCat(variable.Describe(),
                                         " stayed locked while this thread held a borrow, which "
                                         "may be a deadlock; borrow the variables in one call"));
}

void VariableLocks::Release() {
  while (held_ > 0) variables_[--held_]->lock.Unlock(mode_);
}

}  // namespace tenon::internal
