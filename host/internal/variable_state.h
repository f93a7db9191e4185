// A variable itself. Its handle is a tensor of dtype kResource with this as its storage.
#pragma once

#include <algorithm>
#include <atomic>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tenon/host/internal/fork_aware_lock.h"
#include "tenon/host/internal/trace.h"
#include "tenon/host/storage.h"
#include "tenon/host/tensor.h"

namespace tenon::internal {

// Several times quicker than ==, which calls memcmp.
inline bool IsSameShape(std::span<const int64_t> a, std::span<const int64_t> b) {
  return std::ranges::equal(a, b, [](int64_t x, int64_t y) { return x == y; });
}

struct VariableState final : Storage {
  // An empty name gets a numbered one.
  VariableState(Device& device, DType value_dtype, std::string container, std::string name);

  // `handle` must be of dtype kResource.
  static VariableState& Of(const AnyTensor& handle) {
    return static_cast<VariableState&>(*handle.storage());
  }

  // As in "variable 'dense/bias'".
  std::string Describe() const;

  TraceSpan TraceCopy(const char* why, size_t bytes) const {
    return internal::TraceCopy(why, bytes, [this] { return Describe(); });
  }

  // The rest need the lock.

  // Whether there is a value of that shape, in a buffer that nothing shares.
  bool CanWriteInPlace(std::span<const int64_t> shape) const {
    return value.has_value() && !value.is_shared() && IsSameShape(value.shape(), shape);
  }

  absl::Status CheckInitialized() const {
    return value.has_value() ? absl::OkStatus() : Uninitialized();
  }
  // Checks that `other` has the value's dtype and shape.
  absl::Status CheckMatches(std::string_view role, const AnyTensor& other) const {
    return other.dtype() == value_dtype && IsSameShape(other.shape(), value.shape())
               ? absl::OkStatus()
               : Mismatch(role, other);
  }
  absl::Status Mismatch(std::string_view role, const AnyTensor& other) const;
  // Copies the buffer with the device's memcpy if it is shared.
  absl::Status Unshare();

  // What every op needs comes first, and close together.
  ForkAwareLock lock;
  AnyTensor value;
  const DType value_dtype;
  std::atomic<bool> copy_on_read = false;  // Gathers set it under a shared lock.

  const bool has_given_name;
  const std::string container;
  const std::string name;

 private:
  absl::Status Uninitialized() const;
};

// A copy of `source` on its device, made with the device's memcpy.
absl::StatusOr<AnyTensor> Duplicate(const AnyTensor& source);

// A handle to a new, uninitialized variable.
absl::StatusOr<AnyTensor> NewVariable(Device& device, DType dtype, std::string name,
                                      std::string container = "");

// A handle to the device's variable of that name, which keeps its value until it is destroyed.
absl::StatusOr<AnyTensor> SharedVariable(Device& device, DType dtype, const std::string& name,
                                         const std::string& container);

}  // namespace tenon::internal
