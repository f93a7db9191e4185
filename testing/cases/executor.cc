#include "tenon/testing/cases/executor.h"

#include <algorithm>
#include <chrono>
#include <exception>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "tenon/host/internal/device_driver.h"
#include "tenon/host/plugin.h"
#include "tenon/host/validation/transfers.h"
#include "tenon/kernel_api/status_macros.h"
#include "tenon/reference/fill.h"
#include "tenon/testing/cases/cases.h"

namespace tenon::conformance {

Executor::Executor(Trial& trial, Device& device)
    : se(device.driver().platform().executor),
      stream(device.stream()),
      trial_(trial),
      platform_(device.driver().platform()),
      device_(&device.driver().handle()) {
  device.ReleaseCachedMemory();
}

Executor::~Executor() {
  bool is_idle = TryWaitForStream(stream).ok();
  for (SP_Stream created : streams_) is_idle &= TryWaitForStream(created).ok();
  for (SP_Event event : events_) se.destroy_event(device_, event);
  for (SP_Stream created : streams_) se.destroy_stream(device_, created);
  for (SP_DeviceMemoryBase& buffer : buffers_) Free(buffer);
  if (!is_idle || std::uncaught_exceptions() > 0) validation::KeepForever(std::move(arrays_));
}

Array& Executor::MakeRandomArray(int64_t bytes) {
  return arrays_->emplace_back(
      reference::RandomBits(reference::Type::kUint8, {bytes}, trial_.NextSeed()));
}

SP_DeviceMemoryBase& Executor::Allocate(int64_t bytes) {
  SP_DeviceMemoryBase memory = {.struct_size = SP_DEVICE_MEMORY_BASE_STRUCT_SIZE};
  se.allocate(device_, bytes, 0, &memory);
  if (memory.opaque == nullptr) {
    size_t needed_bytes = bytes;
    for (const SP_DeviceMemoryBase& buffer : buffers_)
      needed_bytes += buffer.opaque != nullptr ? buffer.size : 0;
    throw OutOfMemory{absl::StrCat("allocate returned null for ", bytes, " bytes"), needed_bytes};
  }
  // TensorFlow keeps nothing but `opaque`.
  return buffers_.emplace_back(SP_DeviceMemoryBase{.struct_size = SP_DEVICE_MEMORY_BASE_STRUCT_SIZE,
                                                   .opaque = memory.opaque,
                                                   .size = static_cast<uint64_t>(bytes)});
}

void Executor::Free(SP_DeviceMemoryBase& buffer) const {
  if (buffer.opaque != nullptr) se.deallocate(device_, &buffer);
  buffer.opaque = nullptr;
}

SP_Stream Executor::CreateStream() {
  SP_Stream created = nullptr;
  Call(se.create_stream, &created);
  return streams_.emplace_back(created);
}

SP_Event Executor::CreateEvent() {
  SP_Event event = nullptr;
  Call(se.create_event, &event);
  return events_.emplace_back(event);
}

SP_DeviceMemoryBase& Executor::Upload(const Array& array, SP_Stream upload_stream) {
  SP_DeviceMemoryBase& buffer = Allocate(array.size());
  Call(se.memcpy_htod, upload_stream, &buffer, array.bytes().data(), buffer.size);
  return buffer;
}

const Array& Executor::Download(const SP_DeviceMemoryBase& buffer, SP_Stream download_stream) {
  Array& array = MakeRandomArray(static_cast<int64_t>(buffer.size));
  Call(se.memcpy_dtoh, download_stream, array.bytes().data(), &buffer, buffer.size);
  return array;
}

void Executor::QueueBacklog(SP_Stream backlog_stream) {
  constexpr int64_t kCopyBytes = 1 << 20;
  // Each backlog has its own buffers, since those on different streams may run at once.
  SP_DeviceMemoryBase* buffers[] = {&Allocate(kCopyBytes), &Allocate(kCopyBytes)};
  const auto queue_copy = [&](int index) {
    Call(se.memcpy_dtod, backlog_stream, buffers[index % 2], buffers[1 - index % 2], kCopyBytes);
  };
  // A slow device, such as a simulator, gets fewer copies, so that it meets PollEvent's timeout.
  static const int copy_count = [&] {
    constexpr std::chrono::duration<double> kMaxDuration{0.5};
    WaitForStream(backlog_stream);
    const auto start = std::chrono::steady_clock::now();
    queue_copy(0);
    WaitForStream(backlog_stream);
    const double count = kMaxDuration / (std::chrono::steady_clock::now() - start);
    return static_cast<int>(std::clamp(count, 1.0, 100.0));
  }();
  for (int index = 0; index < copy_count; ++index) queue_copy(index);
}

absl::Status Executor::TryWaitForStream(SP_Stream waited_stream) {
  if (se.block_host_until_done != nullptr) return TryCall(se.block_host_until_done, waited_stream);
  SP_Event event = nullptr;
  TN_RETURN_IF_ERROR(TryCall(se.create_event, &event));
  events_.push_back(event);
  TN_RETURN_IF_ERROR(TryCall(se.record_event, waited_stream, event));
  return TryCall(se.block_host_for_event, event);
}

SE_EventStatus Executor::PollEvent(SP_Event event) const {
  constexpr std::chrono::seconds kTimeout{5};
  const auto deadline = std::chrono::steady_clock::now() + kTimeout;
  while (true) {
    const bool is_late = std::chrono::steady_clock::now() > deadline;
    const SE_EventStatus status = se.get_event_status(device_, event);
    if (status != SE_EVENT_PENDING) return status;
    trial_.Expect(Rule::kNone, !is_late,
                  absl::StrCat("get_event_status still returns SE_EVENT_PENDING after ",
                               kTimeout.count(), " s: polling alone must make progress"));
    std::this_thread::sleep_for(std::chrono::microseconds(20));
  }
}

void Executor::ExpectContents(std::string_view what, const SP_DeviceMemoryBase& buffer,
                              const Array& expected) {
  const Array& actual = Download(buffer);
  WaitForStream(stream);
  trial_.ExpectBits(Rule::kNone, what, expected, actual);
}

int64_t Executor::GetAvailableBytes() const {
  int64_t available = 0;
  int64_t total = 0;
  trial_.Expect(Rule::kNone, se.device_memory_usage(device_, &available, &total) != 0,
                "device_memory_usage returned false, which TensorFlow cannot work with");
  return available;
}

void Executor::ExpectCallback(std::string_view name, bool is_set) const {
  trial_.Expect(Rule::kNone, is_set,
                absl::StrCat("the callback ", name, " is null, and TensorFlow requires it"));
}

Device* FindPeerDevice(const Trial& trial) {
  const Device& device = trial.device();
  const std::vector<Plugin*> plugins = LoadedPlugins();
  Plugin& plugin = **std::ranges::find(plugins, device.type(), &Plugin::device_type);
  for (int step = 1; step < plugin.device_count(); ++step) {
    const absl::StatusOr<Device*> peer =
        plugin.device((device.ordinal() + step) % plugin.device_count());
    if (peer.ok()) return *peer;
  }
  return nullptr;
}

void AddExecutorCase(Suite& suite, std::string_view topic, void (*body)(Trial&), Scope scope) {
  scope.watch = Watch::kHandlesOnly;
  suite.Add(kExecutorCases, {DType::kFloat}, topic, body, scope);
}

void AddExecutorCases(Suite& suite) {
  for (const auto add_cases :
       {AddPlatformCases, AddMemoryCases, AddStreamCases, AddTwoDeviceCases, AddDeviceLossCases})
    add_cases(suite);
}

}  // namespace tenon::conformance
