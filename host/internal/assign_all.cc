#include "tenon/host/internal/assign_all.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "tenon/host/internal/device_driver.h"
#include "tenon/host/internal/device_storage.h"
#include "tenon/host/internal/errors.h"
#include "tenon/host/internal/tensor_copy.h"
#include "tenon/host/internal/variable_state.h"
#include "tenon/host/waiter.h"

namespace tenon::internal {
namespace {

// Hides the thread's Waiter, so that a signal cannot stop a rollback.
class UninterruptibleScope final : Waiter {
 public:
  explicit UninterruptibleScope(Waiter* outer_waiter) : outer_waiter_(outer_waiter) {}

  void OnLongWork() override {
    if (outer_waiter_ != nullptr) outer_waiter_->OnLongWork();
  }
  absl::Status KeepWaiting() override { return absl::OkStatus(); }

 private:
  Waiter* const outer_waiter_;
};

// Both tensors are in host memory.
struct InPlaceWrite {
  VariableState& variable;
  AnyTensor new_value;
  AnyTensor old_value;
};

VariableState& GetState(const Assignment& assignment) {
  return VariableState::Of(assignment.variable.handle());
}

bool CanWriteInPlace(const Assignment& assignment) {
  return CanReuseBlock(GetState(assignment).value, assignment.value.bytes());
}

// Frees memory on `device`: moves to the host each value that can be written in place.
absl::Status EvictValues(std::span<Assignment> assignments, const Device& device) {
  for (Assignment& assignment : assignments) {
    AnyTensor& value = assignment.value;
    if (value.device() != &device || value.is_shared() || !CanWriteInPlace(assignment)) continue;
    TN_ASSIGN_OR_RETURN(value, value.To(kHost));
  }
  return absl::OkStatus();
}

absl::Status UploadValue(Assignment& assignment, std::span<Assignment> assignments) {
  Device& device = assignment.variable.device();
  absl::StatusOr<AnyTensor> uploaded = assignment.value.To(&device);
  if (IsDeviceOutOfMemory(uploaded.status())) {
    TN_RETURN_IF_ERROR(EvictValues(assignments, device));
    uploaded = assignment.value.To(&device);
  }
  TN_ASSIGN_OR_RETURN(assignment.value, std::move(uploaded));
  return device.Synchronize();
}

absl::Status OverwriteBuffer(VariableState& variable, const AnyTensor& value) {
  if (!IsSameShape(variable.value.shape(), value.shape()))
    TN_RETURN_IF_ERROR(ReuseBlock(variable.value, value.shape()));
  TN_RETURN_IF_ERROR(WriteTensor(variable.value, value.data()));
  return variable.device->driver().Synchronize();
}

// A variable that cannot be restored has undefined contents, so its device is marked as lost.
void RollBack(std::span<const InPlaceWrite> writes) {
  for (const InPlaceWrite& write : writes) {
    const absl::Status status = OverwriteBuffer(write.variable, write.old_value);
    if (status.ok()) continue;
    const std::string context =
        absl::StrCat("cannot roll back a failed assignment to ", write.variable.Describe());
    write.variable.device->driver().MarkLost(Within(context, status)).IgnoreError();
  }
}

// Applies all of `writes` and then calls `callback`. Rolls back if any of these fails.
absl::Status ApplyWrites(std::span<const InPlaceWrite> writes,
                         absl::FunctionRef<absl::Status()> callback) {
  const UninterruptibleScope uninterruptible(Waiter::Current());
  absl::Status status;
  size_t started_count = 0;
  while (status.ok() && started_count < writes.size()) {
    const InPlaceWrite& write = writes[started_count++];
    status = Within(write.variable.Describe(), OverwriteBuffer(write.variable, write.new_value));
  }
  if (status.ok()) status = callback();
  if (!status.ok()) RollBack(writes.first(started_count));
  return status;
}

}  // namespace

absl::Status CommitAssignments(std::span<Assignment> assignments, ShapeCheck check,
                               absl::FunctionRef<absl::Status()> while_locked_callback) {
  for (const Assignment& assignment : assignments) {
    const VariableState& state = GetState(assignment);
    if (check == ShapeCheck::kMustMatch && state.value.has_value())
      TN_RETURN_IF_ERROR(state.CheckMatches("value", assignment.value));
  }
  for (Assignment& assignment : assignments) {
    if (assignment.value.device() != kHost || CanWriteInPlace(assignment)) continue;
    TN_RETURN_IF_ERROR(
        Within(assignment.variable.Describe(), UploadValue(assignment, assignments)));
  }

  std::vector<InPlaceWrite> writes;
  for (const Assignment& assignment : assignments) {
    if (assignment.value.device() != kHost) continue;
    VariableState& state = GetState(assignment);
    absl::StatusOr<AnyTensor> old_value = state.value.To(kHost);
    if (!old_value.ok()) return Within(state.Describe(), old_value.status());
    writes.push_back({state, assignment.value, *std::move(old_value)});
  }
  TN_RETURN_IF_ERROR(ApplyWrites(writes, while_locked_callback));

  for (Assignment& assignment : assignments) {
    if (assignment.value.device() != kHost) std::swap(GetState(assignment).value, assignment.value);
  }
  return absl::OkStatus();
}

}  // namespace tenon::internal
