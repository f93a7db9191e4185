// Tracks which of a plugin's kernels the cases run.
#pragma once

#include <atomic>
#include <cstddef>
#include <span>
#include <vector>

#include "tenon/testing/report.h"
#include "tenon/testing/runner/plan.h"

namespace tenon::conformance {

// One flag for each kernel. A worker process sets the flags in memory that it shares with the
// runner, so they survive a crash of the kernel.
class KernelFlags {
 public:
  // Must precede the fork of a worker.
  KernelFlags();
  KernelFlags(const KernelFlags&) = delete;
  KernelFlags& operator=(const KernelFlags&) = delete;
  ~KernelFlags();

  // In the process that loads the plugin: sets flag i whenever `kernels[i]` runs. Of several equal
  // kernels the host only ever runs one, and the first gets the flag.
  void StartRecording(std::span<const RegisteredKernel> kernels);

  // Returns the indices of the set flags among the first `kernel_count`, and clears those flags.
  std::vector<size_t> TakeSetIndices(size_t kernel_count);

 private:
  std::span<std::atomic<bool>> flags_;
  bool is_recording_ = false;
};

// `is_tested` has one element for each of `kernels`.
KernelCoverage ComputeCoverage(std::span<const RegisteredKernel> kernels,
                               const std::vector<bool>& is_tested, const Plan& plan,
                               Profile profile);

}  // namespace tenon::conformance
