#include "tenon/host/validation/validation.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "tenon/host/internal/fork.h"
#include "tenon/host/internal/observer.h"
#include "tenon/host/plugin.h"
#include "tenon/host/validation/findings.h"
#include "tenon/host/validation/injection.h"
#include "tenon/host/validation/kernel_listener.h"
#include "tenon/host/validation/kernel_run.h"

namespace tenon::validation {
namespace {

using internal::Storage;

std::atomic<int> hands_off = 0;

class Layer final : public internal::Observer {
 public:
  void RunKernel(TF_OpKernelContext& ctx, absl::FunctionRef<void()> compute) override {
    if (const internal::KernelDef* kernel = ctx.kernel.definition; kernel && kernel_listener)
      kernel_listener(kernel->op, kernel->constraints);
    KernelRun run(ctx, ledgers_, hands_off > 0 ? Depth::kHandles : depth);
    std::unique_lock lock(mutex_);
    runs_[&ctx] = &run;
    lock.unlock();
    run.Run(compute);
    lock.lock();
    runs_.erase(&ctx);
    lock.unlock();
  }

  // An asynchronous kernel may call from another thread, and even after its run has ended.
  void OnLock(const void* ctx, LockEvent event) override {
    if (KernelRun* run = KernelRun::Current(); run != nullptr && run->context() == ctx)
      return run->OnLock(event);
    const std::lock_guard lock(mutex_);
    if (const auto run = runs_.find(ctx); run != runs_.end()) run->second->OnLock(event);
  }

  void OnNew(TF_Tensor* tensor) override { ledgers_.tensors.Add(tensor, KernelRun::Current()); }
  void OnNew(TF_Status* status) override { ledgers_.statuses.Add(status, KernelRun::Current()); }

  void Delete(TF_Tensor* tensor) override {
    if (!ledgers_.tensors.Delete(tensor)) Blame("it deleted a tensor handle twice");
  }

  void Delete(TF_Status* status) override {
    if (!ledgers_.statuses.Delete(status))
      Blame("it deleted a TF_Status twice, or one that is not its own");
  }

  void OnUseOfDeletedHandle() override { Blame("it used a tensor handle after deleting it"); }

  absl::Status OnAllocate(const Storage& storage) override {
    const DeviceRange range = {static_cast<const std::byte*>(storage.data), storage.bytes};
    {
      const std::lock_guard lock(mutex_);
      device_buffers_[range.address + range.bytes] = range.address;
    }
    if (hands_off > 0) return absl::OkStatus();
    if (KernelRun* run = KernelRun::Current()) {
      // Or else what is left from the buffer's last use could pass for a result.
      if (range.bytes <= kMaxCheckedBytes)
        TN_RETURN_IF_ERROR(Scramble(storage.device->driver(), range));
      run->OnAllocate(storage);
    }
    return WriteGuards(storage);
  }

  void Free(const Storage& storage, internal::Block block) override {
    if (storage.device == kHost) {
      // So that a plugin which reads a host input after its kernel has returned gets it wrong.
      explicit_bzero(storage.data, storage.bytes);
      return;
    }
    {
      const std::lock_guard lock(mutex_);
      device_buffers_.erase(static_cast<const std::byte*>(storage.data) + storage.bytes);
    }
    if (KernelRun* run = KernelRun::Current()) return run->Retire(*storage.device, block);
    storage.device->driver().allocator().Free(block);
  }

  absl::Status Before(Step step) override { return InjectBefore(step); }

  absl::Status Download(internal::DeviceDriver& driver, void* dest, const void* source,
                        size_t bytes, absl::FunctionRef<absl::Status()> download) override {
    if (hands_off > 0 || bytes > kMaxCheckedBytes) return download();
    const DeviceRange range = {static_cast<const std::byte*>(source), bytes};
    TN_ASSIGN_OR_RETURN(const Bytes contents, Fetch(driver, {&range, 1}));
    std::memcpy(dest, contents.data(), bytes);
    return absl::OkStatus();
  }

  bool IsDeviceAddress(const std::byte* address) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock.owns_lock()) return false;
    const auto buffer = device_buffers_.upper_bound(address);
    return buffer != device_buffers_.end() && buffer->second <= address;
  }

  int CountKeptHandles() const {
    return ledgers_.tensors.CountHeld() + ledgers_.statuses.CountHeld();
  }

  Depth depth = Depth::kBuffers;
  KernelListener kernel_listener;

 private:
  static void Blame(const std::string& mistake) {
    if (KernelRun* run = KernelRun::Current()) return run->Blame(mistake);
    Report("a plugin, outside any kernel: " + mistake).IgnoreError();
  }

  Ledgers ledgers_;
  internal::ForkSafeMutex mutex_;
  std::map<const void*, KernelRun*> runs_;  // By their contexts.
  // From each one's end to its start.
  std::map<const std::byte*, const std::byte*> device_buffers_;
};

Layer& TheLayer() { return internal::Singleton<Layer>(); }

[[gnu::constructor]] void EnableFromEnvironment() {
  const std::string_view setting = absl::NullSafeStringView(std::getenv("TENON_VALIDATE"));
  const bool shadow = absl::EqualsIgnoreCase(setting, "shadow");
  bool is_on = !setting.empty();
  if (is_on && !shadow && !absl::SimpleAtob(setting, &is_on)) {
    std::fputs("tenon: TENON_VALIDATE should be 0, 1 or shadow; taking it as 1\n", stderr);
  }
  if (is_on) Enable({.shadow = shadow}).IgnoreError();
}

}  // namespace

absl::Status Enable(const Options& options) {
  if (internal::observer == nullptr && !LoadedPlugins().empty()) {
    return absl::FailedPreconditionError(
        "validation must be turned on before any plugin is loaded");
  }
  if (options.shadow) TheLayer().depth = Depth::kResults;
  PrintFindings(options.print);
  internal::observer = &TheLayer();
  return absl::OkStatus();
}

bool IsDeviceAddress(const void* address) {
  return internal::observer != nullptr &&
         TheLayer().IsDeviceAddress(static_cast<const std::byte*>(address));
}

void SetKernelListener(KernelListener listener) {
  TheLayer().kernel_listener = std::move(listener);
}

int CountKeptHandles() { return TheLayer().CountKeptHandles(); }

HandsOff::HandsOff() { ++hands_off; }
HandsOff::~HandsOff() { --hands_off; }

}  // namespace tenon::validation
