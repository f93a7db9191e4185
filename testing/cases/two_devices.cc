// Cases that need a second device of the plugin.
#include <algorithm>
#include <cstdint>
#include <functional>
#include <future>

#include "absl/strings/str_cat.h"
#include "tenon/reference/elementwise.h"
#include "tenon/testing/cases/executor.h"

namespace tenon::conformance {
namespace {

Device& RequirePeerDevice(const Trial& trial) {
  Device* peer = FindPeerDevice(trial);
  if (peer == nullptr) throw Unsupported{"the plugin has no second device that opens"};
  return *peer;
}

// Calls check(sender, receiver) for both directions between the two devices.
void ForEachDirection(Trial& trial, const std::function<void(Executor&, Executor&)>& check) {
  Device* devices[] = {&trial.device(), &RequirePeerDevice(trial)};
  for (int sender_index = 0; sender_index < 2; ++sender_index) {
    Executor receiver(trial, *devices[1 - sender_index]);
    Executor sender(trial, *devices[sender_index]);
    check(sender, receiver);
  }
}

// The calls of TensorFlow's copy between devices. It treats `dest` as ready once this returns.
void CopyToPeer(Trial& trial, Executor& sender, const SP_DeviceMemoryBase& source,
                const Executor& receiver, SP_DeviceMemoryBase& dest) {
  SP_Stream copy_stream = sender.CreateStream();
  SP_Event event = sender.CreateEvent();
  sender.Call(sender.se.create_stream_dependency, copy_stream, sender.stream);
  sender.Call(sender.se.create_stream_dependency, copy_stream, receiver.stream);
  sender.Call(sender.se.memcpy_dtod, copy_stream, &dest, &source, source.size);
  sender.Call(sender.se.record_event, copy_stream, event);
  trial.Expect(Rule::kNone, sender.PollEvent(event) == SE_EVENT_COMPLETE,
               "the event after a copy between devices reports an error");
}

void TestPeerCopy(Trial& trial) {
  for (const int64_t max_bytes : {1, 4099, (9 << 20) + 4}) {
    ForEachDirection(trial, [&](Executor& sender, Executor& receiver) {
      // Either device may be small, and may limit one allocation to a quarter of its memory.
      const int64_t available = std::min(sender.GetAvailableBytes(), receiver.GetAvailableBytes());
      const int64_t bytes = std::clamp<int64_t>(available / 5, 1, max_bytes);
      const Array& expected = sender.MakeRandomArray(bytes);
      SP_DeviceMemoryBase& dest = receiver.Allocate(bytes);
      sender.QueueBacklog(sender.stream);
      const SP_DeviceMemoryBase& source = sender.Upload(expected);
      CopyToPeer(trial, sender, source, receiver, dest);
      receiver.ExpectContents(
          absl::StrCat("the destination of a copy of ", bytes, " bytes between devices"), dest,
          expected);
      sender.ExpectContents("the source of a copy between devices", source, expected);
    });
  }
}

// TensorFlow reuses a buffer as soon as the work that needs it is queued. So the receiver may still
// have to write and read the destination's earlier contents.
void TestPeerCopyOrder(Trial& trial) {
  ForEachDirection(trial, [&](Executor& sender, Executor& receiver) {
    const Array& earlier = receiver.MakeRandomArray();
    const Array& later = sender.MakeRandomArray();
    const SP_DeviceMemoryBase& source = sender.Upload(later);
    const SP_DeviceMemoryBase& earlier_source = receiver.Upload(earlier);
    SP_DeviceMemoryBase& dest = receiver.Allocate();
    SP_DeviceMemoryBase& saved = receiver.Allocate();
    sender.WaitForStream(sender.stream);

    receiver.QueueBacklog(receiver.stream);
    receiver.Call(receiver.se.memcpy_dtod, receiver.stream, &dest, &earlier_source, dest.size);
    receiver.QueueBacklog(receiver.stream);
    receiver.Call(receiver.se.memcpy_dtod, receiver.stream, &saved, &dest, dest.size);
    CopyToPeer(trial, sender, source, receiver, dest);

    constexpr char kCause[] =
        "a copy between devices overtook work on the destination device, despite "
        "create_stream_dependency: ";
    receiver.ExpectContents(absl::StrCat(kCause, "an earlier read"), saved, earlier);
    receiver.ExpectContents(absl::StrCat(kCause, "the destination"), dest, later);
  });
}

// A stream that depends on another device's stream must not finish before it.
void TestPeerDependency(Trial& trial) {
  ForEachDirection(trial, [&](Executor& sender, Executor& receiver) {
    const Array& expected = sender.MakeRandomArray();
    const SP_DeviceMemoryBase& source = sender.Upload(expected);
    sender.QueueBacklog(sender.stream);
    const Array& downloaded = sender.Download(source);
    receiver.Call(receiver.se.create_stream_dependency, receiver.stream, sender.stream);
    // The wait follows work of the receiver's own, since a dependency orders only later work.
    receiver.Upload(receiver.MakeRandomArray(4));
    receiver.WaitForStream(receiver.stream);
    trial.ExpectBits(
        Rule::kNone,
        "create_stream_dependency did not wait for another device's stream: a download", expected,
        Array(downloaded));
  });
}

// Each device sums values that are computed on the other, and both do so at once.
void TestVariablesOnTwoDevices(Trial& trial) {
  const auto accumulate = [](Trial& source_trial, Device& device) {
    const Trial sum_trial(device, source_trial.dtype(), source_trial.profile(), 0);
    const Dims shape = {4099};
    Array expected_term = source_trial.Values(shape);
    Array expected_sum = source_trial.Values(shape);
    const AnyVariable term = source_trial.NewVariable(expected_term, "term");
    const AnyVariable sum = sum_trial.NewVariable(expected_sum, "sum");
    for (int round = 0; round < 30; ++round) {
      const Array step = source_trial.Values(shape);
      source_trial.Must(term.AssignAdd(source_trial.OnDevice(step)));
      const AnyTensor copy = sum_trial.Must(source_trial.Must(term.Read()).To(&device));
      sum_trial.Must(sum.AssignAdd(copy));
      expected_term = reference::Apply(reference::Combine::kAdd, expected_term, step);
      expected_sum = reference::Apply(reference::Combine::kAdd, expected_sum, expected_term);
    }
    sum_trial.ExpectValues(
        Rule::kArithmetic,
        absl::StrCat("a sum on ", device.name(), " of values from ", source_trial.device().name()),
        expected_sum, sum_trial.Read(sum));
  };
  Device& peer = RequirePeerDevice(trial);
  Trial peer_trial(peer, trial.dtype(), trial.profile(), trial.NextSeed() << 16);
  std::future<void> result =
      std::async(std::launch::async, [&] { accumulate(peer_trial, trial.device()); });
  accumulate(trial, peer);
  result.get();
}

}  // namespace

void AddTwoDeviceCases(Suite& suite) {
  AddExecutorCase(suite, "peer-copy", TestPeerCopy);
  AddExecutorCase(suite, "peer-copy-order", TestPeerCopyOrder);
  AddExecutorCase(suite, "peer-dependency", TestPeerDependency, kTenonOnly);
  suite.Add("AssignAddVariableOp", {DType::kFloat}, "two-devices", TestVariablesOnTwoDevices,
            {.watch = Watch::kHandlesOnly});
}

}  // namespace tenon::conformance
