// Running any op by name, a plugin's own included.
//
// Inputs go in the op's order, with each item of a list argument as one input. An input in host
// memory is copied to the device if the kernel wants it there, and the other way round; one on
// another device is refused. An op may return before its queued work is done.
#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tenon/host/attributes.h"
#include "tenon/host/device.h"
#include "tenon/host/tensor.h"

namespace tenon {
namespace internal {
struct Kernel;
}

using Outputs = std::vector<AnyTensor>;

// An op made ready for one device and one set of attributes. Cheap to copy, and thread-safe.
class Op {
 public:
  // Every attribute without a default must be given.
  static absl::StatusOr<Op> Create(std::string_view name, Device& device,
                                   const Attributes& attributes);

  // For inputs like these, from which dtypes and the length of lists follow. The device is by
  // default that of the first input which is on one.
  static absl::StatusOr<Op> ForInputs(std::string_view name, std::span<const AnyTensor> inputs,
                                      Attributes attributes = {}, Device* device = nullptr);

  absl::StatusOr<Outputs> Run(std::span<const AnyTensor> inputs) const;
  absl::StatusOr<Outputs> Run(std::initializer_list<AnyTensor> inputs) const {
    return Run(std::span(inputs.begin(), inputs.size()));
  }

  const internal::Kernel& kernel() const { return *kernel_; }

 private:
  explicit Op(std::shared_ptr<const internal::Kernel> kernel) : kernel_(std::move(kernel)) {}

  std::shared_ptr<const internal::Kernel> kernel_;
};

// Op::ForInputs, then Run.
absl::StatusOr<Outputs> RunOp(std::string_view name, std::span<const AnyTensor> inputs,
                              Attributes attributes = {}, Device* device = nullptr);

inline absl::StatusOr<Outputs> RunOp(std::string_view name, std::initializer_list<AnyTensor> inputs,
                                     Attributes attributes = {}, Device* device = nullptr) {
  return RunOp(name, std::span(inputs.begin(), inputs.size()), std::move(attributes), device);
}

// Whether an error is the host's own word that there is no kernel, and not a plugin's refusal.
bool IsMissingKernel(const absl::Status& status);

// UNIMPLEMENTED unless the device has a kernel for the op on variables of `dtype`.
absl::Status CheckSupported(std::string_view op, const Device& device, DType dtype);

}  // namespace tenon
