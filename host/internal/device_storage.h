// The storage of a tensor that owns a block of device memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tenon/host/internal/allocator.h"
#include "tenon/host/storage.h"
#include "tenon/host/tensor.h"

namespace tenon::internal {

struct DeviceStorage final : Storage {
  // The pieces that a TensorBuilder has received for a device without linear addresses.
  struct PendingUpload {
    std::mutex mutex;
    AnyTensor host_copy;
    size_t written_bytes = 0;
  };

  using Storage::Storage;
  ~DeviceStorage() override;

  Block block;  // Includes the validation layer's guards.
  std::unique_ptr<PendingUpload> pending_upload;
};

// Allocates an uninitialized tensor. `element_count` is the product of `shape`.
absl::StatusOr<AnyTensor> AllocateOnDevice(Device& device, DType dtype, const Shape& shape,
                                           int64_t element_count);

// Whether `tensor` is the only reference to a device block that can hold `bytes`.
bool CanReuseBlock(const AnyTensor& tensor, size_t bytes);

// Replaces `tensor` with an uninitialized tensor of `shape` in the same block. Requires
// CanReuseBlock. `tensor` owns the block even after an error.
absl::Status ReuseBlock(AnyTensor& tensor, const Shape& shape);

}  // namespace tenon::internal
