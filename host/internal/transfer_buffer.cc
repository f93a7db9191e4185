#include "tenon/host/internal/transfer_buffer.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "tenon/kernel_api/status_macros.h"

namespace tenon::internal {

absl::StatusOr<void*> TransferBuffer::Allocate(size_t bytes) const {
  if (void* memory = executor_.host_memory_allocate(&device_, bytes)) return memory;
  return absl::ResourceExhaustedError(
      absl::StrCat("host_memory_allocate returned null for a transfer of ", bytes, " bytes"));
}

absl::Status TransferBuffer::InPieces(size_t bytes, Step step) {
  if (bytes > kBytes && !allows_offsets_) {
    TN_ASSIGN_OR_RETURN(void* const temporary, Allocate(bytes));
    absl::Status status = step(temporary, 0, bytes);
    executor_.host_memory_deallocate(&device_, temporary);
    return status;
  }
  const std::lock_guard lock(mutex_);
  if (memory_ == nullptr) {
    TN_ASSIGN_OR_RETURN(memory_, Allocate(kBytes));
  }
  for (size_t done = 0; done < bytes; done += kBytes)
    TN_RETURN_IF_ERROR(step(memory_, done, std::min(kBytes, bytes - done)));
  return absl::OkStatus();
}

}  // namespace tenon::internal
