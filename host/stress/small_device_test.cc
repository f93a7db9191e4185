// Reads and assigns of state that takes more than half of a 16 MiB device.
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <future>

#include "tenon/host/internal/assign_all.h"
#include "tenon/host/op.h"
#include "tenon/host/stress/memory_test_support.h"

namespace tenon {
namespace {

using Catch::Matchers::ContainsSubstring;

AnyTensor MakeMiB(int64_t count, float first) { return MakeSequence(count * kFloatsPerMiB, first); }

AnyVariable MakeVariable(const AnyTensor& value) {
  return Must(AnyVariable::Create(TestDevice("LIMITED_MEMORY"), value, "v"));
}

absl::Status AddOneToFirstElement(const AnyVariable& variable) {
  const AnyTensor index = *Tensor<int64_t>::Create(kHost, {1}, {0});
  const AnyTensor one = *Tensor<float>::Create(kHost, {1}, {1});
  return RunOp("ResourceScatterAdd", {variable.handle(), index, one}).status();
}

TEST_CASE("a variable above half of the device's memory is assigned in place") {
  const AnyVariable variable = MakeVariable(MakeMiB(10, 0));
  if (GENERATE(false, true)) variable.EnableCopyOnRead();
  const AnyTensor value = MakeMiB(GENERATE(10, 9), 1);
  SECTION("by its method") { Must(variable.Assign(value)); }
  SECTION("by the list op") { Must(RunOp("AssignVariableOpList", {variable.handle(), value})); }
  SECTION("from another device") {
    Must(AssignAll({{variable, Must(value.To(&GetSecondDevice("LIMITED_MEMORY")))}}));
  }
  CHECK(HasValue(variable, value));
  Must(AddOneToFirstElement(variable));
}

TEST_CASE("a copy-on-read variable shares an assigned value that it has no memory to copy") {
  const AnyVariable variable = MakeVariable(MakeMiB(6, 0));
  variable.EnableCopyOnRead();
  const AnyTensor value = Must(MakeMiB(6, 1).To(&variable.device()));
  SECTION("by its method") { Must(variable.Assign(value)); }
  SECTION("by AssignAll") { Must(AssignAll({{variable, value}})); }
  CHECK(HasValue(variable, value));
  Must(AddOneToFirstElement(variable));
  CHECK(AreEqual(value, MakeMiB(6, 1)));
}

TEST_CASE("a copy-on-read variable is read to the host, and its snapshot blocks no update") {
  const AnyVariable variable = MakeVariable(MakeMiB(10, 0));
  variable.EnableCopyOnRead();
  AnyTensor snapshot;
  SECTION("by its method") { snapshot = Must(variable.Read()); }
  SECTION("by Snapshot") { snapshot = Must(Snapshot({variable}))[0]; }
  CHECK(snapshot.device() == kHost);
  Must(AddOneToFirstElement(variable));
  Must(variable.Assign(MakeMiB(10, 5)));
  CHECK(AreEqual(snapshot, MakeMiB(10, 0)));
}

TEST_CASE("an assign that fails for a large variable changes nothing") {
  const AnyTensor original = MakeMiB(10, 0);
  const AnyVariable variable = MakeVariable(original);
  SECTION("a snapshot shares the buffer") {
    const AnyTensor snapshot = Must(variable.Read());
    CHECK(absl::IsResourceExhausted(variable.Assign(MakeMiB(10, 1))));
    CHECK(AreEqual(snapshot, original));
  }
  SECTION("the value is larger than the buffer") {
    CHECK_THAT(
        ErrorOf(variable.Assign(MakeMiB(13, 1))),
        ContainsSubstring("RESOURCE_EXHAUSTED: AssignVariableOp on LIMITED:0: variable 'v'"));
  }
  SECTION("the shape is wrong") {
    CHECK(absl::IsInvalidArgument(variable.Assign(MakeMiB(9, 1), ShapeCheck::kMustMatch)));
  }
  SECTION("the upload stops halfway") {
    const AnyTensor value = MakeMiB(GENERATE(10, 9), 1);
    const ScopedFault fault("upload-once");
    CHECK_THAT(ErrorOf(variable.Assign(value)), ContainsSubstring("the upload failed"));
  }
  SECTION("the caller's own change fails") {
    CHECK(absl::IsAborted(internal::AssignAllWith({{variable, MakeMiB(10, 1)}}, ShapeCheck::kNone,
                                                  [] { return absl::AbortedError(""); })));
  }
  CHECK(HasValue(variable, original));
}

TEST_CASE("staged values give up their memory to a variable that has no buffer") {
  const AnyVariable first = MakeVariable(MakeMiB(5, 0));
  const AnyVariable second = MakeVariable(MakeMiB(5, 0));
  const AnyVariable third = Must(AnyVariable::Uninitialized(first.device(), DType::kFloat));
  Must(AssignAll({{first, MakeMiB(5, 1)}, {second, MakeMiB(5, 2)}, {third, MakeMiB(5, 3)}}));
  CHECK(HasValue(first, MakeMiB(5, 1)));
  CHECK(HasValue(second, MakeMiB(5, 2)));
  CHECK(HasValue(third, MakeMiB(5, 3)));
}

TEST_CASE("no snapshot sees half of an assign in place") {
  const AnyVariable first = MakeVariable(MakeMiB(6, 0));
  const AnyVariable second = MakeVariable(MakeMiB(6, 0));
  first.EnableCopyOnRead();
  second.EnableCopyOnRead();
  const AnyTensor values[] = {MakeMiB(6, 0), MakeMiB(6, 1)};
  std::future<absl::Status> writer = std::async(std::launch::async, [&] {
    absl::Status status;
    for (int round = 1; round <= 10; ++round)
      status.Update(AssignAll({{first, values[round % 2]}, {second, values[round % 2]}}));
    return status;
  });
  for (int round = 0; round < 10; ++round) {
    const std::vector<AnyTensor> snapshot = Must(Snapshot({first, second}));
    CHECK(AreEqual(snapshot[0], snapshot[1]));
    CHECK((AreEqual(snapshot[0], values[0]) || AreEqual(snapshot[0], values[1])));
  }
  Must(writer.get());
}

TEST_CASE("a rollback that fails loses the device, so no partial value passes as a result") {
  Device& device = *Must(Must(LoadPlugin(TestFile("LIMITED_MEMORY")))->device(2));
  const AnyVariable variable = Must(AnyVariable::Create(device, MakeMiB(10, 0), "v"));
  {
    const ScopedFault fault("upload");
    CHECK_THAT(ErrorOf(variable.Assign(MakeMiB(10, 1))), ContainsSubstring("the upload failed"));
  }
  CHECK_THAT(ErrorOf(variable.Read()),
             ContainsSubstring("LIMITED:2 is lost: cannot roll back a failed assignment"));
}

}  // namespace
}  // namespace tenon
