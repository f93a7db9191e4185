// Detects a write to a variable that a kernel queues after it has released the variable's lock.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tenon/host/internal/context.h"
#include "tenon/host/validation/transfers.h"

namespace tenon::validation {

// Lasts for one run of a kernel. A download is ordered after all work that the kernel has queued,
// so a write that was queued under the lock is part of the recorded contents.
class UnlockedWriteDetector {
 public:
  // Downloads the variables at `inputs`, whose lock is being released. Skips large ones.
  absl::Status RecordContents(TF_OpKernelContext& ctx, std::span<const int> inputs);
  // Returns a description of the first recorded variable that has changed, or "".
  absl::StatusOr<std::string> CompareContents(TF_OpKernelContext& ctx) const;
  void Clear() { inputs_.clear(); }

 private:
  absl::StatusOr<Bytes> FetchContents(TF_OpKernelContext& ctx) const;

  std::vector<int> inputs_;
  Bytes contents_;  // Of `inputs_`, concatenated.
};

}  // namespace tenon::validation
