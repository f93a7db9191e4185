#include "tenon/host/validation/lock_checker.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace tenon::validation {
namespace {

using Catch::Matchers::ContainsSubstring;

struct Call {
  LockEvent event;
  std::vector<int> inputs;
};

enum class Mode { kShared, kExclusive };
enum class Access { kDense, kSparse };
using enum Mode;
using enum Access;

Call Lock(Mode mode, Access access, std::vector<int> inputs) {
  return {{.kind = LockEvent::kLock, .exclusive = mode == kExclusive, .sparse = access == kSparse},
          std::move(inputs)};
}

Call Get(Access access, int input, bool lock_held = true) {
  return {{.kind = LockEvent::kGet, .sparse = access == kSparse, .lock_held = lock_held}, {input}};
}

Call Release() { return {{LockEvent::kRelease}}; }

// An op of a plugin for TensorFlow, on the variables 'a' and 'b' and one other input.
LockedOp MakeOp(std::string_view name, std::optional<bool> use_locking = std::nullopt) {
  static const int kVariables[2] = {};
  const bool is_reference = !name.starts_with("Resource") && !name.ends_with("VariableOp");
  return {.name = name,
          .inputs = {{&kVariables[0], "a", is_reference}, {&kVariables[1], "b", is_reference}, {}},
          .use_locking = use_locking,
          .is_known_to_write =
              name != "ReadVariableOp" && name != "ResourceGather" && name != "ResourceOfPlugin"};
}

std::string RunCalls(LockChecker& checker, const std::vector<Call>& calls) {
  for (Call call : calls) {
    call.event.inputs = call.inputs;
    if (std::string violation = checker.CheckCall(call.event); !violation.empty()) return violation;
  }
  return "";
}

// Returns the first violation of a whole kernel.
std::string CheckKernel(const LockedOp& op, const std::vector<Call>& calls) {
  LockChecker checker(op);
  const std::string violation = RunCalls(checker, calls);
  return violation.empty() ? checker.CheckReturn() : violation;
}

TEST_CASE("the lock requests of TensorFlow's own kernels pass") {
  const bool use_locking = GENERATE(false, true);
  const Mode mode = use_locking ? kExclusive : kShared;
  for (const auto& [name, access] : {std::pair("ResourceApplyMomentum", kDense),
                                     {"ResourceSparseApplyMomentum", kSparse},
                                     {"ApplyMomentum", kDense},
                                     {"SparseApplyMomentum", kSparse}}) {
    CHECK(CheckKernel(MakeOp(name, use_locking),
                      {Lock(mode, access, {0, 1}), Get(access, 0, use_locking),
                       Get(access, 1, use_locking), Release()})
              .empty());
  }
  for (const char* name : {"ResourceGather", "ResourceScatterAdd", "ResourceOfPlugin"})
    CHECK(CheckKernel(MakeOp(name), {Lock(kShared, kSparse, {0}), Get(kSparse, 0), Release()})
              .empty());
  CHECK(CheckKernel(MakeOp("AssignAdd", false), {Get(kDense, 0, false)}).empty());
  CHECK(CheckKernel(MakeOp("StridedSliceAssign"), {Get(kDense, 0, true)}).empty());
  CHECK(CheckKernel(MakeOp("Assign", use_locking),
                    {{{.kind = LockEvent::kAssignReference, .exclusive = use_locking}, {0}}})
            .empty());
}

TEST_CASE("order, duplicates, other inputs and successive holders are harmless") {
  const LockedOp op = MakeOp("ResourceApplyMomentum", true);
  CHECK(CheckKernel(op, {Lock(kExclusive, kDense, {2, 1, 0, 1}),
                         Get(kDense, 0, false),
                         Release(),
                         Lock(kExclusive, kSparse, {1}),
                         Get(kDense, 1),
                         Release(),
                         {{LockEvent::kUpdate}, {0}}})
            .empty());
  LockedOp aliased = MakeOp("ResourceGather");
  aliased.inputs[1] = aliased.inputs[0];
  CHECK(CheckKernel(aliased, {Lock(kShared, kSparse, {0}), Get(kSparse, 1), Release()}).empty());
}

TEST_CASE("a resource variable needs a lock in every op") {
  const LockedOp op = GENERATE(MakeOp("ReadVariableOp"), MakeOp("ResourceOfPlugin"),
                               MakeOp("ResourceApplyMomentum", false));
  const auto lacks_lock = ContainsSubstring("variable 'b' (input 1) without the variable's lock");
  CHECK_THAT(CheckKernel(op, {Get(GENERATE(kDense, kSparse), 1, GENERATE(false, true))}),
             lacks_lock && ContainsSubstring("it has no holder"));
  CHECK_THAT(CheckKernel(op, {Lock(kExclusive, kDense, {}), Get(kDense, 1)}),
             lacks_lock && ContainsSubstring("the inputs []"));
  CHECK_THAT(CheckKernel(op, {Lock(kExclusive, kDense, {0, 2}), Get(kDense, 1)}),
             lacks_lock && ContainsSubstring("the inputs [0, 2]"));
  CHECK_THAT(CheckKernel(op, {Lock(kExclusive, kDense, {1}), Release(), Get(kDense, 1)}),
             lacks_lock && ContainsSubstring("released the lock holder"));
}

TEST_CASE("a shared lock is refused where it does not suffice") {
  const auto check_shared = [](const LockedOp& op, Access access) {
    return CheckKernel(op, {Lock(kShared, access, {0}), Get(access, 0), Release()});
  };
  for (const char* name : {"ReadVariableOp", "ResourceGather", "ResourceScatterAdd"})
    CHECK_THAT(check_shared(MakeOp(name), kDense), ContainsSubstring("replaces a shared buffer"));
  for (const char* name : {"AssignAddVariableOp", "ResourceCountUpTo"})
    CHECK_THAT(check_shared(MakeOp(name), kSparse), ContainsSubstring("own kernel"));
  CHECK_THAT(check_shared(MakeOp("ResourceScatterNdAdd", true), kSparse),
             ContainsSubstring("use_locking is true"));
  LockedOp atomic = MakeOp("ResourceSparseApplyMomentum", false);
  atomic.must_be_atomic = true;
  CHECK_THAT(check_shared(atomic, kSparse), ContainsSubstring("rule 4"));
}

TEST_CASE("a reference needs its lock if use_locking is true") {
  const LockedOp op = MakeOp("AssignAdd", true);
  CHECK_THAT(CheckKernel(op, {Get(kDense, 0, false)}), ContainsSubstring("use_locking is true"));
  CHECK_THAT(CheckKernel(op, {Lock(kShared, kDense, {0}), Get(kDense, 0)}),
             ContainsSubstring("locks no reference with do_lock=false"));
  CHECK_THAT(CheckKernel(MakeOp("Assign", true), {{{LockEvent::kAssignReference}, {0}}}),
             ContainsSubstring("with use_locking=false"));
}

TEST_CASE("calls that deadlock or crash in TensorFlow are refused") {
  const LockedOp op = MakeOp("ResourceApplyMomentum", false);
  const Call lock = Lock(kExclusive, kDense, {0});
  const auto deadlocks = Catch::Matchers::Matches(".*variable 'a'.*deadlock.*");
  CHECK_THAT(CheckKernel(op, {lock, lock}), deadlocks);
  CHECK_THAT(CheckKernel(op, {lock, Lock(kExclusive, kDense, {1})}), deadlocks);
  CHECK_THAT(CheckKernel(op, {lock, Get(kSparse, 0)}), deadlocks);
  CHECK_THAT(CheckKernel(op, {lock, {{LockEvent::kAssign}, {0}}}), deadlocks);
  CHECK_THAT(CheckKernel(MakeOp("AssignAdd", true), {lock, Get(kDense, 0, false)}), deadlocks);
  CHECK_THAT(CheckKernel(op, {lock}), ContainsSubstring("variable 'a' (input 0) stays locked"));
  CHECK_THAT(CheckKernel(op, {lock, Release(), Release()}), ContainsSubstring("twice"));
  CHECK_THAT(CheckKernel(op, {Lock(kExclusive, kDense, {0, GENERATE(-1, 3)})}),
             ContainsSubstring("the op has 3 inputs"));
  Call without_functor = Lock(kExclusive, kSparse, {0});
  without_functor.event.has_copy_functor = false;
  CHECK_THAT(CheckKernel(op, {without_functor}), ContainsSubstring("null copy functor"));
  CHECK_THAT(CheckKernel(MakeOp("AssignAdd", false), {{{LockEvent::kUpdate}, {0}}}),
             ContainsSubstring("a reference"));
}

TEST_CASE("a write after the release is allowed only where TensorFlow's kernel makes one") {
  const auto get_guarded_inputs = [](const LockedOp& op) {
    LockChecker checker(op);
    REQUIRE(RunCalls(checker, {Lock(kExclusive, kSparse, {0, 1}), Get(kSparse, 1)}).empty());
    return checker.GetGuardedInputs();
  };
  CHECK(get_guarded_inputs(MakeOp("ResourceScatterAdd")) == std::vector{1});
  CHECK(get_guarded_inputs(MakeOp("ScatterAdd", true)) == std::vector{1});
  CHECK(get_guarded_inputs(MakeOp("ScatterAdd", false)).empty());
  LockedOp slice = MakeOp("ResourceStridedSliceAssign");
  CHECK(get_guarded_inputs(slice).empty());
  slice.must_be_atomic = true;
  CHECK(get_guarded_inputs(slice) == std::vector{1});
}

}  // namespace
}  // namespace tenon::validation
