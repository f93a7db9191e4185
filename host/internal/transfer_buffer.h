// Host memory from a plugin's host_memory_allocate. TensorFlow's header lets a plugin count on such
// memory in its queued copies, so transfers go through it.
#pragma once

#include <cstddef>
#include <mutex>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tenon/kernel_api/c/stream_executor.h"

namespace tenon::internal {

// Thread-safe. A buffer of kBytes is allocated on first use, and kept.
class TransferBuffer {
 public:
  static constexpr size_t kBytes = 4 << 20;

  // Must have finished with `buffer` on return.
  using Step = absl::FunctionRef<absl::Status(void* buffer, size_t offset, size_t bytes)>;

  // Unless `allows_offsets`, a transfer is one piece, in a temporary buffer if it exceeds kBytes.
  TransferBuffer(const SP_StreamExecutor& executor, const SP_Device& device, bool allows_offsets)
      : executor_(executor), device_(device), allows_offsets_(allows_offsets) {}

  // Calls `step` for each piece of a transfer of `bytes`, until one fails.
  absl::Status InPieces(size_t bytes, Step step);

 private:
  absl::StatusOr<void*> Allocate(size_t bytes) const;

  const SP_StreamExecutor& executor_;
  const SP_Device& device_;
  const bool allows_offsets_;
  std::mutex mutex_;
  void* memory_ = nullptr;
};

}  // namespace tenon::internal
