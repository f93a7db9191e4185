// An op made ready for one device and one set of attributes.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tenon/host/attributes.h"
#include "tenon/host/device.h"
#include "tenon/host/internal/bind_attributes.h"
#include "tenon/host/internal/registry.h"
#include "tenon/host/internal/variable_locks.h"
#include "tenon/kernel_api/c/kernels.h"

namespace tenon::internal {
struct Kernel;
}

// What a plugin's `create` callback is given.
struct TF_OpKernelConstruction {
  const tenon::internal::Kernel& kernel;
  absl::Status status;
};

namespace tenon::internal {

// The host's own word that the device has no kernel for `what`. It carries this payload.
absl::Status NoKernelFor(std::string_view what);
inline constexpr std::string_view kNoKernelPayload = "tenon/no-kernel";

// The most tensors that one list argument may hold.
inline constexpr int64_t kMaxListLength = 1 << 24;

// The host's own code for an op.
struct HostKernel {
  absl::Status (*run)(TF_OpKernelContext& ctx) = nullptr;
  bool yields_to_plugin = false;
};

// Never changes once made, and may run on several threads at once.
struct Kernel {
  // One input or output. A list argument has one for each item.
  struct Port {
    bool is_reference() const { return referent != DType::kInvalid; }
    // As plugins see it.
    TF_DataType abi_dtype() const {
      return is_reference() ? static_cast<TF_DataType>(TN_REFERENCE_TO + ToAbi(referent))
                            : ToAbi(dtype);
    }

    const std::string* name;
    DType dtype;
    Device* device;                    // Where the kernel wants it.
    DType referent = DType::kInvalid;  // The T of a Ref(T), which is passed as a variable's handle.
  };

  static absl::StatusOr<std::shared_ptr<const Kernel>> Create(const proto::OpDef& op,
                                                              Device& device,
                                                              const Attributes& attributes,
                                                              HostKernel host_kernel);

  Kernel(const proto::OpDef& op, Device& device) : op(op), device(device) {}
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  ~Kernel();

  const proto::OpDef& op;
  Device& device;
  BoundAttributes attributes;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  LockMode lock_mode = LockMode::kExclusive;
  DType variable_dtype = DType::kInvalid;  // If the op fixes it.

  // One of these two is set.
  absl::Status (*run_on_host)(TF_OpKernelContext& ctx) = nullptr;
  const KernelDef* definition = nullptr;
  void* state = nullptr;

  std::string node_name;
  std::string full_device_name;  // With TensorFlow's job, replica and task.
};

// Puts "Op on DEVICE:0: " before an error's message.
absl::Status WithinOp(std::string_view op, const Device& device, const absl::Status& status);

}  // namespace tenon::internal
