// One run of a plugin's kernel, under watch.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "tenon/host/abi/handles.h"
#include "tenon/host/internal/context.h"
#include "tenon/host/internal/observer.h"
#include "tenon/host/validation/buffer_watch.h"
#include "tenon/host/validation/handle_ledger.h"
#include "tenon/host/validation/lock_checker.h"
#include "tenon/host/validation/unlocked_write_detector.h"

namespace tenon::validation {

struct Ledgers {
  HandleLedger<TF_Tensor> tensors;
  HandleLedger<TF_Status> statuses;
};

enum class Depth {
  kHandles,  // Adds no transfers and no waits.
  kBuffers,
  kResults,
};

class KernelRun {
 public:
  // The run that this thread is inside, or null.
  static KernelRun* Current();

  KernelRun(TF_OpKernelContext& ctx, Ledgers& ledgers, Depth depth)
      : ctx_(ctx), ledgers_(ledgers), depth_(depth) {}

  const TF_OpKernelContext* context() const { return &ctx_; }

  void Run(absl::FunctionRef<void()> compute);

  // Names the op in a finding. The op fails once its kernel has returned.
  void Blame(const std::string& mistake);

  void OnLock(const LockEvent& event);
  void OnAllocate(const internal::Storage& storage) { buffers_.Add(storage); }
  // Keeps a freed block from being used again until its guards are checked.
  void Retire(Device& device, internal::Block block) { retired_.emplace_back(&device, block); }

 private:
  void CheckLeaks();
  void CheckOutputs();
  void Settle(const absl::StatusOr<std::string>& check);

  TF_OpKernelContext& ctx_;
  Ledgers& ledgers_;
  const Depth depth_;
  BufferWatch buffers_;
  std::vector<std::pair<Device*, internal::Block>> retired_;
  std::optional<LockChecker> lock_checker_;  // Created by the first call that it checks.
  UnlockedWriteDetector unlocked_writes_;
  absl::Status first_finding_;
};

}  // namespace tenon::validation
