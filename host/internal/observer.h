// The one way to watch what plugins do. With no observer, each call site costs one branch.
#pragma once

#include <cstddef>
#include <span>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "tenon/host/internal/allocator.h"
#include "tenon/host/storage.h"
#include "tenon/kernel_api/c/kernels.h"

namespace tenon::internal {

class DeviceDriver;

// Called from any thread.
class Observer {
 public:
  // The size of the guard after each device buffer, and of the one before it if the device has
  // linear addresses. It keeps any alignment that a plugin needs.
  static constexpr size_t kGuardBytes = 256;

  enum class Step { kAllocation, kCopy, kWait };
  // A kernel's call that takes, needs or releases the lock of a variable.
  struct LockEvent {
    enum Kind {
      kLock,             // TF_MaybeLockVariableInputMutexesInOrder.
      kGet,              // TF_GetInputTensorFromVariable.
      kRelease,          // TF_ReleaseVariableInputLockHolder.
      kAssign,           // TF_AssignVariable.
      kUpdate,           // TF_AssignUpdateVariable.
      kAssignReference,  // TF_AssignRefVariable.
      kExtensionWrite,   // A function of the TN_ table that writes variables.
    } kind;
    std::span<const int> inputs = {};  // Input indices, as the kernel passed them.
    bool exclusive = false;            // The argument `do_lock`, or `use_locking`.
    bool sparse = false;
    bool lock_held = false;
    bool has_copy_functor = true;
  };

  // Must call `compute` once, unless it fails the context.
  virtual void RunKernel(TF_OpKernelContext& ctx, absl::FunctionRef<void()> compute) = 0;
  // The kernel may have returned, so `ctx` only identifies it.
  virtual void OnLock(const void* ctx, LockEvent event) = 0;

  // Handles come from operator new, and the observer deletes them.
  virtual void OnNew(TF_Tensor* tensor) = 0;
  virtual void OnNew(TF_Status* status) = 0;
  virtual void Delete(TF_Tensor* tensor) = 0;
  virtual void Delete(TF_Status* status) = 0;
  virtual void OnUseOfDeletedHandle() = 0;

  // For buffers that are not empty. The observer returns a device's block to the allocator.
  virtual absl::Status OnAllocate(const Storage& storage) = 0;
  virtual void Free(const Storage& storage, Block block) = 0;

  // An error fails the step in the plugin's place.
  virtual absl::Status Before(Step step) = 0;
  // Must fill `dest`, or call `download`.
  virtual absl::Status Download(DeviceDriver& driver, void* dest, const void* source, size_t bytes,
                                absl::FunctionRef<absl::Status()> download) = 0;

 protected:
  ~Observer() = default;
};

// Set once, before any plugin loads.
extern constinit Observer* observer;

inline absl::Status Before(Observer::Step step) {
  return observer == nullptr ? absl::OkStatus() : observer->Before(step);
}

}  // namespace tenon::internal
