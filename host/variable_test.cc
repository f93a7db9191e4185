#include "tenon/host/variable.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cstdlib>
#include <future>
#include <optional>

#include "tenon/host/borrow.h"
#include "tenon/host/op.h"
#include "tenon/host/optimizers.h"
#include "tenon/tools/test_support.h"

namespace tenon {
namespace {

using Catch::Matchers::ContainsSubstring;
using Floats = std::vector<float>;

Tensor<float> Pair(float a, float b) { return Must(Tensor<float>::Create(kHost, {2}, {a, b})); }

// Makes the flaky plugin fail at `step` while it lives.
struct Fault {
  explicit Fault(const char* step) { setenv("TENON_TEST_FAULT", step, 1); }
  ~Fault() { unsetenv("TENON_TEST_FAULT"); }
};

template <class T>
concept CanAdd = requires(Variable<T> variable, Tensor<T> value) { variable.AssignAdd(value); };
static_assert(CanAdd<int8_t> && !CanAdd<bool>);

TEST_CASE("conversion to a typed variable is checked") {
  const AnyVariable variable = Must(AnyVariable::Create(TestDevice("CPU"), Pair(1, 2), "v"));
  CHECK(ValuesOf(Must(Variable<float>::From(variable))) == Floats{1, 2});
  CHECK(ErrorOf(Variable<double>::From(variable)) ==
        "INVALID_ARGUMENT: variable 'v' is float32, not float64");
  CHECK_FALSE(AnyVariable::FromHandle(Pair(1, 2)).ok());
}

TEST_CASE("a failure inside the plugin changes nothing, and a retry works") {
  Device& device = TestDevice("FLAKY");
  const auto variable = Must(Variable<float>::Create(device, Pair(1, 2)));
  const Tensor<float> snapshot = Must(variable.Read());
  const Tensor<float> tens = Must(Pair(10, 10).To(&device));
  const AnyTensor minus_one = Must(AnyTensor::Full(kHost, DType::kFloat, {}, -1));
  const auto descend = [&] {
    return RunOp("ResourceApplyGradientDescent", {variable.handle(), minus_one, tens}).status();
  };
  device.ReleaseCachedMemory();

  SECTION("no memory") {
    const Fault fault("allocate");
    CHECK(absl::IsResourceExhausted(variable.AssignAdd(tens)));
    CHECK(absl::IsResourceExhausted(descend()));
  }
  SECTION("a failed copy") {
    const Fault fault("copy");
    CHECK_THAT(ErrorOf(descend()), ContainsSubstring("the copy failed"));
  }
  SECTION("an exception") {
    const Fault fault("throw");
    CHECK_THAT(ErrorOf(variable.AssignAdd(tens)), ContainsSubstring("the map threw"));
  }
  CHECK(ValuesOf(variable) == Floats{1, 2});
  Must(variable.AssignAdd(tens));
  CHECK(ValuesOf(variable) == Floats{11, 12});
  CHECK(Must(snapshot.ToVector()) == Floats{1, 2});
}

TEST_CASE("failed queued work loses its device and no other") {
  Device& healthy = TestDevice("FLAKY");
  Device& doomed = *Must(FindDevice("FLAKY:1"));
  const auto variable = Must(Variable<float>::Create(doomed, Pair(1, 2)));
  const auto neighbour = Must(Variable<float>::Create(healthy, Pair(3, 4)));
  Sgd sgd = Must(Sgd::Create({neighbour, variable}));
  const AnyTensor on_doomed = Must(Pair(1, 1).To(&doomed));
  {
    const Fault fault("queue");
    Must(variable.AssignAdd(Pair(1, 1)));
  }
  const auto is_lost = ContainsSubstring("FLAKY:1 is lost: queued work failed");
  CHECK_THAT(ErrorOf(Must(variable.Read()).ToVector()), is_lost);
  CHECK_THAT(ErrorOf(variable.Read()), is_lost);
  CHECK_THAT(ErrorOf(variable.Assign(Pair(0, 0))), is_lost);
  CHECK_THAT(ErrorOf(ReadBorrow::Of(variable)), is_lost);
  CHECK_THAT(ErrorOf(doomed.Synchronize()), is_lost);
  CHECK_THAT(ErrorOf(sgd.Step({SparseGradient{{0, 1}, Pair(1, 1)}, on_doomed})), is_lost);
  CHECK(ValuesOf(neighbour) == Floats{3, 4});
}

TEST_CASE("a borrow for writing leaves snapshots alone") {
  const auto variable = Must(Variable<float>::Create(TestDevice("CPU"), Pair(1, 2)));
  const Tensor<float> snapshot = Must(variable.Read());
  CHECK(Must(ReadBorrow::Of(variable))[0].data == snapshot.data());
  {
    const WriteBorrow borrow = Must(WriteBorrow::Of(variable));
    CHECK(borrow[0].shape == Shape{2});
    CHECK(borrow[0].stream == variable.device().stream());
    static_cast<float*>(borrow[0].data)[1] = 5;
  }
  CHECK(ValuesOf(variable) == Floats{1, 5});
  CHECK(Must(snapshot.ToVector()) == Floats{1, 2});
}

TEST_CASE("a thread cannot deadlock with its own borrow") {
  const auto a = Must(Variable<float>::Create(TestDevice("CPU"), Pair(1, 2), "a"));
  const auto b = Must(Variable<float>::Create(TestDevice("CPU"), Pair(3, 4), "b"));
  CHECK_THAT(ErrorOf(WriteBorrow::Of({a, b, a})), ContainsSubstring("variable 'a' is named twice"));
  const ReadBorrow reading = Must(ReadBorrow::Of(a));
  CHECK(ValuesOf(a) == Floats{1, 2});
  CHECK_THAT(ErrorOf(a.AssignAdd(Pair(1, 1))),
             ContainsSubstring("variable 'a' is borrowed by this thread"));
  const WriteBorrow writing = Must(WriteBorrow::Of(b));
  CHECK_THAT(ErrorOf(Snapshot({a, b})),
             ContainsSubstring("variable 'b' is borrowed by this thread"));
}

TEST_CASE("a reading borrow lets its thread read, even with a writer waiting") {
  const auto variable = Must(Variable<float>::Create(TestDevice("CPU"), Pair(1, 2)));
  const Tensor<float> ones = Pair(1, 1);
  std::optional<ReadBorrow> first = Must(ReadBorrow::Of(variable));
  auto writer = std::async(std::launch::async, [&] { return variable.AssignAdd(ones); });
  const auto is_waiting = [&] {
    return writer.wait_for(std::chrono::milliseconds(50)) == std::future_status::timeout;
  };
  CHECK(is_waiting());
  {
    const absl::StatusOr<ReadBorrow> second = ReadBorrow::Of(variable);
    first.reset();
    Must(second.status());
    CHECK(is_waiting());
    CHECK(ValuesOf(variable) == Floats{1, 2});
  }
  Must(writer.get());
  CHECK(ValuesOf(variable) == Floats{2, 3});
}

TEST_CASE("other threads wait for a borrow") {
  const auto variable = Must(Variable<float>::Create(TestDevice("CPU"), Pair(1, 2)));
  const Tensor<float> ones = Pair(1, 1);
  std::future<absl::Status> adder;
  {
    const WriteBorrow borrow = Must(WriteBorrow::Of(variable));
    adder = std::async(std::launch::async, [&] { return variable.AssignAdd(ones); });
    CHECK(adder.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout);
    static_cast<float*>(borrow[0].data)[0] = 10;
  }
  Must(adder.get());
  CHECK(ValuesOf(variable) == Floats{11, 3});
}

TEST_CASE("a snapshot spans devices, and may repeat a variable") {
  const AnyVariable a = Must(AnyVariable::Create(TestDevice("CPU"), Pair(1, 2)));
  const AnyVariable b = Must(AnyVariable::Create(TestDevice("VULKAN"), Pair(3, 4)));
  const std::vector<AnyTensor> values = Must(Snapshot({a, b, a}));
  CHECK(Must(Must(Tensor<float>::From(values[1])).ToVector()) == Floats{3, 4});
  CHECK(values[0].data() == values[2].data());
}

TEST_CASE("many variables are assigned together, or not at all") {
  const auto a = Must(Variable<float>::Create(TestDevice("VULKAN"), Pair(1, 2), "a"));
  const auto b = Must(Variable<float>::Create(TestDevice("FLAKY"), Pair(3, 4), "b"));
  const AnyTensor single = Must(Tensor<float>::Create(&TestDevice("CPU"), {1}, {7}));
  const auto error = [&](const Assignment& second, ShapeCheck check = ShapeCheck::kNone) {
    return ErrorOf(AssignAll({{a, Pair(5, 6)}, second}, check));
  };
  CHECK_THAT(error({b, AnyTensor()}), ContainsSubstring("variable 'b' is float32, the value"));
  CHECK_THAT(error({b, single}, ShapeCheck::kMustMatch), ContainsSubstring("value is float32[1]"));
  CHECK_THAT(error({a, single}), ContainsSubstring("variable 'a' is named twice"));
  {
    b.device().ReleaseCachedMemory();
    const Fault fault("allocate");
    const AnyTensor larger = Must(AnyTensor::Full(kHost, DType::kFloat, {1000}, 7));
    CHECK_THAT(error({b, larger}), ContainsSubstring("RESOURCE_EXHAUSTED: variable 'b'"));
  }
  CHECK(ValuesOf(a) == Floats{1, 2});
  CHECK(error({b, single}) == "OK");
  CHECK(ValuesOf(a) == Floats{5, 6});
  CHECK(ValuesOf(b) == Floats{7});
}

TEST_CASE("a shared value of a copy-on-read variable is still a snapshot") {
  const auto variable = Must(Variable<float>::Create(TestDevice("CPU"), Pair(1, 2)));
  variable.EnableCopyOnRead();
  const AnyVariable& untyped = variable;
  const std::vector<AnyTensor> values = Must(ShareValues({&untyped, 1}, [] {}));
  const AnyTensor row = Must(Tensor<int64_t>::Create(kHost, {2}, {0, 1}));
  Must(RunOp("ResourceScatterAdd", {variable.handle(), row, Pair(10, 10)}));
  CHECK(ValuesOf(variable) == Floats{11, 12});
  CHECK(Must(Must(Tensor<float>::From(values[0])).ToVector()) == Floats{1, 2});
}

TEST_CASE("1,000 small Vulkan updates take a handful of submissions") {
  Device& device = TestDevice("VULKAN");
  const auto variable = Must(Variable<float>::Create(device, Pair(0, 1)));
  const Tensor<float> ones = Must(Pair(1, 1).To(GENERATE(true, false) ? &device : kHost));
  const uint64_t before = device.stats().counters.at("submissions");
  for (int i = 0; i < 1000; ++i) Must(variable.AssignAdd(ones));
  CHECK(ValuesOf(variable) == Floats{1000, 1001});
  const uint64_t submissions = device.stats().counters.at("submissions") - before;
  CHECK(submissions >= 1);
  CHECK(submissions <= 9);
}

}  // namespace
}  // namespace tenon
