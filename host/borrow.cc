#include "tenon/host/borrow.h"

#include "tenon/host/internal/device_driver.h"
#include "tenon/host/internal/variable_locks.h"
#include "tenon/host/internal/variable_state.h"

namespace tenon {

using internal::LockMode;
using internal::VariableState;

template <BorrowMode kMode>
Borrow<kMode>::Borrow()
    : locks_(std::make_unique<internal::VariableLocks>(
          kMode == BorrowMode::kWrite ? LockMode::kExclusive : LockMode::kShared)) {}

template <BorrowMode kMode>
Borrow<kMode>::Borrow(Borrow&&) noexcept = default;

template <BorrowMode kMode>
Borrow<kMode>::~Borrow() = default;

template <BorrowMode kMode>
absl::StatusOr<Borrow<kMode>> Borrow<kMode>::Of(std::span<const AnyVariable> variables) {
  Borrow borrow;
  borrow.variables_.assign(variables.begin(), variables.end());
  for (const AnyVariable& variable : variables)
    borrow.locks_->Add(VariableState::Of(variable.handle()));
  TN_RETURN_IF_ERROR(borrow.locks_->Acquire());

  for (const AnyVariable& variable : variables) {
    VariableState& state = VariableState::Of(variable.handle());
    TN_RETURN_IF_ERROR(variable.device().driver().health());
    TN_RETURN_IF_ERROR(state.CheckInitialized());
    if (kMode == BorrowMode::kWrite) TN_RETURN_IF_ERROR(state.Unshare());
    const AnyTensor& value = state.value;
    borrow.views_.push_back({value.storage()->data, value.dtype(), value.shape(), value.bytes(),
                             variable.device().stream()});
  }
  return borrow;
}

template class Borrow<BorrowMode::kRead>;
template class Borrow<BorrowMode::kWrite>;

}  // namespace tenon
