// AssignAddVariableOp and AssignSubVariableOp, and their reference forms.
#include <cmath>
#include <functional>
#include <future>
#include <limits>
#include <vector>

#include "tenon/reference/elementwise.h"
#include "tenon/testing/cases/cases.h"
#include "tenon/testing/cases/data.h"
#include "tenon/testing/cases/references.h"
#include "tenon/testing/cases/sweep.h"

namespace tenon::conformance {
namespace {

using reference::Combine;

struct Update {
  absl::Status Run(const AnyVariable& variable, const AnyTensor& value) const {
    if (is_reference) return RunOp(op, {variable.handle(), value}).status();
    return combine == Combine::kAdd ? variable.AssignAdd(value) : variable.AssignSub(value);
  }
  Array Result(const Array& current, const Array& value) const {
    return reference::Apply(combine, current, value);
  }

  const char* op;
  Combine combine;
  bool is_reference = false;
};

void CheckOnce(const Update& update, Trial& trial, const Array& start, const Array& value) {
  const AnyVariable variable = trial.NewVariable(start);
  const AnyTensor tensor = trial.OnDevice(value);
  trial.ExpectCopies("an update of an unshared variable", 0,
                     [&] { trial.Must(update.Run(variable, tensor)); });
  trial.ExpectValues(Rule::kArithmetic, "the variable", update.Result(start, value),
                     trial.Read(variable));
  trial.ExpectBits(Rule::kSnapshots, "the op's value", value, trial.Fetch(tensor));
}

void InPlace(const Update& update, const std::vector<Dims>& shapes, Trial& trial) {
  for (const Dims& shape : shapes) {
    const Array start = trial.Values(shape);
    CheckOnce(update, trial, start, trial.Values(shape));
  }
}

void WithSnapshot(const Update& update, const std::vector<Dims>& shapes, Trial& trial) {
  for (const Dims& shape : shapes) {
    const Array start = trial.Values(shape);
    const Array value = trial.Values(shape);
    const AnyVariable variable = trial.NewVariable(start);
    const AnyTensor tensor = trial.OnDevice(value);
    const AnyTensor snapshot = trial.Must(variable.Read());
    trial.ExpectCopies("an update with a snapshot held", 1,
                       [&] { trial.Must(update.Run(variable, tensor)); });
    trial.ExpectCopies("the update after that", 0,
                       [&] { trial.Must(update.Run(variable, tensor)); });
    trial.ExpectBits(Rule::kSnapshots, "the snapshot", start, trial.Fetch(snapshot));
    trial.ExpectValues(Rule::kArithmetic, "the variable",
                       update.Result(update.Result(start, value), value), trial.Read(variable));
  }
}

// Every pair of some values at the edges: ties, overflow, infinities and signed zeros.
void Rounding(const Update& update, Trial& trial) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  std::vector<double> edges = {
      0, 1, 3, 65'504, 0x1.FEp127, std::numeric_limits<double>::max(), kInfinity, std::nan("")};
  for (const int bits : {8, 11, 24, 53}) {
    for (const double ulps : {0.5, 1.0, 1.5, 3.0}) edges.push_back(std::ldexp(ulps, -bits));
    edges.push_back(1 + std::ldexp(2, -bits));
  }
  std::vector<double> left;
  std::vector<double> right;
  for (const double a : edges) {
    for (const double b : edges) {
      // Half would hold these as subnormals, which arithmetic may flush.
      const auto is_tiny = [&](double x) {
        return trial.dtype() == DType::kHalf && x > 0 && x < 0x1p-13;
      };
      if (is_tiny(a) || is_tiny(b)) continue;
      left.insert(left.end(), {a, a, -a, -a});
      right.insert(right.end(), {b, -b, b, -b});
    }
  }
  CheckOnce(update, trial, Array::Of(trial.type(), {std::ssize(left)}, left),
            Array::Of(trial.type(), {std::ssize(right)}, right));
}

void KeepsAssignedValue(const Update& update, Trial& trial) {
  const Array start = trial.Values({19});
  const AnyTensor assigned = trial.OnDevice(start);
  const AnyVariable variable = trial.Must(AnyVariable::Create(trial.device(), assigned));
  trial.ExpectCopies("an update while the assigned value is held", 1,
                     [&] { trial.Must(update.Run(variable, trial.OnDevice(trial.Values({19})))); });
  trial.ExpectBits(Rule::kSnapshots, "the assigned value", start, trial.Fetch(assigned));
}

void WithItself(const Update& update, Trial& trial) {
  const Array start = trial.Values({1027});
  const AnyVariable variable = trial.NewVariable(start);
  trial.Must(update.Run(variable, trial.Must(variable.Read())));
  trial.ExpectValues(Rule::kAtomicity, "a variable updated with its own value",
                     update.Result(start, start), trial.Read(variable));
}

void CopyOnRead(const Update& update, Trial& trial) {
  const Array start = trial.Values({19});
  const Array value = trial.Values({19});
  const AnyVariable variable = trial.NewVariable(start);
  variable.EnableCopyOnRead();
  const AnyTensor snapshot = trial.Must(variable.Read());
  trial.ExpectCopies("an update of a copy-on-read variable", 0,
                     [&] { trial.Must(update.Run(variable, trial.OnDevice(value))); });
  trial.ExpectBits(Rule::kSnapshots, "the snapshot", start, trial.Fetch(snapshot));
  trial.ExpectValues(Rule::kArithmetic, "the variable", update.Result(start, value),
                     trial.Read(variable));
}

void Errors(const Update& update, Trial& trial) {
  const Array start = trial.Values({2, 3});
  const AnyVariable variable = trial.NewVariable(start);
  for (const Dims& shape : {Dims{3, 2}, Dims{6}, Dims{}, Dims{2, 4}, Dims{0}}) {
    const Array value = trial.Values(shape);
    trial.ExpectError("an update of another shape", update.Run(variable, trial.OnDevice(value)),
                      kInvalidArgument, {update.op, "'v'", "[2,3]", reference::ListText(shape)});
  }
  trial.ExpectError("an update of another dtype",
                    update.Run(variable, trial.OnDevice(Array(reference::Type::kBool, {2, 3}))),
                    kInvalidArgument, {"'v'", "bool"});
  trial.ExpectUnchanged(variable, start);
  if (!CanTestUninitialized(trial, update.is_reference)) return;
  trial.ExpectError("an update of an uninitialized variable",
                    update.Run(trial.Uninitialized(), trial.OnDevice(start)), kFailedPrecondition,
                    {update.op, "'v'"});
}

// Each value is freed, and its memory used again, long before the device gets to it.
void Queued(const Update& update, Trial& trial) {
  Array expected = trial.Values({67});
  const AnyVariable variable = trial.NewVariable(expected);
  const auto step = [&] {
    const Array value = trial.Values({67});
    trial.Must(update.Run(variable, trial.OnDevice(value)));
    expected = update.Result(expected, value);
  };
  for (int i = 0; i < 1000; ++i) step();
  const Array expected_snapshot = expected;
  const AnyTensor snapshot = trial.Must(variable.Read());
  step();
  trial.ExpectValues(Rule::kSnapshots, "a snapshot after 1,000 queued updates", expected_snapshot,
                     trial.Fetch(snapshot));
  trial.ExpectValues(Rule::kArithmetic, "the variable after one more", expected,
                     trial.Read(variable));
}

// Every element moves together, so a snapshot with two different elements is torn.
void Threads(const Update& update, Trial& trial) {
  constexpr int kThreads = 4;
  constexpr int kRounds = 50;
  constexpr int64_t kSize = 20'011;
  const auto filled = [&](double value) {
    return Array::Of(trial.type(), {kSize}, std::vector<double>(kSize, value));
  };
  const AnyVariable variable = trial.NewVariable(filled(0));
  const AnyTensor ones = trial.OnDevice(filled(1));
  std::vector<std::future<void>> threads(kThreads);
  for (auto& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      for (int round = 0; round < kRounds; ++round) {
        trial.Must(update.Run(variable, ones));
        if (round % 8 != 0) continue;
        const Array seen = trial.Read(variable);
        trial.ExpectValues(Rule::kAtomicity, "a snapshot while other threads update",
                           filled(seen.Get(0)), seen);
      }
    });
  }
  for (auto& thread : threads) thread.get();
  trial.ExpectValues(Rule::kAtomicity, "the variable after every thread's updates",
                     update.Result(filled(0), filled(kThreads * kRounds)), trial.Read(variable));
}

}  // namespace

void AddUpdateCases(Suite& suite) {
  using std::bind_front;
  for (const Update& update :
       {Update{"AssignAddVariableOp", Combine::kAdd}, Update{"AssignSubVariableOp", Combine::kSub},
        Update{"AssignAdd", Combine::kAdd, /*is_reference=*/true},
        Update{"AssignSub", Combine::kSub, /*is_reference=*/true}}) {
    suite.Add(update.op, kNumericDTypes, "shapes", bind_front(InPlace, update, kSmallShapes));
    suite.Add(update.op, kNumericDTypes, "large", bind_front(InPlace, update, kLargeShapes));
    suite.Add(update.op, kNumericDTypes, "snapshot",
              bind_front(WithSnapshot, update, kSmallShapes));
    suite.Add(update.op, {DType::kFloat, DType::kInt8}, "snapshot-large",
              bind_front(WithSnapshot, update, kLargeShapes));
    suite.Add(update.op, kFloatingDTypes, "rounding", bind_front(Rounding, update));
    suite.Add(update.op, kNumericDTypes, "assigned-value", bind_front(KeepsAssignedValue, update));
    suite.Add(update.op, kNumericDTypes, "with-itself", bind_front(WithItself, update));
    suite.Add(update.op, kNumericDTypes, "copy-on-read", bind_front(CopyOnRead, update));
    suite.Add(update.op, kNumericDTypes, "errors", bind_front(Errors, update));
    suite.Add(update.op, {DType::kFloat, DType::kInt64}, "queued", bind_front(Queued, update),
              {.watch = Watch::kHandlesOnly});
    suite.Add(update.op, {DType::kFloat, DType::kInt64}, "threads", bind_front(Threads, update));
    const auto make_invocation = [](Trial& trial) {
      return Invocation{
          {trial.NewVariable(trial.Values({9})).handle(), trial.OnHost(trial.Values({9}))}};
    };
    AddInjectionCase(suite, update.op, {DType::kFloat}, make_invocation);
    if (update.is_reference) AddReferenceCase(suite, update.op, make_invocation);
  }
}

}  // namespace tenon::conformance
