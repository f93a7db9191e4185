// ResourceCountUpTo.
#include <cstdint>

#include "tenon/testing/cases/cases.h"
#include "tenon/testing/cases/data.h"
#include "tenon/testing/cases/sweep.h"

namespace tenon::conformance {
namespace {

void CountsUp(Trial& trial) {
  const auto count = [&](const AnyVariable& variable, int64_t limit) {
    return RunOp("ResourceCountUpTo", {variable.handle()}, {{"limit", limit}});
  };
  const AnyVariable variable = trial.NewVariable(trial.Of({}, {-1}));
  const AnyTensor snapshot = trial.Must(variable.Read());
  for (const double value : {-1, 0, 1}) {
    trial.ExpectBits(Rule::kArithmetic, "the count", trial.Of({}, {value}),
                     trial.Fetch(trial.Must(count(variable, 2))[0]));
  }
  trial.ExpectError("counting at the limit", count(variable, 2).status(),
                    absl::StatusCode::kOutOfRange, {"'v'"});
  trial.ExpectUnchanged(variable, trial.Of({}, {2}));
  trial.ExpectBits(Rule::kSnapshots, "the snapshot", trial.Of({}, {-1}), trial.Fetch(snapshot));

  if (trial.profile() == Profile::kTensorFlow) return;
  trial.Must(count(variable, int64_t{1} << 32));  // Which is 0 if compared in int32.
  trial.ExpectCopies("a read after counting", 0, [&] {
    trial.ExpectBits(Rule::kArithmetic, "the variable", trial.Of({}, {3}), trial.Read(variable));
  });
  trial.ExpectError("counting a vector", count(trial.NewVariable(trial.Of({1}, {0})), 2).status(),
                    kInvalidArgument, {"'v'", "[1]"});
  trial.ExpectError("counting an uninitialized variable", count(trial.Uninitialized(), 2).status(),
                    kFailedPrecondition, {"'v'"});
}

}  // namespace

void AddCountUpToCases(Suite& suite) {
  suite.Add("ResourceCountUpTo", {DType::kInt32, DType::kInt64}, "counts", CountsUp);
  AddInjectionCase(suite, "ResourceCountUpTo", {DType::kInt64}, [](Trial& trial) {
    return Invocation{{trial.NewVariable(trial.Of({}, {1})).handle()}, {{"limit", 5}}};
  });
}

}  // namespace tenon::conformance
