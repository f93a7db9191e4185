// Runs a kernel: check and stage the inputs, lock the variables, compute.
#pragma once

#include <forward_list>
#include <span>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "tenon/host/internal/kernel.h"
#include "tenon/host/internal/variable_locks.h"
#include "tenon/host/tensor.h"

namespace tenon::internal {

// For callers that run several kernels under one lock. The kernel and the inputs must outlive it.
class Call {
 public:
  explicit Call(const Kernel& kernel) : kernel_(kernel) {}

  // Checks the inputs, and copies each to where the kernel wants it. Takes no lock.
  absl::Status Prepare(std::span<const AnyTensor* const> inputs);
  absl::Status Prepare(std::span<const AnyTensor> inputs);

  // Locks, then computes. `outputs` has room for all of the kernel's.
  absl::Status Run(std::span<AnyTensor> outputs) const;
  // The caller holds the locks.
  absl::Status Compute(std::span<AnyTensor> outputs) const;

 private:
  absl::Status Stage();
  absl::Status StageInput(size_t index);
  absl::Status Explain(const absl::Status& error) const;

  const Kernel& kernel_;
  absl::InlinedVector<const AnyTensor*, 16> inputs_;
  std::forward_list<AnyTensor> staged_;
  bool has_unstaged_value_ = false;  // The device had no memory for the value of an assign.
};

}  // namespace tenon::internal
