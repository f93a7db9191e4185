#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <catch2/generators/catch_generators.hpp>
#include <csignal>
#include <cstdio>
#include <thread>

#include "absl/strings/str_cat.h"
#include "tenon/testing/runner/tests/harness.h"

namespace tenon::conformance {
namespace {

// Volatile, so that the compiler does not see the mistakes.
int* volatile bad_address = reinterpret_cast<int*>(0x1230);  // NOLINT(performance-no-int-to-ptr)
void (*volatile no_function)() = nullptr;
volatile int depth = 0;

[[gnu::noinline]] void WriteWildly() { *bad_address = 1; }

[[gnu::noinline]] void CallNothing() {
  no_function();
  depth = 0;
}

[[gnu::noinline]] void Recurse() {
  if (depth == 0) Recurse();
  depth = 1;
}

[[gnu::noinline]] void GiveUp() {
  std::printf("giving up");
  std::abort();
}

[[gnu::noinline]] void Leave() { std::exit(0); }

[[gnu::noinline]] void Spin() {
  while (depth == 0) pause();
}

void Hangs(Trial& /*trial*/) { Spin(); }

TEST_CASE("A death fails its case, and the run goes on") {
  const auto [die, message, frame] = GENERATE(table<void (*)(), std::string, std::string>({
      {WriteWildly, "crashed with SIGSEGV (segmentation fault) at address 0x1230", "WriteWildly"},
      {[] { std::thread(WriteWildly).join(); }, "at address 0x1230", "WriteWildly"},
      {CallNothing, "at address 0x0", "CallNothing"},
      {Recurse, "stack overflow", "Recurse"},
      {GiveUp, "crashed with SIGABRT", "GiveUp"},
      {Leave, "exited with status 0", "Leave"},
      {[] { _exit(7); }, "exited with status 7", ""},
      {[] { std::raise(SIGKILL); }, "signal 9", ""},
  }));
  const Transcript run =
      Conform(SuiteOf({{"a", Passes}, {"b", [&](Trial&) { die(); }}, {"c", Passes}}), {Unruly()});
  CHECK(run.status == 1);
  REQUIRE(run.Column("status") == Strings{"passed", "failed", "passed"});
  CHECK_THAT(run.Column("message")[1], ContainsSubstring(message));
  CHECK_THAT(run.Column("backtrace")[1], ContainsSubstring(frame));
  CHECK_THAT(run.text, ContainsSubstring(message) && ContainsSubstring(frame));
}

TEST_CASE("A failure has what the plugin printed during that case") {
  const Transcript run = Conform(
      SuiteOf({{"a", [](Trial&) { std::puts("earlier"); }}, {"b", [](Trial&) { GiveUp(); }}}),
      {Unruly()});
  CHECK(run.Column("output") == Strings{"", "giving up"});
}

TEST_CASE("After three hangs the rest are not run") {
  const Transcript run = Conform(SuiteOf({{"a", Hangs},
                                          {"b", [](Trial&) { std::thread(Spin).join(); }},
                                          {"c", Passes},
                                          {"d", Hangs},
                                          {"e", Passes}}),
                                 {Unruly(), "--timeout", "2"});
  CHECK(run.status == 1);
  REQUIRE(run.Column("status") == Strings{"failed", "failed", "passed", "failed", "not run"});
  CHECK_THAT(run.Column("message")[0], ContainsSubstring("hung"));
  CHECK_THAT(run.Column("backtrace")[0], ContainsSubstring("Spin"));
  CHECK_THAT(run.Column("backtrace")[1], ContainsSubstring("Spin"));
}

TEST_CASE("A death at load or at exit fails the run") {
  const auto [fault, step, message] = GENERATE(table<const char*, std::string, std::string>({
      {"abort-at-load", "load", "SIGABRT"},
      {"exit-at-load", "load", "exited with status 0"},
      {"hang-at-load", "load", "hung"},
      {"abort-at-exit", "exit", "SIGABRT"},
      {"status-at-exit", "exit", "exited with status 3"},
      {"hang-at-exit", "exit", "hung"},
  }));
  const Transcript run = Conform(SuiteOf({{"a", Passes}}), {Unruly(), "--timeout", "2"}, fault);
  CHECK(run.status == 1);
  CHECK(run.Column("name").back() == step);
  CHECK(run.Column("status").back() == "failed");
  CHECK_THAT(run.Column("message").back(), ContainsSubstring(message));
}

TEST_CASE("Cases share a worker until the device is lost") {
  static int earlier_cases = 0;
  const auto follows = [](int count) {
    return [=](Trial& trial) { trial.Expect(Rule::kNone, earlier_cases++ == count, "miscounted"); };
  };
  const auto loses_device = [](Trial& trial) {
    setenv("TENON_TEST_FAULT", "lost", /*replace=*/1);
    trial.Read(trial.NewVariable(trial.Values({3})));
  };
  const Transcript run = Conform(
      SuiteOf({{"a", follows(0)}, {"b", follows(1)}, {"c", loses_device}, {"d", follows(0)}}),
      {Unruly()});
  CHECK(run.Column("status") == Strings{"passed", "passed", "failed", "passed"});
}

TEST_CASE("A case that declares a device loss runs once, passes and gets a new worker after it") {
  static int run_count = 0;  // In one worker.
  const auto lose_device = [](Trial& trial) {
    trial.Expect(Rule::kNone, run_count++ == 0, "the worker has run a case before");
    setenv("TENON_TEST_FAULT", "lost", /*replace=*/1);
    trial.Expect(Rule::kDeviceLoss, !trial.device().Synchronize().ok(), "the device is not lost");
  };
  Suite suite;
  for (const char* topic : {"a", "b"})
    suite.Add(kOp, {DType::kFloat}, topic, lose_device, {.loses_device = true});
  const Transcript run = Conform(suite, {Unruly()});
  CHECK(run.status == 0);
  CHECK(run.Column("status") == Strings{"passed", "passed"});
}

TEST_CASE("Writing to descriptors or closing them changes no result") {
  const auto floods = [](Trial&) {
    const std::string noise(1 << 20, '!');
    for (FILE* stream : {stdout, stderr}) std::fputs(noise.c_str(), stream);
  };
  const auto closes = [](Trial&) {
    for (int descriptor = 0; descriptor < 1024; ++descriptor) close(descriptor);
  };
  const Transcript run =
      Conform(SuiteOf({{"a", floods}, {"b", closes}, {"c", Fails}, {"d", Passes}}), {Unruly()});
  CHECK(run.Column("status") == Strings{"passed", "passed", "failed", "passed"});
  CHECK_THAT(run.text, !ContainsSubstring("!"));
}

TEST_CASE("Endless crashes end the run, and stay readable") {
  Suite suite;
  for (int i = 0; i < 510; ++i)
    suite.Add(kOp, {DType::kFloat}, absl::StrCat(i), [](Trial&) { _exit(1); });
  const Transcript run = Conform(suite, {Unruly()});
  CHECK(run.status == 1);
  CHECK(run.run()["totals"]["failed"] == 500);
  CHECK(run.run()["totals"]["not run"] == 10);
  CHECK(std::ranges::count(run.text, '\n') < 60);
  CHECK_THAT(run.text, ContainsSubstring("Failures not shown: 488"));
}

TEST_CASE("A worker dies with its parent") {
  const int signal = GENERATE(SIGINT, SIGKILL);
  int ends[2];
  REQUIRE(pipe(ends) == 0);
  const auto announces = [&](Trial&) {
    const pid_t self = getpid();
    if (write(ends[1], &self, sizeof(self)) > 0) Spin();
  };
  REQUIRE(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
  const pid_t parent = fork();
  if (parent == 0) {
    std::signal(SIGINT, SIG_DFL);
    _exit(Conform(SuiteOf({{"a", announces}}), {Unruly()}).status);
  }
  close(ends[1]);
  pid_t worker = 0;
  REQUIRE(read(ends[0], &worker, sizeof(worker)) == sizeof(worker));
  close(ends[0]);
  kill(parent, signal);
  int status = 0;
  REQUIRE(waitpid(parent, &status, 0) == parent);
  CHECK(WTERMSIG(status) == signal);
  REQUIRE(waitpid(worker, &status, 0) == worker);
  CHECK(WTERMSIG(status) == SIGKILL);
}

TEST_CASE("Plugins of one type are tested in turn, whatever else is named") {
  const std::string twin = ScratchFile("twin.so", Contents(Unruly()));
  const std::string text = ScratchFile("text.so", "not a plugin");
  const Transcript run = Conform(SuiteOf({{"a", Passes}}), {Unruly(), text, twin});
  CHECK(run.status == 2);
  CHECK_THAT(run.text, ContainsSubstring("text.so") && ContainsSubstring("not an ELF"));
  CHECK(run.run(0)["good"] == true);
  CHECK(run.run(1)["good"] == false);
  CHECK(run.run(2)["good"] == true);
  CHECK(LoadedPlugins().empty());
}

}  // namespace
}  // namespace tenon::conformance
