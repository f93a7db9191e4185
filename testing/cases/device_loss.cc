// Cases that hold a plugin to rule 6. The host remembers a loss itself, which would hide a plugin
// that forgets one, so these call the plugin directly.
#include <string_view>

#include "absl/strings/str_cat.h"
#include "tenon/testing/cases/executor.h"

namespace tenon::conformance {
namespace {

enum class Detection { kByWaiting, kByPolling };

void CheckDeviceLoss(Trial& trial, Detection detection) {
  Executor executor(trial);
  const SP_StreamExecutor& se = executor.se;
  if (executor.platform().inject_failure == nullptr)
    throw Unsupported{"the plugin does not call TN_SetFailureInjector"};
  Device* const peer = FindPeerDevice(trial);

  Array& host_array = executor.MakeRandomArray();
  SP_DeviceMemoryBase& buffer = executor.Upload(host_array);
  SP_Event earlier_event = executor.CreateEvent();
  SP_Event later_event = executor.CreateEvent();
  executor.Call(se.record_event, executor.stream, earlier_event);
  executor.Call(se.block_host_for_event, earlier_event);

  const absl::Status injected = executor.TryCall(executor.platform().inject_failure);
  if (absl::IsUnimplemented(injected)) throw Unsupported{std::string(injected.message())};

  const auto expect_event_error = [&](std::string_view when, SE_EventStatus status) {
    trial.Expect(Rule::kDeviceLoss, status == SE_EVENT_ERROR,
                 absl::StrCat("get_event_status returned ", status, " ", when,
                              ", expected SE_EVENT_ERROR (", SE_EVENT_ERROR, ")"));
  };
  // A plugin that has already seen the failure may refuse to record the event.
  if (detection == Detection::kByPolling &&
      executor.TryCall(se.record_event, executor.stream, later_event).ok())
    expect_event_error("for an event after failed work", executor.PollEvent(later_event));
  const absl::Status loss = executor.TryWaitForStream(executor.stream);
  trial.Expect(Rule::kDeviceLoss, !loss.ok(), "the wait for a stream with failed work returned OK");

  const auto expect_loss = [&](std::string_view callback, const absl::Status& status) {
    trial.Expect(Rule::kDeviceLoss, status.code() == loss.code(),
                 absl::StrCat(callback, " returned ", status.ToString(),
                              " on a lost device, expected ", loss.ToString()));
  };
  for (int round = 0; round < 2; ++round) {
    void* const host_bytes = host_array.bytes().data();
    expect_loss("get_stream_status", executor.TryCall(se.get_stream_status, executor.stream));
    expect_loss("synchronize_all_activity", executor.TryCall(se.synchronize_all_activity));
    expect_loss("block_host_for_event", executor.TryCall(se.block_host_for_event, earlier_event));
    expect_event_error("on a lost device", executor.PollEvent(earlier_event));
    expect_loss("sync_memcpy_dtoh",
                executor.TryCall(se.sync_memcpy_dtoh, host_bytes, &buffer, buffer.size));
    expect_loss("sync_memcpy_htod",
                executor.TryCall(se.sync_memcpy_htod, &buffer, host_bytes, buffer.size));
    expect_loss("a later wait for the stream", executor.TryWaitForStream(executor.stream));
  }

  if (peer == nullptr) return;
  Executor peer_executor(trial, *peer);
  const absl::Status peer_status = peer_executor.TryWaitForStream(peer_executor.stream);
  trial.Expect(Rule::kDeviceLoss, peer_status.ok(),
               absl::StrCat("the loss of ", trial.device().name(), " spread to ", peer->name(),
                            ": ", peer_status.ToString()));
  const Array& contents = peer_executor.MakeRandomArray();
  peer_executor.ExpectContents("a buffer on another device", peer_executor.Upload(contents),
                               contents);
}

}  // namespace

void AddDeviceLossCases(Suite& suite) {
  constexpr Scope kScope = {.profile = Profile::kTenon, .loses_device = true};
  AddExecutorCase(
      suite, "device-loss-waited",
      [](Trial& trial) { CheckDeviceLoss(trial, Detection::kByWaiting); }, kScope);
  AddExecutorCase(
      suite, "device-loss-polled",
      [](Trial& trial) { CheckDeviceLoss(trial, Detection::kByPolling); }, kScope);
}

}  // namespace tenon::conformance
