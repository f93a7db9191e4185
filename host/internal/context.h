// One run of a kernel, as the ABI's functions see it.
#pragma once

#include <span>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tenon/host/internal/errors.h"
#include "tenon/host/internal/kernel.h"
#include "tenon/host/internal/variable_state.h"
#include "tenon/host/tensor.h"

// Every variable among the inputs is locked for as long as this lives.
struct TF_OpKernelContext {
  // Null, with the op failed, if a plugin asks for an input that is not there.
  const tenon::AnyTensor* Input(int index) {
    if (static_cast<size_t>(index) < inputs.size()) return inputs[index];
    RefuseInput(index);
    return nullptr;
  }

  // Likewise, if the input is not a variable.
  tenon::internal::VariableState* Variable(int index) {
    if (static_cast<size_t>(index) < inputs.size() &&
        kernel.inputs[index].dtype == tenon::DType::kResource)
      return &tenon::internal::VariableState::Of(*inputs[index]);
    RefuseInput(index);
    return nullptr;
  }

  [[gnu::cold, gnu::noinline]] void RefuseInput(int index) {
    using tenon::internal::InvalidArgument;
    Fail(static_cast<size_t>(index) < inputs.size()
             ? InvalidArgument("the kernel took input ", index, " for a variable")
             : InvalidArgument("the kernel asked for input ", index, " of ", inputs.size()));
  }

  absl::StatusOr<const tenon::internal::Kernel::Port*> Output(int index) const {
    if (static_cast<size_t>(index) < outputs.size()) return &kernel.outputs[index];
    return absl::OutOfRangeError(
        absl::StrCat("the kernel asked for output ", index, " of ", outputs.size()));
  }

  // The first failure stands.
  void Fail(const absl::Status& error) { status.Update(error); }

  const tenon::internal::Kernel& kernel;
  const std::span<const tenon::AnyTensor* const> inputs;
  const std::span<tenon::AnyTensor> outputs;
  absl::Status status;
  bool made_sparse_access = false;
  int64_t step_id = 0;  // Zero until the kernel asks for it.
};
