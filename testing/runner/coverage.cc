#include "tenon/testing/runner/coverage.h"

#include <sys/mman.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "tenon/host/validation/kernel_listener.h"

namespace tenon::conformance {
namespace {

// Kernels past this index count as untested. Unused pages cost no memory.
constexpr size_t kMaxKernelCount = 1 << 20;

// For each op, the dtypes of the cases that the filter alone keeps out of the run.
std::map<std::string, std::set<DType>> FindExcludedCases(const Plan& plan, Profile profile) {
  std::set<std::string> selected_names;
  for (const Case& test : plan.selection.cases()) selected_names.insert(test.name());
  std::map<std::string, std::set<DType>> dtypes_by_op;
  for (const Case& test : plan.suite.cases()) {
    if (plan.Includes(test.scope, profile) && !selected_names.contains(test.name()))
      dtypes_by_op[test.op].insert(test.dtype);
  }
  return dtypes_by_op;
}

// A case's dtype is that of the attribute "T" or "dtype".
bool AcceptsDType(const RegisteredKernel& kernel, DType dtype) {
  return std::ranges::all_of(kernel.constraints, [&](const auto& constraint) {
    return constraint.second == dtype || (constraint.first != "T" && constraint.first != "dtype");
  });
}

}  // namespace

KernelFlags::KernelFlags() {
  void* memory = mmap(nullptr, kMaxKernelCount * sizeof(flags_[0]), PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory != MAP_FAILED) flags_ = {static_cast<std::atomic<bool>*>(memory), kMaxKernelCount};
}

KernelFlags::~KernelFlags() {
  if (is_recording_) validation::SetKernelListener(nullptr);
  if (!flags_.empty()) munmap(flags_.data(), flags_.size_bytes());
}

void KernelFlags::StartRecording(std::span<const RegisteredKernel> kernels) {
  std::map<RegisteredKernel, std::atomic<bool>*> flag_by_kernel;
  for (size_t i = 0; i < std::min(kernels.size(), flags_.size()); ++i)
    flag_by_kernel.try_emplace(kernels[i], &flags_[i]);
  is_recording_ = true;
  validation::SetKernelListener(
      [flag_by_kernel = std::move(flag_by_kernel)](std::string_view op, auto constraints) {
        const auto entry =
            flag_by_kernel.find({std::string(op), {constraints.begin(), constraints.end()}});
        if (entry != flag_by_kernel.end()) entry->second->store(true, std::memory_order_relaxed);
      });
}

std::vector<size_t> KernelFlags::TakeSetIndices(size_t kernel_count) {
  std::vector<size_t> indices;
  for (size_t i = 0; i < std::min(kernel_count, flags_.size()); ++i) {
    if (flags_[i].load(std::memory_order_relaxed)) indices.push_back(i);
  }
  for (const size_t index : indices) flags_[index] = false;
  return indices;
}

KernelCoverage ComputeCoverage(std::span<const RegisteredKernel> kernels,
                               const std::vector<bool>& is_tested, const Plan& plan,
                               Profile profile) {
  std::map<std::string, std::set<DType>> excluded_dtypes = FindExcludedCases(plan, profile);
  KernelCoverage coverage = {.registered_count = static_cast<int>(kernels.size())};
  for (size_t i = 0; i < kernels.size(); ++i) {
    const auto is_accepted = [&](DType dtype) { return AcceptsDType(kernels[i], dtype); };
    if (is_tested[i]) {
      ++coverage.tested_count;
    } else if (!kernels[i].is_selectable ||
               std::ranges::none_of(excluded_dtypes[kernels[i].op], is_accepted)) {
      coverage.untested.push_back(kernels[i]);
    }
  }
  std::ranges::sort(coverage.untested);
  return coverage;
}

}  // namespace tenon::conformance
