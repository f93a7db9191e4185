#include "tenon/host/internal/device_storage.h"

#include <utility>

#include "tenon/host/device.h"
#include "tenon/host/internal/device_driver.h"
#include "tenon/host/internal/observer.h"

namespace tenon::internal {
namespace {

size_t GetTrailingGuardBytes(size_t bytes) {
  return observer != nullptr && bytes > 0 ? Observer::kGuardBytes : 0;
}

size_t GetLeadingGuardBytes(const Device& device, size_t bytes) {
  return device.driver().has_linear_addresses() ? GetTrailingGuardBytes(bytes) : 0;
}

size_t GetBlockBytes(const Device& device, size_t bytes) {
  return GetLeadingGuardBytes(device, bytes) + bytes + GetTrailingGuardBytes(bytes);
}

absl::Status AttachBlock(DeviceStorage& storage, Block block) {
  storage.block = block;
  storage.data =
      static_cast<std::byte*>(block.address) + GetLeadingGuardBytes(*storage.device, storage.bytes);
  return observer != nullptr && storage.bytes > 0 ? observer->OnAllocate(storage)
                                                  : absl::OkStatus();
}

}  // namespace

DeviceStorage::~DeviceStorage() {
  if (data == nullptr) return;
  if (observer != nullptr) {
    observer->Free(*this, block);
  } else {
    device->driver().allocator().Free(block);
  }
}

absl::StatusOr<AnyTensor> AllocateOnDevice(Device& device, DType dtype, const Shape& shape,
                                           int64_t element_count) {
  auto storage = std::make_unique<DeviceStorage>(&device, dtype, shape, element_count);
  TN_ASSIGN_OR_RETURN(const Block block,
                      device.driver().Allocate(GetBlockBytes(device, storage->bytes)));
  TN_RETURN_IF_ERROR(AttachBlock(*storage, block));
  return AnyTensor(std::move(storage));
}

bool CanReuseBlock(const AnyTensor& tensor, size_t bytes) {
  const auto* storage = dynamic_cast<const DeviceStorage*>(tensor.storage());
  return storage != nullptr && !tensor.is_shared() && bytes > 0 &&
         GetBlockBytes(*storage->device, bytes) <= storage->block.bytes;
}

absl::Status ReuseBlock(AnyTensor& tensor, const Shape& shape) {
  TN_ASSIGN_OR_RETURN(const int64_t element_count, CountElements(tensor.dtype(), shape));
  auto replacement =
      std::make_unique<DeviceStorage>(tensor.device(), tensor.dtype(), shape, element_count);
  DeviceStorage& storage = *replacement;
  const Block block = std::exchange(static_cast<DeviceStorage*>(tensor.storage())->block, {});
  tensor = AnyTensor(std::move(replacement));
  return AttachBlock(storage, block);
}

}  // namespace tenon::internal
