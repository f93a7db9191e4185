// A float32 plugin with three devices of 16 MiB each. $TENON_TEST_FAULT names a way to misbehave.
#include <cstdlib>
#include <map>
#include <mutex>
#include <string_view>

#include "tenon/examples/scalar/backend.h"
#include "tenon/kernel_api/plugin.h"
#include "tenon/variable_ops/register.h"

namespace {

using namespace tenon::plugin;

bool HasFault(std::string_view fault) {
  const char* setting = std::getenv("TENON_TEST_FAULT");
  return setting != nullptr && setting == fault;
}

class LimitedBackend : public scalar::Backend {
 public:
  static constexpr tenon::DTypeSet kDTypes = {tenon::DType::kFloat};
  static constexpr size_t kTotalBytes = 16 << 20;

  MemoryUsage Memory() const override {
    const std::lock_guard lock(mutex_);
    const size_t total_bytes = HasFault("overstates-memory") ? size_t{1} << 40 : kTotalBytes;
    return {static_cast<int64_t>(total_bytes - used_bytes_), static_cast<int64_t>(total_bytes)};
  }

  void* Allocate(size_t bytes) override {
    const std::lock_guard lock(mutex_);
    if (bytes > kTotalBytes - used_bytes_) return nullptr;
    void* address = scalar::Backend::Allocate(bytes);
    if (address != nullptr) used_bytes_ += sizes_[address] = bytes;
    return address;
  }

  void Free(void* address) override {
    const std::lock_guard lock(mutex_);
    const size_t bytes = sizes_.extract(address).mapped();
    if (!HasFault("leaks")) used_bytes_ -= bytes;
    scalar::Backend::Free(address);
  }

  // A failing upload writes half of its bytes first. "upload-once" clears itself.
  Status Upload(void* dest, const void* source, size_t bytes) override {
    if (!HasFault("upload") && !HasFault("upload-once"))
      return scalar::Backend::Upload(dest, source, bytes);
    if (HasFault("upload-once")) unsetenv("TENON_TEST_FAULT");
    TN_RETURN_IF_ERROR(scalar::Backend::Upload(dest, source, bytes / 2));
    return Error(TF_INTERNAL, "the upload failed");
  }

  Status Map(const Routine& routine, const Scalars& scalars, std::span<const Segment> segments) {
    if (HasFault("kernel-out-of-memory")) return Error(TF_RESOURCE_EXHAUSTED, "no scratch memory");
    return scalar::Backend::Map(routine, scalars, segments);
  }

 private:
  mutable std::mutex mutex_;
  std::map<void*, size_t> sizes_;
  size_t used_bytes_ = 0;
};

struct ThreeDevicePlatform : scalar::Platform<LimitedBackend> {
  Result<int> Discover() override { return 3; }
};

}  // namespace

TN_DEFINE_PLUGIN("LIMITED", ThreeDevicePlatform, RegisterVariableOps<LimitedBackend>)
