// Variables: state that lives on a device. docs/contract.md gives their rules.
#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tenon/host/device.h"
#include "tenon/host/tensor.h"

namespace tenon {
namespace internal {
class VariableKernels;
}

enum class ShapeCheck { kNone, kMustMatch };

// A variable of any dtype. Copies refer to the same variable. Every method is atomic and
// thread-safe, and changes nothing if it fails. A value may be in host memory or on the device.
class AnyVariable {
 public:
  // The name is only for messages.
  static absl::StatusOr<AnyVariable> Create(Device& device, const AnyTensor& value,
                                            std::string name = "");
  static absl::StatusOr<AnyVariable> Uninitialized(Device& device, DType dtype,
                                                   std::string name = "");
  static absl::StatusOr<AnyVariable> FromHandle(AnyTensor handle);

  // Even a variable that has been moved from still refers to one.
  AnyVariable(const AnyVariable&) = default;
  AnyVariable& operator=(const AnyVariable&) = default;

  // The input that stands for this variable in an op.
  const AnyTensor& handle() const { return handle_; }
  Device& device() const { return *handle_.device(); }
  DType dtype() const;
  const std::string& name() const;
  // If not, the name is a number that depends on what else the process has made.
  bool has_given_name() const;
  // As in "variable 'dense/bias'".
  std::string Describe() const;

  absl::Status Assign(const AnyTensor& value, ShapeCheck check = ShapeCheck::kNone) const;
  absl::Status AssignAdd(const AnyTensor& value) const;
  absl::Status AssignSub(const AnyTensor& value) const;
  // A snapshot, which no later op changes.
  absl::StatusOr<AnyTensor> Read() const;

  absl::StatusOr<bool> IsInitialized() const;
  absl::StatusOr<Shape> GetShape() const;
  // Drops the value. A later Assign gives it a new one.
  absl::Status Destroy() const;
  // Makes reads and assigns copy the buffer, so that updates never have to. A gather or a sparse
  // write does this too.
  void EnableCopyOnRead() const;
  // Lets reads and assigns share the buffer again.
  absl::Status DisableCopyOnRead() const;

 protected:
  absl::Status CheckDType(DType wanted) const;

 private:
  friend absl::StatusOr<std::vector<AnyTensor>> Snapshot(std::span<const AnyVariable> variables);

  explicit AnyVariable(AnyTensor handle);

  AnyTensor handle_;
  const internal::VariableKernels* kernels_;
};

// A variable whose dtype is known to be T.
template <Element T>
class Variable : public AnyVariable {
 public:
  static absl::StatusOr<Variable> From(const AnyVariable& variable) {
    Variable typed(variable);
    TN_RETURN_IF_ERROR(typed.CheckDType(kDTypeOf<T>));
    return typed;
  }

  static absl::StatusOr<Variable> Create(Device& device, const Tensor<T>& value,
                                         std::string name = "") {
    TN_ASSIGN_OR_RETURN(const AnyVariable variable,
                        AnyVariable::Create(device, value, std::move(name)));
    return Variable(variable);
  }

  static absl::StatusOr<Variable> Uninitialized(Device& device, std::string name = "") {
    TN_ASSIGN_OR_RETURN(const AnyVariable variable,
                        AnyVariable::Uninitialized(device, kDTypeOf<T>, std::move(name)));
    return Variable(variable);
  }

  absl::Status Assign(const Tensor<T>& value, ShapeCheck check = ShapeCheck::kNone) const {
    return AnyVariable::Assign(value, check);
  }
  absl::Status AssignAdd(const Tensor<T>& value) const
    requires Numeric<T>
  {
    return AnyVariable::AssignAdd(value);
  }
  absl::Status AssignSub(const Tensor<T>& value) const
    requires Numeric<T>
  {
    return AnyVariable::AssignSub(value);
  }

  absl::StatusOr<Tensor<T>> Read() const {
    TN_ASSIGN_OR_RETURN(AnyTensor value, AnyVariable::Read());
    return Tensor<T>::From(std::move(value));
  }

 private:
  explicit Variable(const AnyVariable& variable) : AnyVariable(variable) {}
};

// Reads several variables at one moment, so that no op is seen half done. They may be on any
// devices.
absl::StatusOr<std::vector<AnyTensor>> Snapshot(std::span<const AnyVariable> variables);

inline absl::StatusOr<std::vector<AnyTensor>> Snapshot(
    std::initializer_list<AnyVariable> variables) {
  return Snapshot(std::span(variables.begin(), variables.size()));
}

// Like Snapshot, but shares the buffers of copy-on-read variables too, so that a variable is copied
// only if it is updated while its value is held. Calls `meanwhile` with the variables locked.
absl::StatusOr<std::vector<AnyTensor>> ShareValues(std::span<const AnyVariable> variables,
                                                   absl::FunctionRef<void()> meanwhile);

struct Assignment {
  AnyVariable variable;
  AnyTensor value;  // In host memory, or on any device.
};

// Assigns to all of the variables at one moment, or to none. They may be of any dtypes and on any
// devices, but none may be named twice.
absl::Status AssignAll(std::vector<Assignment> assignments, ShapeCheck check = ShapeCheck::kNone);

}  // namespace tenon
