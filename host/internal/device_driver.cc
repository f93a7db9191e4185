#include "tenon/host/internal/device_driver.h"

#include <cstring>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tenon/host/internal/await_queue.h"
#include "tenon/host/internal/errors.h"
#include "tenon/host/internal/observer.h"
#include "tenon/host/internal/trace.h"
#include "tenon/kernel_api/c/extension.h"
#include "tenon/kernel_api/status_macros.h"

namespace tenon::internal {
namespace {

constexpr std::string_view kOutOfMemoryPayload = "tenon/device-out-of-memory";

struct OpenDrivers {
  ForkSafeMutex mutex;
  std::vector<DeviceDriver*> all;
};

SP_DeviceMemoryBase Range(const void* address, size_t bytes) {
  return {.struct_size = SP_DEVICE_MEMORY_BASE_STRUCT_SIZE,
          .opaque = const_cast<void*>(address),
          .size = bytes};
}

TraceSpan TraceBytes(const char* category, const char* name, const std::string& device,
                     size_t bytes) {
  return TraceSpan(
      [&] { return TraceEvent{category, name, {{"device", device}, {"bytes", bytes}}}; });
}

}  // namespace

bool IsDeviceOutOfMemory(const absl::Status& status) {
  return status.GetPayload(kOutOfMemoryPayload).has_value();
}

DeviceDriver::DeviceDriver(const Platform& platform, int ordinal)
    : platform_(platform),
      executor_(platform.executor),
      ordinal_(ordinal),
      name_(absl::StrCat(platform.type, ":", ordinal)),
      allocator_([this](size_t bytes) { return Acquire(bytes); },
                 [this](std::span<const Block> blocks) { Release(blocks); }),
      survives_fork_((platform.traits & TN_TRAIT_SURVIVES_FORK) != 0) {}

absl::StatusOr<std::unique_ptr<DeviceDriver>> DeviceDriver::Open(const Platform& platform,
                                                                 int ordinal) {
  std::unique_ptr<DeviceDriver> driver(new DeviceDriver(platform, ordinal));
  Padded<SE_CreateDeviceParams> params(SE_CREATE_DEVICE_PARAMS_STRUCT_SIZE);
  params.ordinal = ordinal;
  params.device = &driver->device_;
  absl::Status status =
      CallWithStatus(platform.functions.create_device, &platform.platform, &params);
  if (status.ok()) {
    status = CallWithStatus(platform.executor.create_stream, params.device, &driver->stream_);
    if (!status.ok()) platform.functions.destroy_device(&platform.platform, params.device);
  }
  TN_RETURN_IF_ERROR(Within(absl::StrCat("cannot open ", driver->name_), status));
  auto& open = Singleton<OpenDrivers>();
  const std::lock_guard lock(open.mutex);
  open.all.push_back(driver.get());
  return driver;
}

bool DeviceDriver::ReleaseAllCaches() {
  auto& open = Singleton<OpenDrivers>();
  std::unique_lock lock(open.mutex);
  const std::vector<DeviceDriver*> drivers = open.all;
  lock.unlock();
  bool had_any = false;
  for (DeviceDriver* driver : drivers) {
    had_any |= driver->allocator_.usage().cached > 0;
    driver->allocator_.ReleaseCache();
  }
  return had_any;
}

absl::Status DeviceDriver::Inherited() const {
  return FailedPrecondition(name_,
                            " was opened before a fork, which it does not survive; start the "
                            "process with exec or spawn, or fork before loading the plugin");
}

absl::Status DeviceDriver::MarkLost(const absl::Status& cause) {
  const std::lock_guard lock(loss_mutex_);
  if (!is_lost_) {
    loss_ = Within(absl::StrCat(name_, " is lost"), cause);
    is_lost_.store(true, std::memory_order_release);
  }
  return loss_;
}

absl::Status DeviceDriver::Diagnose(absl::Status outcome) {
  if (outcome.ok()) return outcome;
  const absl::Status queued = CallWithStatus(executor_.get_stream_status, &device_, stream_);
  return queued.ok() ? outcome : MarkLost(queued);
}

void* DeviceDriver::Acquire(size_t bytes) {
  const TraceSpan span = TraceBytes("memory", "allocate", name_, bytes);
  SP_DeviceMemoryBase memory = Range(nullptr, 0);
  executor_.allocate(&device_, bytes, 0, &memory);
  return memory.opaque;
}

// Waits first, since a plugin written for TensorFlow's allocator may free at once.
void DeviceDriver::Release(std::span<const Block> blocks) {
  if (is_inherited()) return;
  Synchronize().IgnoreError();
  for (const Block& block : blocks) {
    const TraceSpan span = TraceBytes("memory", "deallocate", name_, block.bytes);
    SP_DeviceMemoryBase memory = Range(block.address, block.bytes);
    executor_.deallocate(&device_, &memory);
  }
}

absl::StatusOr<Block> DeviceDriver::Allocate(size_t bytes) {
  TN_RETURN_IF_ERROR(health());
  if (bytes == 0) return Block();
  TN_RETURN_IF_ERROR(Before(Observer::Step::kAllocation));
  Block block = allocator_.Allocate(bytes);
  if (block.address == nullptr && ReleaseAllCaches()) block = allocator_.Allocate(bytes);
  if (block.address != nullptr) return block;

  const size_t in_use_bytes = allocator_.usage().in_use;
  {
    const std::lock_guard lock(allocation_failure_mutex_);
    allocation_failure_ = {bytes, in_use_bytes};
  }
  absl::Status error = absl::ResourceExhaustedError(
      absl::StrCat(name_, " has no room for ", bytes, " bytes, with ", in_use_bytes, " in use"));
  error.SetPayload(kOutOfMemoryPayload, absl::Cord());
  return Diagnose(std::move(error));
}

std::optional<AllocationFailure> DeviceDriver::TakeAllocationFailure() {
  const std::lock_guard lock(allocation_failure_mutex_);
  return std::exchange(allocation_failure_, std::nullopt);
}

absl::Status DeviceDriver::QueueUpload(void* dest, const void* source, size_t bytes) {
  SP_DeviceMemoryBase range = Range(dest, bytes);
  return Diagnose(CallWithStatus(executor_.memcpy_htod, &device_, stream_, &range, source, bytes));
}

absl::Status DeviceDriver::DownloadDirectly(void* dest, const void* source, size_t bytes) {
  const SP_DeviceMemoryBase range = Range(source, bytes);
  TN_RETURN_IF_ERROR(
      Diagnose(CallWithStatus(executor_.memcpy_dtoh, &device_, stream_, dest, &range, bytes)));
  return Synchronize();
}

absl::Status DeviceDriver::QueueCopy(void* dest, const void* source, size_t bytes) {
  SP_DeviceMemoryBase to = Range(dest, bytes);
  const SP_DeviceMemoryBase from = Range(source, bytes);
  return Diagnose(CallWithStatus(executor_.memcpy_dtod, &device_, stream_, &to, &from, bytes));
}

absl::Status DeviceDriver::Upload(void* dest, const void* source, size_t bytes) {
  TN_RETURN_IF_ERROR(health());
  TN_RETURN_IF_ERROR(Before(Observer::Step::kCopy));
  const TraceSpan span = TraceBytes("transfer", "upload", name_, bytes);
  if ((platform_.traits & TN_TRAIT_UPLOAD_CONSUMES_SOURCE) == 0)
    TN_RETURN_IF_ERROR(AwaitQueue(*this));
  if (!platform_.fetched_extension) {
    return transfer_buffer_.InPieces(bytes, [&](void* buffer, size_t offset, size_t count) {
      std::memcpy(buffer, static_cast<const char*>(source) + offset, count);
      TN_RETURN_IF_ERROR(QueueUpload(static_cast<char*>(dest) + offset, buffer, count));
      return Synchronize();
    });
  }
  TN_RETURN_IF_ERROR(QueueUpload(dest, source, bytes));
  return (platform_.traits & TN_TRAIT_UPLOAD_CONSUMES_SOURCE) != 0 ? absl::OkStatus()
                                                                   : Synchronize();
}

absl::Status DeviceDriver::Download(void* dest, const void* source, size_t bytes) {
  TN_RETURN_IF_ERROR(health());
  if (bytes == 0) return absl::OkStatus();
  TN_RETURN_IF_ERROR(Before(Observer::Step::kCopy));
  const TraceSpan span = TraceBytes("transfer", "download", name_, bytes);
  TN_RETURN_IF_ERROR(AwaitQueue(*this));
  const auto download = [&] {
    if (platform_.fetched_extension) return DownloadDirectly(dest, source, bytes);
    return transfer_buffer_.InPieces(bytes, [&](void* buffer, size_t offset, size_t count) {
      TN_RETURN_IF_ERROR(
          DownloadDirectly(buffer, static_cast<const char*>(source) + offset, count));
      std::memcpy(static_cast<char*>(dest) + offset, buffer, count);
      return absl::OkStatus();
    });
  };
  return observer != nullptr ? observer->Download(*this, dest, source, bytes, download)
                             : download();
}

absl::Status DeviceDriver::Copy(void* dest, const void* source, size_t bytes) {
  TN_RETURN_IF_ERROR(health());
  if (bytes == 0) return absl::OkStatus();
  TN_RETURN_IF_ERROR(Before(Observer::Step::kCopy));
  const TraceSpan span = TraceBytes("transfer", "memcpy", name_, bytes);
  return QueueCopy(dest, source, bytes);
}

bool DeviceDriver::CanCopyToPeer(const DeviceDriver& peer) const {
  return &peer.platform_ == &platform_ && (platform_.traits & TN_TRAIT_COPIES_BETWEEN_DEVICES) != 0;
}

absl::Status DeviceDriver::CopyToPeer(DeviceDriver& peer, void* dest, const void* source,
                                      size_t bytes) {
  const TraceSpan span = TraceBytes("transfer", "peer copy", name_, bytes);
  // Finds a failure of either device's queued work before the streams are linked. A plugin may
  // propagate a failure along a dependency, which would lose both devices.
  for (DeviceDriver* driver : {this, &peer}) {
    TN_RETURN_IF_ERROR(AwaitQueue(*driver));
    TN_RETURN_IF_ERROR(driver->Synchronize());
  }
  TN_RETURN_IF_ERROR(Before(Observer::Step::kCopy));
  absl::Status status =
      Diagnose(CallWithStatus(executor_.create_stream_dependency, &device_, stream_, peer.stream_));
  if (status.ok()) status = QueueCopy(dest, source, bytes);
  if (status.ok()) status = Synchronize();
  return peer.Diagnose(std::move(status));
}

absl::Status DeviceDriver::WithEvent(absl::FunctionRef<absl::Status(SP_Event)> wait) {
  SP_Event event = nullptr;
  TN_RETURN_IF_ERROR(CallWithStatus(executor_.create_event, &device_, &event));
  absl::Status status = CallWithStatus(executor_.record_event, &device_, stream_, event);
  if (status.ok()) status = wait(event);
  executor_.destroy_event(&device_, event);
  return status;
}

absl::Status DeviceDriver::Synchronize() {
  TN_RETURN_IF_ERROR(health());
  const TraceSpan span([this] { return TraceEvent{"wait", "device wait", {{"device", name_}}}; });
  const auto block = [this](SP_Event event) {
    return CallWithStatus(executor_.block_host_for_event, &device_, event);
  };
  absl::Status status = executor_.block_host_until_done != nullptr
                            ? CallWithStatus(executor_.block_host_until_done, &device_, stream_)
                            : WithEvent(block);
  if (status.ok()) status = Before(Observer::Step::kWait);
  // A plugin may report failed work through the stream's status alone.
  if (status.ok()) status = CallWithStatus(executor_.get_stream_status, &device_, stream_);
  return status.ok() ? status : MarkLost(status);
}

}  // namespace tenon::internal
