// Tracing starts with the process, so each test runs a hidden case of this program as a child.
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <fstream>
#include <latch>
#include <nlohmann/json.hpp>
#include <set>
#include <thread>

#include "absl/strings/str_cat.h"
#include "tenon/host/borrow.h"
#include "tenon/tools/test_support.h"

namespace tenon {
namespace {

using Json = nlohmann::json;

Variable<float> Ones(Device& device, std::string name) {
  return Must(Variable<float>::Create(device, Must(Tensor<float>::Create(&device, {2}, {1, 1})),
                                      std::move(name)));
}

int RunChild(const char* name, const std::string& trace) {
  setenv("TENON_TRACE", trace.c_str(), 1);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t child = fork();
  if (child == 0) {
    unsetenv("BAZEL_TEST");  // The child must leave the parent's report files alone.
    execl("/proc/self/exe", "trace_test", name, "--reporter=compact", nullptr);
    _exit(127);
  }
  int status = -1;
  waitpid(child, &status, 0);
  for (int orphan = 0; wait(&orphan) > 0;) status |= orphan;
  return status;
}

Json TraceOf(const char* name) {
  const std::string path = absl::StrCat(TestFile("TEST_TMPDIR"), "/trace.json");
  REQUIRE(RunChild(name, path) == 0);
  return Json::parse(std::ifstream(path));
}

// The details of each event of that name, in the order in which they ended.
std::vector<Json> DetailsOf(const Json& trace, const char* name) {
  std::vector<Json> details;
  for (const Json& event : trace) {
    if (event["name"] == name) details.push_back(event.value("args", Json()));
  }
  return details;
}

TEST_CASE("copies", "[.child]") {
  const Variable<float> w = Ones(TestDevice("CPU"), "w\"\n\xff");
  const Tensor<float> snapshot = Must(w.Read());
  Must(w.AssignAdd(Must(Tensor<float>::Create(kHost, {2}, {1, 2}))));
  w.EnableCopyOnRead();
  Must(w.Assign(snapshot));
  const Tensor<float> copy = Must(w.Read());
  Must(w.DisableCopyOnRead());
  const Tensor<float> shared = Must(w.Read());
  Must(WriteBorrow::Of(w));
}

TEST_CASE("The trace has each op, and each copy with its reason") {
  const Json trace = TraceOf("copies");
  CHECK(DetailsOf(trace, "AssignAddVariableOp") ==
        std::vector<Json>{{{"device", "EIGEN:0"}, {"variable", "w\"\n\uFFFD"}, {"variables", 1}}});
  std::vector<std::string> reasons;
  for (const Json& copy : DetailsOf(trace, "copy")) {
    reasons.push_back(copy["why"]);
    CHECK(copy["bytes"] == 8);
  }
  CHECK(reasons == std::vector<std::string>{"the kernel wants it on the device",
                                            "an update of a shared buffer, fused with its copy",
                                            "an assign to a copy-on-read variable",
                                            "a read of a copy-on-read variable",
                                            "a write to a shared buffer"});
}

TEST_CASE("contention", "[.child]") {
  const Variable<float> w = Ones(TestDevice("CPU"), "w");
  std::atomic<bool> has_started = false;
  std::jthread reader;
  const WriteBorrow borrow = Must(WriteBorrow::Of(w));
  reader = std::jthread([&] {
    has_started = true;
    w.Read().IgnoreError();
  });
  while (!has_started) std::this_thread::yield();
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
}

TEST_CASE("The trace names the variable that a thread waited for") {
  CHECK(DetailsOf(TraceOf("contention"), "lock wait") == std::vector<Json>{{{"variable", "w"}}});
}

TEST_CASE("queued", "[.child]") {
  const Variable<float> w = Ones(TestDevice("VULKAN"), "w");
  const Tensor<float> one = Must(w.Read());
  for (int i = 0; i < 300; ++i) Must(w.AssignAdd(one));
  CHECK(ValuesOf(w) == std::vector<float>{301, 301});
}

TEST_CASE("The trace has Vulkan's submissions, and its commands in a row on a track of their own") {
  const Json trace = TraceOf("queued");
  CHECK(DetailsOf(trace, "submission").size() == 2);
  std::vector<Json> dispatches;
  std::ranges::copy_if(trace, std::back_inserter(dispatches),
                       [](const Json& event) { return event["name"] == "dispatch"; });
  REQUIRE(dispatches.size() == 300);
  CHECK(dispatches.front()["tid"] != dispatches.front()["pid"]);
  CHECK(std::ranges::is_sorted(dispatches, {},
                               [](const Json& event) { return event["ts"].get<double>(); }));
  CHECK(dispatches.front()["dur"] > 0);
  // Any rounding error could make one overlap the next.
  CHECK(std::ranges::all_of(dispatches, [](const Json& event) {
    return std::fmod(event["ts"].get<double>(), 0.125) == 0 &&
           std::fmod(event["dur"].get<double>(), 0.125) == 0;
  }));
}

TEST_CASE("family", "[.child]") {
  const Variable<float> w = Ones(TestDevice("CPU"), "w");
  const pid_t child = fork();
  for (int i = 0; i < 2000; ++i) w.Read().IgnoreError();
  if (child == 0) std::exit(0);
  waitpid(child, nullptr, 0);
  REQUIRE(RunChild("copies", TestFile("TENON_TRACE")) == 0);
}

TEST_CASE("Child processes add to their parent's trace") {
  const Json trace = TraceOf("family");
  std::set<int> processes;
  for (const Json& event : trace) processes.insert(event["pid"].get<int>());
  CHECK(processes.size() == 3);
  CHECK(DetailsOf(trace, "ReadVariableOp").size() == 2 * 2000 + 3);
  CHECK(DetailsOf(trace, "AssignVariableOp").size() == 1 + 2);
}

// While this is set, a new child lets that process end before the host's fork handlers run.
pid_t parent_to_outlive = 0;

void OutliveParent() {
  if (parent_to_outlive == 0) return;
  alarm(30);
  while (getppid() == parent_to_outlive) usleep(1000);
}

[[gnu::used, gnu::section(".preinit_array")]] void (*const kBeforeTheHost)() = [] {
  pthread_atfork(nullptr, nullptr, OutliveParent);
};

TEST_CASE("daemon", "[.child]") {
  const Variable<float> w = Ones(TestDevice("CPU"), "w");
  parent_to_outlive = getpid();
  if (fork() == 0) std::exit(w.Read().ok() ? 0 : 1);
}

TEST_CASE("A child that outlives its parent ends the trace") {
  CHECK(DetailsOf(TraceOf("daemon"), "ReadVariableOp").size() == 1);
}

TEST_CASE("abandoned", "[.child]") {
  const Variable<float> w = Ones(TestDevice("CPU"), "w");
  std::latch borrowed(1);
  std::latch done(1);
  const std::jthread writer([&] {
    const absl::StatusOr<WriteBorrow> borrow = WriteBorrow::Of(w);
    borrowed.count_down();
    done.wait();
  });
  borrowed.wait();
  const pid_t child = fork();
  if (child == 0) _exit(absl::IsFailedPrecondition(w.Read().status()) ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  done.count_down();
  CHECK(status == 0);
}

TEST_CASE("The trace has a forked child's wait for an abandoned variable, despite _exit") {
  CHECK(DetailsOf(TraceOf("abandoned"), "lock wait") == std::vector<Json>{{{"variable", "w"}}});
}

TEST_CASE("A trace that cannot be written does no harm") {
  CHECK(RunChild("copies", "/no/such/folder/trace.json") == 0);
  CHECK(RunChild("family", "/dev/full") == 0);
}

}  // namespace
}  // namespace tenon
