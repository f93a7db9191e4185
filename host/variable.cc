#include "tenon/host/variable.h"

#include <memory>
#include <mutex>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "tenon/host/internal/assign_all.h"
#include "tenon/host/internal/call.h"
#include "tenon/host/internal/device_driver.h"
#include "tenon/host/internal/errors.h"
#include "tenon/host/internal/fork.h"
#include "tenon/host/internal/variable_state.h"
#include "tenon/host/op.h"

namespace tenon {
namespace {

using internal::VariableState;

// An op that is made once, unless that fails: the cause may pass, as a lack of memory does.
class HotOp {
 public:
  HotOp(std::string_view name, Device& device, Attributes attributes)
      : name_(name),
        device_(device),
        attributes_(std::move(attributes)),
        first_(Op::Create(name, device, attributes_)) {}

  absl::StatusOr<Op> Get() const {
    return first_.ok() ? first_ : Op::Create(name_, device_, attributes_);
  }

  // The first input is the variable.
  absl::Status Run(std::initializer_list<const AnyTensor*> inputs,
                   std::span<AnyTensor> outputs = {}) const {
    if (first_.ok()) [[likely]]
      return Run(*first_, inputs, outputs);
    const absl::StatusOr<Op> op = Get();
    if (op.ok()) return Run(*op, inputs, outputs);
    return internal::Reworded(op.status(),
                              absl::StrCat(op.status().message(), " (",
                                           VariableState::Of(**inputs.begin()).Describe(), ")"));
  }

 private:
  static absl::Status Run(const Op& op, std::initializer_list<const AnyTensor*> inputs,
                          std::span<AnyTensor> outputs) {
    internal::Call call(op.kernel());
    TN_RETURN_IF_ERROR(call.Prepare(inputs));
    return call.Run(outputs);
  }

  std::string_view name_;
  Device& device_;
  Attributes attributes_;
  absl::StatusOr<Op> first_;
};

}  // namespace

// The hot ops of all variables of one device and dtype, so that a call needs no lookup.
class internal::VariableKernels {
 public:
  static const VariableKernels& For(Device& device, DType dtype) {
    struct Table {
      ForkSafeMutex mutex;
      absl::flat_hash_map<std::pair<Device*, DType>, std::unique_ptr<VariableKernels>> all;
    };
    auto& table = Singleton<Table>();
    const std::pair key(&device, dtype);
    {
      const std::lock_guard lock(table.mutex);
      if (const auto found = table.all.find(key); found != table.all.end()) return *found->second;
    }
    auto fresh = std::make_unique<VariableKernels>(device, dtype);  // This calls the plugin.
    const std::lock_guard lock(table.mutex);
    return *table.all.try_emplace(key, std::move(fresh)).first->second;
  }

  VariableKernels(Device& device, DType dtype)
      : assign("AssignVariableOp", device, {{"dtype", dtype}}),
        assign_same_shape("AssignVariableOp", device, {{"dtype", dtype}, {"validate_shape", true}}),
        add("AssignAddVariableOp", device, {{"dtype", dtype}}),
        subtract("AssignSubVariableOp", device, {{"dtype", dtype}}),
        read("ReadVariableOp", device, {{"dtype", dtype}}) {}

  const HotOp assign;
  const HotOp assign_same_shape;
  const HotOp add;
  const HotOp subtract;
  const HotOp read;
};

namespace {

// Puts the value on the variable's device, in a buffer that the variable may keep. If the device is
// out of memory, a value that is on it stays shared, and any other moves to host memory.
absl::Status Stage(Assignment& assignment) {
  auto& [variable, value] = assignment;
  if (value.dtype() != variable.dtype()) {
    return internal::InvalidArgument(variable.Describe(), " is ", NameOf(variable.dtype()),
                                     ", the value is ", value.Describe());
  }
  absl::Status status =
      internal::VariableKernels::For(variable.device(), variable.dtype()).assign.Get().status();
  if (status.ok()) {
    const bool must_copy = VariableState::Of(variable.handle()).copy_on_read &&
                           value.device() == &variable.device() && value.is_shared();
    absl::StatusOr<AnyTensor> staged =
        must_copy ? internal::Duplicate(value) : value.To(&variable.device());
    if (internal::IsDeviceOutOfMemory(staged.status()))
      staged = must_copy ? value : value.To(kHost);
    status = staged.status();
    if (status.ok()) value = *std::move(staged);
  }
  return internal::Within(variable.Describe(), status);
}

}  // namespace

AnyVariable::AnyVariable(AnyTensor handle)
    : handle_(std::move(handle)), kernels_(&internal::VariableKernels::For(device(), dtype())) {}

absl::StatusOr<AnyVariable> AnyVariable::Create(Device& device, const AnyTensor& value,
                                                std::string name) {
  if (!value.has_value())
    return internal::InvalidArgument("the initial value of variable '", name, "' holds no value");
  TN_ASSIGN_OR_RETURN(AnyVariable variable, Uninitialized(device, value.dtype(), std::move(name)));
  TN_RETURN_IF_ERROR(variable.Assign(value));
  return variable;
}

absl::StatusOr<AnyVariable> AnyVariable::Uninitialized(Device& device, DType dtype,
                                                       std::string name) {
  TN_ASSIGN_OR_RETURN(AnyTensor handle, internal::NewVariable(device, dtype, std::move(name)));
  return AnyVariable(std::move(handle));
}

absl::StatusOr<AnyVariable> AnyVariable::FromHandle(AnyTensor handle) {
  if (handle.dtype() != DType::kResource)
    return internal::InvalidArgument(handle.Describe(), " is not a variable's handle");
  return AnyVariable(std::move(handle));
}

std::string AnyVariable::Describe() const { return VariableState::Of(handle_).Describe(); }
DType AnyVariable::dtype() const { return VariableState::Of(handle_).value_dtype; }
const std::string& AnyVariable::name() const { return VariableState::Of(handle_).name; }
bool AnyVariable::has_given_name() const { return VariableState::Of(handle_).has_given_name; }

absl::Status AnyVariable::Assign(const AnyTensor& value, ShapeCheck check) const {
  const HotOp& op = check == ShapeCheck::kNone ? kernels_->assign : kernels_->assign_same_shape;
  return op.Run({&handle_, &value});
}

absl::Status AnyVariable::AssignAdd(const AnyTensor& value) const {
  return kernels_->add.Run({&handle_, &value});
}
absl::Status AnyVariable::AssignSub(const AnyTensor& value) const {
  return kernels_->subtract.Run({&handle_, &value});
}

absl::StatusOr<AnyTensor> AnyVariable::Read() const {
  AnyTensor value;
  TN_RETURN_IF_ERROR(kernels_->read.Run({&handle_}, {&value, 1}));
  return value;
}

absl::StatusOr<bool> AnyVariable::IsInitialized() const {
  TN_ASSIGN_OR_RETURN(const Outputs outputs, RunOp("VarIsInitializedOp", {handle_}));
  return *static_cast<const bool*>(outputs[0].data());
}

absl::StatusOr<Shape> AnyVariable::GetShape() const {
  TN_ASSIGN_OR_RETURN(const Outputs outputs,
                      RunOp("VariableShape", {handle_}, {{"out_type", DType::kInt64}}));
  const auto* extents = static_cast<const int64_t*>(outputs[0].data());
  return Shape(extents, extents + outputs[0].size());
}

absl::Status AnyVariable::Destroy() const { return RunOp("DestroyResourceOp", {handle_}).status(); }
void AnyVariable::EnableCopyOnRead() const { VariableState::Of(handle_).copy_on_read = true; }

absl::Status AnyVariable::DisableCopyOnRead() const {
  return RunOp("DisableCopyOnRead", {handle_}).status();
}

absl::Status AnyVariable::CheckDType(DType wanted) const {
  if (dtype() == wanted) return absl::OkStatus();
  return internal::InvalidArgument(Describe(), " is ", NameOf(dtype()), ", not ", NameOf(wanted));
}

absl::StatusOr<std::vector<AnyTensor>> Snapshot(std::span<const AnyVariable> variables) {
  internal::VariableLocks locks(internal::LockMode::kShared);
  for (const AnyVariable& variable : variables) locks.Add(VariableState::Of(variable.handle()));
  TN_RETURN_IF_ERROR(locks.Acquire());

  std::vector<AnyTensor> values(variables.size());
  for (size_t i = 0; i < variables.size(); ++i) {
    TN_ASSIGN_OR_RETURN(const Op read, variables[i].kernels_->read.Get());
    internal::Call call(read.kernel());
    TN_RETURN_IF_ERROR(call.Prepare({&variables[i].handle(), 1}));
    TN_RETURN_IF_ERROR(call.Compute({&values[i], 1}));
  }
  return values;
}

absl::StatusOr<std::vector<AnyTensor>> ShareValues(std::span<const AnyVariable> variables,
                                                   absl::FunctionRef<void()> meanwhile) {
  internal::VariableLocks locks(internal::LockMode::kShared);
  for (const AnyVariable& variable : variables) locks.Add(VariableState::Of(variable.handle()));
  TN_RETURN_IF_ERROR(locks.Acquire());

  std::vector<AnyTensor> values;
  for (const AnyVariable& variable : variables) {
    const VariableState& state = VariableState::Of(variable.handle());
    TN_RETURN_IF_ERROR(variable.device().driver().health());
    TN_RETURN_IF_ERROR(state.CheckInitialized());
    values.push_back(state.value);
  }
  meanwhile();
  return values;
}

absl::Status AssignAll(std::vector<Assignment> assignments, ShapeCheck check) {
  return internal::AssignAllWith(std::move(assignments), check, [] { return absl::OkStatus(); });
}

absl::Status internal::AssignAllWith(std::vector<Assignment> assignments, ShapeCheck check,
                                     absl::FunctionRef<absl::Status()> meanwhile) {
  internal::VariableLocks locks(internal::LockMode::kExclusive);
  absl::flat_hash_set<Device*> devices;
  for (Assignment& assignment : assignments) {
    TN_RETURN_IF_ERROR(Stage(assignment));
    locks.Add(VariableState::Of(assignment.variable.handle()));
    devices.insert(&assignment.variable.device());
  }
  // A queued copy may yet fail, and then the other devices' variables must stay as they are.
  for (Device* device : devices) TN_RETURN_IF_ERROR(device->Synchronize());

  TN_RETURN_IF_ERROR(locks.Acquire());
  return CommitAssignments(assignments, check, meanwhile);
}

}  // namespace tenon
