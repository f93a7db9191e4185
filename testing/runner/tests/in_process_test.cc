// Apart from the other tests, whose process must never load a plugin.
#include "tenon/testing/runner/tests/harness.h"

namespace tenon::conformance {
namespace {

TEST_CASE("--in-process runs cases here, until the device is lost") {
  int calls = 0;
  const auto counts = [&](Trial&) { ++calls; };
  const auto loses_device = [](Trial& trial) {
    setenv("TENON_TEST_FAULT", "lost", /*replace=*/1);
    trial.Read(trial.NewVariable(trial.Values({3})));
  };
  Suite suite;
  suite.Add(kOp, {DType::kFloat}, "declared-loss", loses_device, {.loses_device = true});
  suite.Add(kOp, {DType::kFloat}, "a", counts, {.watch = Watch::kFully});
  suite.Add(kOp, {DType::kFloat}, "b", loses_device);
  suite.Add(kOp, {DType::kFloat}, "c", counts);
  const Transcript run = Conform(suite, {Unruly(), "--in-process"});
  CHECK(run.Column("status") == Strings{"unsupported", "passed", "failed", "not run"});
  CHECK_THAT(run.Column("message")[0], ContainsSubstring("--in-process cannot restart"));
  CHECK(calls == 1);
}

}  // namespace
}  // namespace tenon::conformance
