// Which cases need kernels, and which kernels the report lists as untested.
#include <algorithm>

#include "tenon/testing/runner/tests/harness.h"

namespace tenon::conformance {
namespace {

using Json = nlohmann::json;

void AssignVariable(Trial& trial) { trial.NewVariable(trial.Values({3})); }

bool IsListed(const Transcript& run, const char* op, const Json& constraints) {
  const Json& kernels = run.run()["untested_kernels"];
  return std::count(kernels.begin(), kernels.end(),
                    Json{{"op", op}, {"constraints", constraints}}) == 1;
}

TEST_CASE("A case of the executor needs no kernel") {
  Suite suite = SuiteOf({{"a", Passes}});
  suite.Add(kExecutorCases, {DType::kFloat}, "a", Passes);
  const Transcript run = Conform(suite, {TestFile("HANDLES")}, "no-kernels");
  CHECK(run.status == 0);
  CHECK(run.Column("status") == Strings{"unsupported", "passed"});
}

TEST_CASE("A kernel is tested only if a case with a verdict ran it") {
  Suite suite = SuiteOf({{"a", AssignVariable}});
  suite.Add("AssignAddVariableOp", {DType::kFloat}, "never-runs-its-op", Passes);
  suite.Add(kOp, {DType::kDouble}, "skipped", [](Trial& trial) {
    AssignVariable(trial);
    throw Unsupported{"no kernel to check the result with"};
  });
  const std::string junit = ScratchPath("coverage.xml");
  const std::string html = ScratchPath("coverage.html");
  const Transcript run = Conform(suite, {Unruly(), "--junit", junit, "--html", html});
  CHECK(run.status == 0);
  CHECK_FALSE(IsListed(run, kOp, {{"dtype", "float32"}}));
  CHECK(IsListed(run, kOp, {{"dtype", "float64"}}));
  CHECK(IsListed(run, "AssignAddVariableOp", {{"dtype", "float32"}}));

  const size_t untested_count = run.run()["untested_kernels"].size();
  CHECK(run.run()["tested_kernel_count"] == 1);
  CHECK(run.run()["registered_kernel_count"] == untested_count + 1);
  const std::string summary = std::to_string(untested_count) + " of " +
                              std::to_string(untested_count + 1) +
                              " registered kernels had no case";
  CHECK_THAT(run.text, ContainsSubstring(summary) &&
                           ContainsSubstring("\n  AssignVariableOp (dtype=float64)"));
  CHECK(untested_count > 100);
  CHECK(std::ranges::count(run.text, '\n') < 30);
  CHECK_THAT(Contents(html), ContainsSubstring(summary) &&
                                 ContainsSubstring("<li>AssignVariableOp (dtype=float64)"));
  CHECK_THAT(Contents(junit),
             ContainsSubstring(R"*("untested_kernel" value="AssignVariableOp (dtype=float64)")*"));
}

TEST_CASE("A kernel for another device type is untested, though an equal one ran") {
  const Transcript run =
      Conform(SuiteOf({{"a", AssignVariable}}), {TestFile("HANDLES")}, "cpu-kernel");
  CHECK(run.run()["untested_kernels"] == Json::parse(R"([
      {"op": "AssignAddVariableOp", "constraints": {"dtype": "float32"}},
      {"op": "AssignVariableOp", "constraints": {"dtype": "float32"}, "device_type": "CPU"}])"));
  CHECK_THAT(run.text, ContainsSubstring("AssignVariableOp (dtype=float32, device type CPU)"));
}

TEST_CASE("A kernel that ran before a crash is tested") {
  const auto crash = [](Trial& trial) {
    AssignVariable(trial);
    std::abort();
  };
  CHECK(Conform(SuiteOf({{"a", crash}}), {Unruly()}).run()["tested_kernel_count"] == 1);
}

TEST_CASE("A kernel whose cases the filter excludes is neither tested nor listed") {
  Suite suite;
  suite.Add(kOp, {DType::kFloat, DType::kDouble}, "a", AssignVariable);
  const Transcript run = Conform(suite, {Unruly(), "--filter", "*/float32/*"});
  CHECK(run.run()["tested_kernel_count"] == 1);
  CHECK_FALSE(IsListed(run, kOp, {{"dtype", "float64"}}));
  CHECK_THAT(run.text, ContainsSubstring("--filter excluded the cases of 1 more"));
}

}  // namespace
}  // namespace tenon::conformance
