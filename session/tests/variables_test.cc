#include <sys/wait.h>
#include <unistd.h>

#include <catch2/generators/catch_generators.hpp>

#include "absl/strings/str_cat.h"
#include "tenon/session/collections.h"
#include "tenon/session/tests/support.h"

namespace tenon {
namespace {

std::string Random(const Rig& rig) {
  return rig.Op("RandomUniform", {rig.Constant(Must(Tensor<int32_t>::Create(kHost, {1}, {4})))});
}

TEST_CASE("an initializer may read variables of any kind, declared later") {
  const Rig rig(GENERATE("CPU", "VULKAN"));
  rig.Variable("sum", rig.Op("AddV2", {"ref", rig.Op("ReadVariableOp", {"local"})}));
  rig.RefVariable("ref", rig.Op("Square", {"local"}));
  Must(rig.graph.AddToCollection(kLocalVariables, rig.Variable("local", rig.Number(3))));
  CHECK(FindVariables(rig.graph) == Names{"sum", "ref"});
  CHECK(Must(rig.session.UninitializedVariables()) == Names{"sum", "ref", "local"});
  Must(rig.session.InitializeVariables());
  CHECK(rig.Fetch("sum") == Floats{12});
  CHECK(Must(rig.session.UninitializedVariables()).empty());
}

TEST_CASE("an initializer sees a current value, which initializing does not lose") {
  const Rig rig;
  rig.Variable("b", rig.Op("Neg", {rig.Variable("a", rig.Number(1))}));
  rig.Add({"init", "NoOp", {"^b/Assign"}});
  Must(rig.session.Assign({{"a", Scalar(5.0F)}}));
  Must(rig.session.InitializeVariables());
  CHECK(rig.Fetch("a") == Floats{5});
  CHECK(rig.Fetch("b") == Floats{-5});
  Must(rig.session.ResetVariables({"a"}));
  CHECK(rig.Fetch("a") == Floats{1});
  Must(Must(rig.session.GetVariable("a")).Destroy());
  Must(rig.session.Run({"init"}));
  CHECK(rig.Fetch("b") == Floats{-1});
}

TEST_CASE("a random initial value is drawn once") {
  const Rig rig;
  rig.Variable("a", Random(rig));
  rig.Variable("b", "a");
  rig.Variable("c", rig.Op("ReadVariableOp", {"a"}));
  if (GENERATE(false, true)) {
    Must(rig.session.ResetVariables({"b"}));
    CHECK(Must(rig.session.UninitializedVariables()) == Names{"a", "c"});
    Must(rig.session.ResetVariables({"c"}));
  }
  Must(rig.session.InitializeVariables());
  const Floats drawn = rig.Fetch("a");
  CHECK(rig.Fetch("b") == drawn);
  CHECK(rig.Fetch("c") == drawn);
  Must(rig.session.ResetVariables({"a"}));
  CHECK(rig.Fetch("a") != drawn);
}

TEST_CASE("an initial value is kept for later only if it is random") {
  const Rig rig;
  const std::string shape = rig.Constant(Must(Tensor<int32_t>::Create(kHost, {1}, {4})));
  Must(rig.graph.AddFunction({"draw", {"shape"}, {{"r", "RandomUniform", {"shape"}}}, {"r"}}));
  rig.Variable("noise", rig.Op("draw", {shape}));
  rig.Variable("negated", rig.Op("Neg", {rig.Variable("scale", rig.Number(1))}));
  rig.Variable("product", rig.Op("Mul", {"noise", "negated"}));
  Must(rig.session.ResetVariables({"product"}));
  Must(rig.session.Assign({{"scale", Scalar(5.0F)}}));
  Must(rig.session.InitializeVariables());
  CHECK(rig.Fetch("negated") == Floats{-5});
  CHECK(rig.Fetch(rig.Op("Neg", {"noise"})) == rig.Fetch("product"));
}

TEST_CASE("a repeated reset follows what has changed since") {
  const Rig rig;
  rig.Add({"a", "VarHandleOp", {}, {{"dtype", DType::kFloat}}});
  rig.Variable("b", rig.Op("Neg", {"a"}));
  const auto reset = [&](const NamedTensors& feeds = {}) {
    Must(rig.session.ResetVariables({"b"}, feeds));
    return rig.Fetch("b");
  };
  CHECK_THAT(ErrorOf(rig.session.ResetVariables({"b"})), ContainsSubstring("uninitialized"));
  rig.Add({"a/Assign", "AssignVariableOp", {"a", rig.Number(1)}});
  CHECK(reset() == Floats{-1});
  CHECK(reset({{"a", Scalar(2.0F)}}) == Floats{-2});
  CHECK(reset({{"a", Scalar(3.0F)}}) == Floats{-3});
  CHECK(reset() == Floats{-1});
  Must(rig.session.Assign({{"a", Scalar(4.0F)}}));
  CHECK(reset() == Floats{-4});
  Must(Must(rig.session.GetVariable("a")).Destroy());
  CHECK(reset() == Floats{-1});
}

TEST_CASE("without a seed, each reset draws anew, and so does the child of a fork") {
  const Rig rig;
  rig.Variable("a", Random(rig));
  const auto draw = [&] {
    Must(rig.session.ResetVariables({"a"}));
    return rig.Fetch("a");
  };
  CHECK(draw() != draw());

  int ends[2];
  REQUIRE(pipe(ends) == 0);
  const pid_t child = fork();
  Floats ours = draw();
  const auto bytes = static_cast<ssize_t>(ours.size() * sizeof(float));
  if (child == 0) _exit(write(ends[1], ours.data(), bytes) == bytes ? 0 : 1);
  close(ends[1]);
  Floats theirs(ours.size());
  CHECK(read(ends[0], theirs.data(), bytes) == bytes);
  close(ends[0]);
  CHECK(waitpid(child, nullptr, 0) == child);
  CHECK(theirs != ours);
}

TEST_CASE("a loop in an initializer may read another variable") {
  const Rig rig;
  rig.Variable("count", rig.CountUp("loop", rig.Number(0), "limit"));
  rig.RefVariable("limit", rig.Number(4.5));
  Must(rig.session.InitializeVariables());
  CHECK(rig.Fetch("count") == Floats{5});
}

TEST_CASE("a ring is named, and resolves once a member has a value") {
  const Rig rig;
  rig.Variable("outside", rig.Number(0));
  rig.Variable("a", rig.Op("Neg", {"b"}));
  rig.Variable("b", rig.CountUp("loop", rig.Number(0), "c"));
  rig.Variable("c", "a");
  CHECK_THAT(ErrorOf(rig.session.InitializeVariables()),
             ContainsSubstring("FAILED_PRECONDITION") && ContainsSubstring("a -> b") &&
                 ContainsSubstring("b -> c") && ContainsSubstring("c -> a") &&
                 !ContainsSubstring("outside"));
  CHECK(Must(rig.session.UninitializedVariables()).size() == 4);
  Must(rig.session.Assign({{"c", Scalar(2.0F)}}));
  Must(rig.session.InitializeVariables());
  CHECK(rig.Fetch("a") == Floats{-2});
}

TEST_CASE("the guard that TensorFlow puts on a read needs only the side that it takes") {
  const Rig rig;
  const std::string initial = rig.Op("Neg", {"b"});
  const std::string is_set = rig.Op("IsVariableInitialized", {rig.RefVariable("a", initial)});
  rig.Variable("b", rig.Op("Merge", {rig.Op("Switch", {initial, is_set}) + ":0",
                                     rig.Op("RefSwitch", {"a", is_set}) + ":1"}));
  Must(rig.session.Assign({{"a", Scalar(2.0F)}}));
  Must(rig.session.InitializeVariables());
  CHECK(rig.Fetch("b") == Floats{2});
}

TEST_CASE("a chain of 100,000 initializers needs no deep stack") {
  const Rig rig;
  const std::string one = rig.Number(1);
  for (int i = 100'000; i > 0; --i) {
    const std::string name = absl::StrCat("v", i);
    // Without Must, whose assertions would take most of the time.
    rig.graph.Add({name, "VarHandleOp", {}, {{"dtype", DType::kFloat}}}).IgnoreError();
    rig.graph.Add({name + "/sum", "AddV2", {absl::StrCat("v", i - 1), one}}).IgnoreError();
    rig.graph.Add({name + "/Assign", "AssignVariableOp", {name, name + "/sum"}}).IgnoreError();
  }
  rig.Variable("v0", one);
  Must(rig.session.InitializeVariables());
  CHECK(rig.Fetch("v100000") == Floats{100'001});
}

TEST_CASE("60 stacked diamonds are each computed once") {
  const Rig rig;
  std::string top = rig.Variable("top", rig.Number(1));
  for (int i = 0; i < 60; ++i) {
    const std::string left = rig.Variable(absl::StrCat("left", i), top);
    const std::string right = rig.RefVariable(absl::StrCat("right", i), top);
    top = rig.Variable(absl::StrCat("top", i), rig.Op("AddV2", {left, right}));
  }
  Must(rig.session.ResetVariables({top}));
  CHECK(rig.Fetch(top) == Floats{0x1p60});
}

TEST_CASE("assigning from a map is all or nothing") {
  const Rig rig(GENERATE("CPU", "VULKAN"));
  const VariableScope scope(rig.graph, {.initializer = Initializer::Ones()});
  Must(scope.Create("a", Shape{}));
  Must(scope.Create("b", Shape{2}));
  Must(rig.session.InitializeVariables());
  const auto error_with = [&](const std::string& name, const AnyTensor& value) {
    return ErrorOf(rig.session.Assign({{"a", Scalar(7.0F)}, {name, value}}));
  };
  CHECK(error_with("b", Vector({1})) ==
        "INVALID_ARGUMENT: variable 'b' is float32[2], the value is float32[1]");
  CHECK_THAT(error_with("b", Scalar(1.0)), ContainsSubstring("float64"));
  CHECK_THAT(error_with("c", Vector({1})), ContainsSubstring("NOT_FOUND"));
  CHECK_THAT(error_with("a:0", Scalar(1.0F)), ContainsSubstring("named twice"));
  CHECK(rig.Fetch("a") == Floats{1});
  CHECK(error_with("b:0", Vector({8, 9})) == "OK");
  CHECK(rig.Fetch("a") == Floats{7});
  CHECK(rig.Fetch("b") == Floats{8, 9});
}

TEST_CASE("scopes nest, and pass their defaults on") {
  const Rig rig;
  const VariableScope outer =
      VariableScope(rig.graph, {.dtype = DType::kDouble})
          .Nested("net", {.initializer = Initializer::Constant(2), .kind = VariableKind::kModel});
  const VariableScope inner =
      outer.Nested("conv1", {.dtype = DType::kFloat, .collections = {{"mine"}}});
  CHECK(Must(inner.GetOrCreate("w", Shape{2})) == "net/conv1/w");
  CHECK(Must(outer.GetOrCreate("conv1/w", std::nullopt, {.dtype = DType::kFloat})) ==
        "net/conv1/w");
  Must(outer.Create("b", Shape{}, {.trainable = false}));
  Must(inner.Create(
      "seen", std::nullopt,
      {.initializer = Initializer::FromTensor("net/conv1/w"), .kind = VariableKind::kLocal}));

  const int64_t nodes = rig.graph.node_count();
  CHECK(ErrorOf(inner.GetOrCreate("w", Shape{3})) ==
        "INVALID_ARGUMENT: variable 'net/conv1/w' is float32[2], not float32[3]");
  CHECK(absl::IsAlreadyExists(inner.Create("w", Shape{2}).status()));
  CHECK(absl::IsNotFound(inner.Get("b").status()));
  CHECK_THAT(ErrorOf(inner.Create("x", std::nullopt)), ContainsSubstring("needs a shape"));
  CHECK_THAT(ErrorOf(inner.Create(
                 "x", Shape{}, {.dtype = DType::kInt8, .initializer = Initializer::Constant(200)})),
             ContainsSubstring("int8 cannot hold"));
  CHECK(rig.graph.node_count() == nodes);

  CHECK(Must(rig.graph.variable("net/b")).dtype == DType::kDouble);
  CHECK(rig.graph.collection(kModelVariables) == Names{"net/conv1/w", "net/b"});
  CHECK(rig.graph.collection(kTrainableVariables) == Names{"net/conv1/w"});
  CHECK(rig.graph.collection(kLocalVariables) == Names{"net/conv1/seen"});
  CHECK(rig.graph.collection("mine") == Names{"net/conv1/w", "net/conv1/seen"});
  Must(rig.session.InitializeVariables());
  CHECK(rig.Fetch("net/conv1/seen") == Floats{2, 2});
}

TEST_CASE("variables are found by whole parts of their names") {
  const Graph graph;
  for (const char* name : {"conv1", "conv1/w", "conv1/bias", "conv10/w", "top/conv1/no_bias"})
    Must(VariableScope(graph).Create(name, Shape{}));
  CHECK(FindVariables(graph, {.scope = "conv1"}) == Names{"conv1", "conv1/w", "conv1/bias"});
  CHECK(FindVariables(graph, {.scope = "conv1/", .suffix = "w:0"}) == Names{"conv1/w"});
  CHECK(FindVariables(graph, {.scope = "conv."}).empty());
  CHECK(FindVariables(graph, {.suffix = "bias"}) == Names{"conv1/bias", "top/conv1/no_bias"});
  CHECK(FindVariables(graph, {.name = "bias"}) == Names{"conv1/bias"});
  CHECK(FindVariables(graph, {.include = {"conv1", "top"}, .exclude = {"conv1/w", "to"}}) ==
        Names{"conv1", "conv1/bias", "top/conv1/no_bias"});
  CHECK(FindVariables(graph, {.collection = kLocalVariables}).empty());
  CHECK(Must(FindUniqueVariable(graph, "conv1/w:0")) == "conv1/w");
  CHECK(absl::IsNotFound(FindUniqueVariable(graph, "w").status()));
}

TEST_CASE("the global step is one integer scalar") {
  const Rig rig;
  CHECK(absl::IsNotFound(GetGlobalStep(rig.graph).status()));
  CHECK(Must(GetOrCreateGlobalStep(rig.graph)) == "global_step");
  CHECK(Must(GetOrCreateGlobalStep(rig.graph)) == "global_step");
  CHECK(absl::IsAlreadyExists(CreateGlobalStep(rig.graph).status()));
  CHECK(rig.graph.collection(kTrainableVariables).empty());
  Must(rig.session.InitializeVariables());
  CHECK(ElementsOf<int64_t>(Must(rig.session.Run({"global_step"}))[0]) == std::vector<int64_t>{0});

  const Graph other;
  Must(VariableScope(other).Create("global_step", Shape{}));
  Must(VariableScope(other).Create("steps", Shape{2}, {.dtype = DType::kInt32}));
  CHECK_THAT(ErrorOf(GetOrCreateGlobalStep(other)),
             ContainsSubstring("'global_step' is float32[]"));
  CHECK_THAT(ErrorOf(CheckGlobalStep(other, "steps")), ContainsSubstring("'steps' is int32[2]"));
}

TEST_CASE("a chooser places a scope's variables") {
  Device* a = &TestDevice("CPU");
  Device* b = &TestDevice("VULKAN");
  const auto placed_by = [](const DeviceChooser& chooser) {
    const Rig rig;
    std::vector<Device*> devices;
    for (const int64_t size : {100, 10, 10, 90, 1}) {
      const auto name = Must(VariableScope(rig.graph, {.device = chooser})
                                 .Create(absl::StrCat("v", devices.size()), Shape{size}));
      devices.push_back(&Must(rig.session.GetVariable(name)).device());
    }
    return devices;
  };
  CHECK(placed_by(DeviceChooser::Fixed(*b)) == std::vector{b, b, b, b, b});
  CHECK(placed_by(Must(DeviceChooser::RoundRobin({a, b}))) == std::vector{a, b, a, b, a});
  CHECK(placed_by(Must(DeviceChooser::LeastLoaded({a, b}))) == std::vector{a, b, b, b, a});
  CHECK_FALSE(DeviceChooser::RoundRobin({}).ok());
}

}  // namespace
}  // namespace tenon
