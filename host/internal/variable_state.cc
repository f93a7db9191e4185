#include "tenon/host/internal/variable_state.h"

#include <mutex>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "tenon/host/device.h"
#include "tenon/host/internal/device_driver.h"
#include "tenon/host/internal/errors.h"
#include "tenon/host/internal/fork.h"

namespace tenon::internal {
namespace {

struct SharedVariables {
  // Forgets the variables that have neither a value nor a handle, each time the table has doubled.
  void Sweep() {
    if (handles.size() < sweep_at) return;
    absl::erase_if(handles, [](const auto& entry) {
      return !entry.second.is_shared() && !VariableState::Of(entry.second).value.has_value();
    });
    sweep_at = 2 * handles.size() + 64;
  }

  ForkSafeMutex mutex;
  absl::flat_hash_map<std::tuple<Device*, std::string, std::string>, AnyTensor> handles;
  size_t sweep_at = 64;
};

std::string NumberedName() {
  static constinit std::atomic<uint64_t> count = 0;
  return absl::StrCat("Variable_", count++);
}

}  // namespace

VariableState::VariableState(Device& device, DType value_dtype, std::string container,
                             std::string name)
    : Storage(&device, DType::kResource, {}, 1),
      value_dtype(value_dtype),
      has_given_name(!name.empty()),
      container(std::move(container)),
      name(has_given_name ? std::move(name) : NumberedName()) {}

std::string VariableState::Describe() const { return absl::StrCat("variable '", name, "'"); }

absl::Status VariableState::Uninitialized() const {
  return FailedPrecondition(Describe(), " is uninitialized");
}

absl::Status VariableState::Mismatch(std::string_view role, const AnyTensor& other) const {
  return InvalidArgument(Describe(), " is ", value.Describe(), ", the ", role, " is ",
                         other.Describe());
}

absl::Status VariableState::Unshare() {
  if (!value.is_shared()) return absl::OkStatus();
  const TraceSpan span = TraceCopy("a write to a shared buffer", value.bytes());
  TN_ASSIGN_OR_RETURN(value, Duplicate(value));
  return absl::OkStatus();
}

absl::StatusOr<AnyTensor> Duplicate(const AnyTensor& source) {
  TN_ASSIGN_OR_RETURN(AnyTensor copy,
                      AnyTensor::Allocate(source.device(), source.dtype(), source.shape()));
  DeviceDriver& driver = source.device()->driver();
  TN_RETURN_IF_ERROR(driver.Copy(copy.storage()->data, source.data(), source.bytes()));
  ++driver.copies;
  return copy;
}

absl::StatusOr<AnyTensor> NewVariable(Device& device, DType dtype, std::string name,
                                      std::string container) {
  auto variable =
      std::make_unique<VariableState>(device, dtype, std::move(container), std::move(name));
  if (!kAllDTypes.contains(dtype)) {
    return absl::UnimplementedError(absl::StrCat(variable->Describe(), " cannot be of ",
                                                 NameOf(dtype), ": Tenon holds numbers and bools"));
  }
  return AnyTensor(std::move(variable));
}

absl::StatusOr<AnyTensor> SharedVariable(Device& device, DType dtype, const std::string& name,
                                         const std::string& container) {
  auto& shared = Singleton<SharedVariables>();
  TN_ASSIGN_OR_RETURN(AnyTensor fresh, NewVariable(device, dtype, name, container));
  const std::lock_guard lock(shared.mutex);
  shared.Sweep();
  const AnyTensor& handle =
      shared.handles.try_emplace({&device, container, name}, std::move(fresh)).first->second;
  const VariableState& variable = VariableState::Of(handle);
  if (variable.value_dtype == dtype) return handle;
  return InvalidArgument(variable.Describe(), " is ", NameOf(variable.value_dtype), ", not ",
                         NameOf(dtype));
}

}  // namespace tenon::internal
