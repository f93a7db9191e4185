// Cases on devices with little memory, and on devices whose addresses are handles.
#include <catch2/generators/catch_generators.hpp>

#include "tenon/testing/runner/tests/harness.h"

namespace tenon::conformance {
namespace {

constexpr int64_t kFloatsPerMiB = 1 << 18;

// The device has 16 MiB.
std::string GetLimitedPlugin() { return TestFile("LIMITED_MEMORY"); }

AnyTensor AllocateMiB(const Trial& trial, int64_t count) {
  return trial.Must(AnyTensor::Full(&trial.device(), DType::kFloat, {count * kFloatsPerMiB}, 1));
}

void AllocateTooMuch(Trial& trial) { AllocateMiB(trial, 20); }

TEST_CASE("A case that does not fit is neither a pass, a failure nor unsupported") {
  Suite suite = SuiteOf({{"huge", AllocateTooMuch}, {"small", Passes}});
  suite.Add(kOp, {DType::kInt8}, "small", Passes);
  suite.Add("AssignAddVariableOp", {DType::kFloat}, "huge", AllocateTooMuch);
  const std::string junit = ScratchPath("memory.xml");
  const std::string html = ScratchPath("memory.html");
  const Transcript run = Conform(suite, {GetLimitedPlugin(), "--junit", junit, "--html", html});
  CHECK(run.status == 0);
  CHECK(run.Column("status") == Strings{"out of memory", "passed", "unsupported", "out of memory"});
  CHECK(run.run()["totals"]["out of memory"] == 2);
  CHECK_THAT(run.text, ContainsSubstring("1 passed, 0 failed, 1 unsupported, 2 out of memory") &&
                           ContainsSubstring("oom means out of memory") &&
                           ContainsSubstring("\n  AssignVariableOp/float32/huge\n"));
  CHECK_THAT(Contents(junit), ContainsSubstring("<skipped message=\"out of memory: LIMITED:0") &&
                                  ContainsSubstring("skipped=\"3\""));
  CHECK_THAT(Contents(html), ContainsSubstring("AssignAddVariableOp float32: out of memory") &&
                                 ContainsSubstring("<li>AssignVariableOp/float32/huge: "));

  CHECK(Conform(suite, {GetLimitedPlugin(), "--filter", "*/huge"}).status == 1);
  const std::string required = ScratchFile("required", "AssignAddVariableOp float32");
  CHECK_THAT(Conform(suite, {GetLimitedPlugin(), "--require", required}).text,
             ContainsSubstring("expected supported, actual out of memory"));
}

TEST_CASE("A case that the host completes without device memory for a copy does not pass") {
  const auto read_copy = [](Trial& trial) {
    const AnyVariable variable =
        trial.Must(AnyVariable::Create(trial.device(), AllocateMiB(trial, 10)));
    variable.EnableCopyOnRead();
    trial.Must(variable.Read());
  };
  const auto count_copies = [&](Trial& trial) {
    trial.ExpectCopies("a read", 1, [&] { read_copy(trial); });
  };
  CHECK(Conform(SuiteOf({{"a", read_copy}, {"b", count_copies}}), {GetLimitedPlugin()})
            .Column("status") == Strings{"out of memory", "out of memory"});
}

TEST_CASE("RESOURCE_EXHAUSTED fails a case that fits the reported memory") {
  const auto [fault, body] = GENERATE(table<const char*, void (*)(Trial&)>({
      {"overstates-memory", AllocateTooMuch},
      {"kernel-out-of-memory",
       [](Trial& trial) {
         trial.Must(
             trial.NewVariable(trial.Values({3})).AssignAdd(trial.OnHost(trial.Values({3}))));
       }},
      {"leaks",
       [](Trial& trial) {
         for (int round = 0; round < 20; ++round) {
           AllocateMiB(trial, 1);
           trial.device().ReleaseCachedMemory();
         }
       }},
  }));
  const Suite suite = SuiteOf({{"a", body}, {"b", body}});
  const Transcript run = Conform(suite, {GetLimitedPlugin()}, fault);
  CHECK(run.Column("status") == Strings{"failed", "failed"});
  CHECK_THAT(run.Column("message")[0], ContainsSubstring("RESOURCE_EXHAUSTED") &&
                                           ContainsSubstring("device_memory_usage reported"));
}

TEST_CASE("Leaking tensors until memory runs out fails the case, and does not excuse the next") {
  const auto leak_tensors = [](Trial& trial) {
    static std::vector<AnyTensor> leaked;
    while (true) leaked.push_back(AllocateMiB(trial, 1));
  };
  const Transcript run =
      Conform(SuiteOf({{"a", leak_tensors}, {"b", [](Trial& trial) { AllocateMiB(trial, 2); }}}),
              {GetLimitedPlugin()});
  CHECK(run.Column("status") == Strings{"failed", "failed"});
  CHECK_THAT(run.Column("message")[0], ContainsSubstring("has leaked"));
}

TEST_CASE("A write past the end is found without an offset from a handle") {
  const auto add = [](Trial& trial) {
    const Array value = trial.Values({5 * kFloatsPerMiB + 1});
    trial.Must(trial.NewVariable(value).AssignAdd(trial.OnDevice(value)));
  };
  CHECK(Conform(SuiteOf({{"a", add}}), {TestFile("HANDLES")}).status == 0);
  CHECK_THAT(Conform(SuiteOf({{"a", add}}), {TestFile("HANDLES")}, "overrun").Column("message")[0],
             ContainsSubstring("it wrote past the end of variable 'v'"));
}

}  // namespace
}  // namespace tenon::conformance
