// Cases for streams, events, timers and host callbacks.
#include <chrono>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tenon/host/validation/transfers.h"
#include "tenon/testing/cases/executor.h"

namespace tenon::conformance {
namespace {

// Queues a download behind other work on a new stream, and checks that it is complete after `wait`.
// One event is recorded again in each round, as TensorFlow does.
void CheckWait(Trial& trial, std::string_view name,
               const std::function<void(Executor&, SP_Stream, SP_Event)>& wait) {
  Executor executor(trial);
  SP_Stream stream = executor.CreateStream();
  SP_Event event = executor.CreateEvent();
  for (int round = 1; round <= 3; ++round) {
    const Array& expected = executor.MakeRandomArray();
    const SP_DeviceMemoryBase& buffer = executor.Upload(expected, stream);
    executor.QueueBacklog(stream);
    const Array& actual = executor.Download(buffer, stream);
    executor.Call(executor.se.record_event, stream, event);
    wait(executor, stream, event);
    trial.ExpectBits(Rule::kNone,
                     absl::StrCat("completion was reported early by ", name, ", in use ", round,
                                  " of one event: a download"),
                     expected, Array(actual));
    executor.Call(executor.se.get_stream_status, stream);
  }
}

void TestReusedEvent(Trial& trial) {
  CheckWait(trial, "block_host_for_event", [](Executor& executor, SP_Stream, SP_Event event) {
    executor.Call(executor.se.block_host_for_event, event);
  });
}

void TestPolledEvent(Trial& trial) {
  CheckWait(trial, "get_event_status", [&](Executor& executor, SP_Stream, SP_Event event) {
    const SE_EventStatus status = executor.PollEvent(event);
    trial.Expect(Rule::kNone, status == SE_EVENT_COMPLETE,
                 absl::StrCat("get_event_status returned ", status,
                              ", not SE_EVENT_COMPLETE, which aborts TensorFlow"));
  });
}

void TestStreamWait(Trial& trial) {
  CheckWait(trial, "the wait for a stream",
            [](Executor& executor, SP_Stream stream, SP_Event) { executor.WaitForStream(stream); });
}

void TestDeviceWait(Trial& trial) {
  CheckWait(trial, "synchronize_all_activity", [](Executor& executor, SP_Stream, SP_Event) {
    executor.Call(executor.se.synchronize_all_activity);
  });
}

// TensorFlow uploads on one stream and computes on another.
void TestTwoStreams(Trial& trial) {
  Executor executor(trial);
  SP_Stream other = executor.CreateStream();
  SP_Event event = executor.CreateEvent();

  const Array& first = executor.MakeRandomArray();
  executor.QueueBacklog(other);
  const SP_DeviceMemoryBase& first_buffer = executor.Upload(first, other);
  executor.Call(executor.se.create_stream_dependency, executor.stream, other);
  executor.ExpectContents("an upload on another stream, after create_stream_dependency",
                          first_buffer, first);

  const Array& second = executor.MakeRandomArray();
  executor.QueueBacklog(other);
  const SP_DeviceMemoryBase& second_buffer = executor.Upload(second, other);
  executor.Call(executor.se.record_event, other, event);
  executor.Call(executor.se.wait_for_event, executor.stream, event);
  executor.ExpectContents("an upload on another stream, after wait_for_event", second_buffer,
                          second);
}

void TestConcurrentStreams(Trial& trial) {
  constexpr int kThreadCount = 4;
  std::deque<Trial> trials;
  std::deque<Executor> executors;
  std::vector<std::future<void>> results;
  for (int thread = 0; thread < kThreadCount; ++thread) {
    trials.emplace_back(trial.device(), trial.dtype(), trial.profile(), trial.NextSeed() << 16);
    Executor& executor = executors.emplace_back(trials.back());
    executor.stream = executor.CreateStream();
  }
  results.reserve(kThreadCount);
  for (Executor& executor : executors) {
    results.push_back(std::async(std::launch::async, [&executor] {
      for (int round = 0; round < 50; ++round) {
        const Array& expected = executor.MakeRandomArray(4096 + 4 * round);
        SP_DeviceMemoryBase& source = executor.Upload(expected);
        SP_DeviceMemoryBase& dest = executor.Allocate(expected.size());
        executor.Call(executor.se.memcpy_dtod, executor.stream, &dest, &source, source.size);
        executor.ExpectContents("a copy, while other threads use other streams", dest, expected);
        executor.Free(source);
        executor.Free(dest);
      }
    }));
  }
  for (std::future<void>& result : results) result.get();
}

struct CallbackRecord {
  static void Run(void* argument, TF_Status* status) {
    auto& record = *static_cast<CallbackRecord*>(argument);
    const std::scoped_lock lock(record.mutex);
    if (++record.call_count > 1) return;
    record.has_status = status != nullptr;
    record.download_at_call = *record.download;
    record.called.set_value();
  }

  const Array* download = nullptr;
  std::mutex mutex;
  std::promise<void> called;
  int call_count = 0;
  bool has_status = false;
  Array download_at_call;
};

void TestHostCallback(Trial& trial) {
  Executor executor(trial);
  executor.ExpectCallback("host_callback", executor.se.host_callback != nullptr);
  const auto record = std::make_shared<CallbackRecord>();
  validation::KeepForever(record);  // A faulty plugin may call back at any later time.
  const std::future<void> called = record->called.get_future();

  const Array& expected = executor.MakeRandomArray();
  const SP_DeviceMemoryBase& buffer = executor.Upload(expected);
  executor.QueueBacklog(executor.stream);
  record->download = &executor.Download(buffer);
  trial.Expect(Rule::kNone,
               executor.se.host_callback(executor.device(), executor.stream, CallbackRecord::Run,
                                         record.get()),
               "host_callback returned false");
  executor.WaitForStream(executor.stream);
  trial.Expect(Rule::kNone, called.wait_for(std::chrono::seconds(5)) == std::future_status::ready,
               "the function given to host_callback was not called within 5 s of the stream's end");

  const std::scoped_lock lock(record->mutex);
  trial.Expect(Rule::kNone, record->call_count == 1,
               absl::StrCat("host_callback called its function ", record->call_count, " times"));
  trial.Expect(Rule::kNone, record->has_status,
               "host_callback passed a null status, which TensorFlow's function writes to");
  trial.ExpectBits(Rule::kNone, "host_callback ran before earlier work: a download", expected,
                   record->download_at_call);
}

// A timer may report any duration, so only an error, a crash or a hang fails this.
void TestTimers(Trial& trial) {
  Executor executor(trial);
  const SP_StreamExecutor& se = executor.se;
  const internal::Platform& platform = executor.platform();
  const SP_PlatformFns& functions = platform.functions;
  internal::Padded<SP_TimerFns> timer_functions(SP_TIMER_FNS_STRUCT_SIZE);
  const auto expect_success = [&](const absl::Status& status) {
    if (absl::IsUnimplemented(status)) throw Unsupported{std::string(status.message())};
    trial.Must(status);
  };
  if (functions.create_timer_fns != nullptr) {
    expect_success(
        internal::CallWithStatus(functions.create_timer_fns, &platform.platform, &timer_functions));
  }
  const bool has_timers = se.create_timer != nullptr && se.start_timer != nullptr &&
                          se.stop_timer != nullptr && se.destroy_timer != nullptr;
  if (has_timers) {
    SP_Timer timer = nullptr;
    expect_success(executor.TryCall(se.create_timer, &timer));
    expect_success(executor.TryCall(se.start_timer, executor.stream, timer));
    executor.QueueBacklog(executor.stream);
    expect_success(executor.TryCall(se.stop_timer, executor.stream, timer));
    executor.WaitForStream(executor.stream);
    if (timer_functions.nanoseconds != nullptr) timer_functions.nanoseconds(timer);
    se.destroy_timer(executor.device(), timer);
  }
  if (functions.create_timer_fns != nullptr && functions.destroy_timer_fns != nullptr)
    functions.destroy_timer_fns(&platform.platform, &timer_functions);
  if (!has_timers) throw Unsupported{"the plugin has no timers, which are optional"};
}

}  // namespace

void AddStreamCases(Suite& suite) {
  AddExecutorCase(suite, "reused-event", TestReusedEvent);
  AddExecutorCase(suite, "polled-event", TestPolledEvent);
  AddExecutorCase(suite, "stream-wait", TestStreamWait);
  AddExecutorCase(suite, "device-wait", TestDeviceWait);
  AddExecutorCase(suite, "two-streams", TestTwoStreams);
  AddExecutorCase(suite, "concurrent-streams", TestConcurrentStreams);
  AddExecutorCase(suite, "host-callback", TestHostCallback);
  AddExecutorCase(suite, "timers", TestTimers);
}

}  // namespace tenon::conformance
