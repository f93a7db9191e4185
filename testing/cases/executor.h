// The fixture of the cases that call a plugin's callbacks directly, and so need no kernel.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "tenon/host/internal/errors.h"
#include "tenon/host/internal/platform.h"
#include "tenon/testing/suite.h"

namespace tenon::conformance {

// Calls one device's SP_StreamExecutor as TensorFlow would, with no allocator in between. It owns
// the buffers, streams and events that it creates. Not thread-safe.
class Executor {
 public:
  static constexpr int64_t kDefaultBytes = 1 << 16;

  explicit Executor(Trial& trial) : Executor(trial, trial.device()) {}
  Executor(Trial& trial, Device& device);
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  ~Executor();

  const internal::Platform& platform() const { return platform_; }
  const SP_Device* device() const { return device_; }

  // Calls function(device, arguments..., status).
  template <class Function, class... Arguments>
  absl::Status TryCall(Function function, Arguments... arguments) const {
    return internal::CallWithStatus(function, device_, arguments...);
  }
  template <class Function, class... Arguments>
  void Call(Function function, Arguments... arguments) const {
    trial_.Must(TryCall(function, arguments...));
  }

  // A uint8 array that lasts until all queued work is done.
  Array& MakeRandomArray(int64_t bytes = kDefaultBytes);

  SP_DeviceMemoryBase& Allocate(int64_t bytes = kDefaultBytes);
  void Free(SP_DeviceMemoryBase& buffer) const;
  int64_t GetAvailableBytes() const;
  SP_Stream CreateStream();
  SP_Event CreateEvent();

  // These only queue their work. Without a stream, they use `stream`.

  SP_DeviceMemoryBase& Upload(const Array& array) { return Upload(array, stream); }
  SP_DeviceMemoryBase& Upload(const Array& array, SP_Stream upload_stream);
  const Array& Download(const SP_DeviceMemoryBase& buffer) { return Download(buffer, stream); }
  const Array& Download(const SP_DeviceMemoryBase& buffer, SP_Stream download_stream);
  // Queues copies that take some milliseconds, so that later work is still pending when a call that
  // should wait for it returns early.
  void QueueBacklog(SP_Stream backlog_stream);

  // Uses block_host_until_done, or an event if the plugin lacks that callback.
  absl::Status TryWaitForStream(SP_Stream waited_stream);
  void WaitForStream(SP_Stream waited_stream) { trial_.Must(TryWaitForStream(waited_stream)); }
  // Polls until the event is no longer pending, and returns its status.
  SE_EventStatus PollEvent(SP_Event event) const;

  // Downloads `buffer` on `stream`, and compares it with `expected`.
  void ExpectContents(std::string_view what, const SP_DeviceMemoryBase& buffer,
                      const Array& expected);
  // Fails the case if a callback that TensorFlow requires is null.
  void ExpectCallback(std::string_view name, bool is_set) const;

  const SP_StreamExecutor& se;
  SP_Stream stream;  // The host's own stream for the device.

 private:
  Trial& trial_;
  const internal::Platform& platform_;
  const SP_Device* device_;
  std::deque<SP_DeviceMemoryBase> buffers_;
  std::vector<SP_Stream> streams_;
  std::vector<SP_Event> events_;
  std::unique_ptr<std::deque<Array>> arrays_ = std::make_unique<std::deque<Array>>();
};

// Returns another device of the trial's plugin that opens, or null.
Device* FindPeerDevice(const Trial& trial);

// Adds a case named "StreamExecutor/float32/`topic`".
void AddExecutorCase(Suite& suite, std::string_view topic, void (*body)(Trial&), Scope scope = {});

void AddPlatformCases(Suite& suite);
void AddMemoryCases(Suite& suite);
void AddStreamCases(Suite& suite);
void AddTwoDeviceCases(Suite& suite);
void AddDeviceLossCases(Suite& suite);

}  // namespace tenon::conformance
