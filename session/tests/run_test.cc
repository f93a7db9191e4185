#include <catch2/generators/catch_generators.hpp>
#include <thread>

#include "tenon/session/tests/support.h"

namespace tenon {
namespace {

TEST_CASE("fetching a variable gives its value, and a separate call its handle") {
  const Rig rig(GENERATE("CPU", "VULKAN"));
  rig.Variable("w", rig.Constant(Vector({1, 2})));
  rig.RefVariable("r", rig.Number(3));
  CHECK_THAT(rig.Error("w"), ContainsSubstring("variable 'w' is uninitialized"));
  Must(rig.session.InitializeVariables());

  const int64_t nodes = rig.graph.node_count();
  const Outputs values = Must(rig.session.Run({"w", "w:0", "r", "r:0"}));
  Must(Must(rig.session.GetVariable("w:0")).AssignAdd(Vector({10, 10})));
  CHECK(ElementsOf(values[0]) == Floats{1, 2});
  CHECK(ElementsOf(values[1]) == Floats{1, 2});
  CHECK(ElementsOf(values[2]) == Floats{3});
  CHECK(ElementsOf(values[3]) == Floats{3});
  CHECK(rig.Fetch("w") == Floats{11, 12});
  CHECK(rig.graph.node_count() == nodes);
}

TEST_CASE("sessions of one graph have their own variables") {
  const Rig rig;
  rig.Variable("w", rig.Number(1));
  Must(rig.session.InitializeVariables());
  const Session other = Must(Session::Create(rig.graph, TestDevice("CPU")));
  CHECK(Must(other.UninitializedVariables()) == Names{"w"});
}

TEST_CASE("feeds are checked, and cut off what lies behind them") {
  const Rig rig;
  rig.Add(
      {"x", "Placeholder", {}, {{"dtype", DType::kFloat}, {"shape", std::vector<int64_t>{-1}}}});
  rig.Add({"hard", "MatMul", {"x", "x"}});
  rig.Add({"y", "Neg", {"hard"}});
  CHECK(rig.Fetch("y", {{"hard:0", Vector({2})}}) == Floats{-2});
  CHECK(rig.Error("x") == "INVALID_ARGUMENT: node 'x' (Placeholder): it needs a feed");
  CHECK(rig.Error("x", {{"x", Scalar(1.0F)}}) ==
        "INVALID_ARGUMENT: node 'x' (Placeholder) is float32[-1], the value is float32[]");
  CHECK_THAT(rig.Error("x", {{"x", Vector({1})}, {"x:0", Vector({1})}}),
             ContainsSubstring("fed twice"));
  CHECK_THAT(rig.Error("x", {{"z", Vector({1})}}), ContainsSubstring("NOT_FOUND"));
  CHECK_THAT(rig.Error("z"), ContainsSubstring("NOT_FOUND"));
  CHECK_THAT(rig.Error("y:1", {{"hard", Vector({1})}}), ContainsSubstring("no output 1"));
}

TEST_CASE("a feed stands in for a variable without changing it") {
  const Rig rig;
  const std::string twice =
      rig.Op("AddV2", {rig.Variable("w", rig.Number(1)), rig.Op("ReadVariableOp", {"w"})});
  Must(rig.session.InitializeVariables());
  CHECK(rig.Fetch(twice, {{"w", Scalar(4.0F)}}) == Floats{8});
  CHECK(rig.Fetch(twice) == Floats{2});
}

TEST_CASE("an op that Tenon lacks is named before anything runs") {
  const Rig rig;
  const std::string add =
      rig.Op("AssignAddVariableOp", {rig.Variable("w", rig.Number(1)), rig.Number(1)});
  rig.Add({"hard", "MatMul", {"w", "w", "^" + add}});
  Must(rig.session.InitializeVariables());
  CHECK(rig.Error("hard") == "UNIMPLEMENTED: node 'hard' (MatMul): Tenon lacks this op");
  CHECK(rig.Fetch("w") == Floats{1});
}

TEST_CASE("control edges order reads and updates, which stay in place") {
  const Rig rig(GENERATE("CPU", "VULKAN"));
  rig.Variable("w", rig.Constant(Vector({1, 2})));
  const std::string before = rig.Op("Neg", {rig.Op("ReadVariableOp", {"w"})});
  const std::string add =
      rig.Op("AssignAddVariableOp", {"w", rig.Constant(Vector({1, 1})), "^" + before});
  const std::string after = rig.Op("Neg", {rig.Op("ReadVariableOp", {"w", "^" + add})});
  Must(rig.session.InitializeVariables());
  const AnyVariable w = Must(rig.session.GetVariable("w"));
  const Device& device = w.device();
  const DeviceStats start = device.stats();

  const Outputs values = Must(rig.session.Run({after, add, before}));
  CHECK(ElementsOf(values[0]) == Floats{-2, -3});
  CHECK_FALSE(values[1].has_value());
  CHECK(ElementsOf(values[2]) == Floats{-1, -2});
  CHECK(device.stats().copies + device.stats().fused_updates == start.copies + start.fused_updates);
}

TEST_CASE("ref variables work with a plugin that has only the resource kernels") {
  const Rig rig(GENERATE("CPU", "VULKAN"));
  rig.RefVariable("r", rig.Number(5));
  const std::string is_set =
      rig.Op("Cast", {rig.Op("IsVariableInitialized", {"r"})}, {{"DstT", DType::kFloat}});
  CHECK(rig.Fetch(is_set) == Floats{0});
  Must(rig.session.InitializeVariables());
  CHECK(rig.Fetch(is_set) == Floats{1});
  CHECK(rig.Fetch(rig.Op("AssignSub",
                         {rig.Op("AssignAdd", {"r", rig.Number(3)}), rig.Number(1)})) == Floats{7});
  CHECK_THAT(rig.Error(rig.Op("Assign", {"r", rig.Constant(Vector({1, 2}))})),
             ContainsSubstring("variable 'r' is float32[], the value is float32[2]"));
}

TEST_CASE("a slice of either kind of variable can be assigned") {
  const Rig rig(GENERATE("CPU", "VULKAN"));
  rig.Variable("w", rig.Constant(Vector({1, 2, 3})));
  rig.RefVariable("r", rig.Constant(Vector({1, 2, 3})));
  const auto assign_slice = [&](const char* op, const char* variable) {
    const auto add_index = [&](int32_t index) {
      return rig.Constant(Must(Tensor<int32_t>::Create(kHost, {1}, {index})));
    };
    return rig.Op(
        op, {variable, add_index(2), add_index(2), add_index(-2), rig.Constant(Vector({8, 9}))},
        {{"end_mask", 1}});
  };
  Must(rig.session.InitializeVariables());
  Must(rig.session.Run({assign_slice("ResourceStridedSliceAssign", "w")}));
  CHECK(rig.Fetch("w") == Floats{9, 2, 8});
  CHECK(rig.Fetch(assign_slice("StridedSliceAssign", "r")) == Floats{9, 2, 8});
}

TEST_CASE("a plugin's own kernels for references are served") {
  const Rig rig("REFERENCES");
  rig.RefVariable("r", rig.Constant(Vector({1, 2})));
  const std::string ones = rig.Constant(Vector({1, 1}));
  const std::string add = rig.Op("AssignAdd", {"r", ones});
  CHECK_THAT(rig.Error(add), ContainsSubstring("variable 'r' is uninitialized"));
  CHECK(rig.Fetch("r/Assign") == Floats{1, 2});

  const AnyTensor snapshot = Must(rig.session.Run({"r"}))[0];
  CHECK(rig.Fetch(rig.Op("AssignAdd", {add, ones})) == Floats{3, 4});
  CHECK(ElementsOf(snapshot) == Floats{1, 2});
  CHECK_THAT(rig.Error(rig.Op("Assign", {"r", rig.Constant(Vector({13, 0}))})),
             ContainsSubstring("unlucky"));
  CHECK_THAT(rig.Error(rig.Op("Assign", {"r", rig.Number(0)})),
             ContainsSubstring("variable 'r' is float32[2], the value is float32[]"));
  CHECK(rig.Fetch("r") == Floats{3, 4});

  const std::string sum =
      rig.Op("AssignAdd", {rig.Op("AssignAdd", {rig.Op("TemporaryPair", {}), "r"}), ones});
  const std::string result = rig.Op("DestroyTemporaryPair", {sum});
  CHECK(rig.Fetch(result) == Floats{4, 5});
  CHECK(rig.Fetch(result) == Floats{4, 5});

  Device& device = TestDevice("REFERENCES");
  const AnyVariable wide = Must(AnyVariable::Uninitialized(device, DType::kDouble, "wide"));
  CHECK_THAT(ErrorOf(RunOp("DestroyTemporaryPair", {wide.handle()})),
             ContainsSubstring("variable 'wide' is float64, the op is for float32"));
}

TEST_CASE("a kernel has its node's name, and the kernels of one run share a step ID") {
  const Rig rig("REFERENCES");
  rig.Add({"a", "DescribeRun"});
  rig.Add({"abc", "DescribeRun"});
  const Outputs outputs = Must(rig.session.Run({"a", "abc"}));
  const float step_id = ElementsOf(outputs[0]).at(1);
  CHECK(ElementsOf(outputs[0]) == Floats{1, step_id});
  CHECK(ElementsOf(outputs[1]) == Floats{3, step_id});
  CHECK(rig.Fetch("a").at(1) > step_id);
}

TEST_CASE("recorded devices are mapped, and others go to the session's") {
  Device* cpu = &TestDevice("CPU");
  Device* vulkan = &TestDevice("VULKAN");
  const Rig rig;
  const auto [recorded, expected] = GENERATE_COPY(table<std::string, Device*>({
      {"", cpu},
      {"/gpu:1", vulkan},
      {"/job:worker/device:GPU:1", vulkan},
      {"/device:GPU:10", cpu},
      {"/job:ps/task:0", vulkan},
      {"/job:ps/task:1/device:CPU:0", cpu},
      {"/device:VULKAN:0", cpu},
  }));
  rig.Add({"w", "VarHandleOp", {}, {{"dtype", DType::kFloat}}, recorded});
  rig.Add({.op = "NoOp", .device = "/job:ps/task:1/gpu:1"});
  const Session session = Must(Session::Create(
      rig.graph, *cpu,
      {.device_map = {{"GPU:1", vulkan}, {"/job:ps", vulkan}, {"/job:ps/task:1", cpu}}}));
  CHECK(&Must(session.GetVariable("w")).device() == expected);
}

TEST_CASE("a mapping that matches no node is refused") {
  Device& cpu = TestDevice("CPU");
  const Graph graph;
  Must(graph.Add({.op = "NoOp", .device = "/job:ps/device:GPU:1"}));
  Must(graph.AddFunction({"f", {}, {{.name = "n", .op = "NoOp", .device = "/tpu:0"}}, {}}));
  const auto error = [&](const std::string& key) {
    return ErrorOf(Session::Create(graph, cpu, {.device_map = {{key, &cpu}}}));
  };
  CHECK(error("TPU") == "OK");
  for (const std::string key : {"GPU:2", "/jbo:ps", "/job:sp", "gpu1", "job:ps:GPU:2", ""}) {
    CHECK(error(key) == "INVALID_ARGUMENT: device_map has the key '" + key +
                            "', which matches no node's device; the graph records "
                            "'/job:ps/device:GPU:1', '/tpu:0'");
  }
}

TEST_CASE("values move between devices") {
  const Rig rig;
  const auto chooser = Must(DeviceChooser::RoundRobin({&TestDevice("CPU"), &TestDevice("VULKAN")}));
  rig.Variable("a", rig.Number(2));
  rig.Variable("b", "a");
  const Session session = Must(Session::Create(rig.graph, TestDevice("CPU"), {.chooser = chooser}));
  Must(session.InitializeVariables());
  const AnyTensor b = Must(session.Run({"b"}, {}, {rig.Op("AssignAddVariableOp", {"b", "a"})}))[0];
  CHECK(b.device() == &TestDevice("VULKAN"));
  CHECK(ElementsOf(b) == Floats{4});
}

TEST_CASE("a feed goes to a device once, however many ops use it") {
  const Rig rig(GENERATE("CPU", "VULKAN"));
  rig.Add({"delta", "Placeholder"});
  Names adds;
  for (const char* name : {"a", "b", "c"}) {
    rig.Variable(name, rig.Constant(Vector({1, 2})));
    adds.push_back(rig.Op("AssignAddVariableOp", {name, "delta"}));
  }
  Must(rig.session.InitializeVariables());
  const AnyVariable a = Must(rig.session.GetVariable("a"));
  const DeviceStats start = a.device().stats();
  for (const float delta : {10.0F, 100.0F})
    Must(rig.session.Run({}, {{"delta", Vector({delta, delta})}}, adds));
  CHECK(a.device().stats().allocations == start.allocations + 2);
  CHECK(a.device().stats().in_use == start.in_use);
  for (const char* name : {"a", "b", "c"}) CHECK(rig.Fetch(name) == Floats{111, 112});
}

TEST_CASE("each iteration of a loop sends its own value to the device") {
  const Rig rig;
  const std::string last = rig.CountUp("loop", rig.Number(0), rig.Number(4));
  const std::string count = "loop/count";
  rig.Variable("sum", rig.Number(0));
  const std::string sum = rig.Op("Enter", {"sum"}, {{"frame_name", "loop"}, {"is_constant", true}});
  const std::string first = rig.Op("AssignAddVariableOp", {sum, count});
  const std::string second = rig.Op("AssignAddVariableOp", {sum, count});
  const std::string done = rig.Op("Exit", {rig.Op("Identity", {count, "^" + first, "^" + second})});
  Must(rig.session.InitializeVariables());
  CHECK(ElementsOf(Must(rig.session.Run({"sum"}, {}, {last, done}))[0]) == Floats{20});
}

TEST_CASE("arithmetic changes no value that is still in use") {
  const Rig rig;
  rig.Add({"x", "Placeholder"});
  const std::string negated = rig.Op("Neg", {"x"});
  const std::string sum = rig.Op("AddV2", {rig.Op("Square", {negated}), negated});
  const std::string twice = rig.Op("AddN", {sum, rig.Constant(Vector({1, 1})), sum});
  const AnyTensor x = Vector({2, 3});
  for (int run = 0; run < 2; ++run) CHECK(rig.Fetch(twice, {{"x", x}}) == Floats{5, 13});
  CHECK(ElementsOf(x) == Floats{2, 3});
}

TEST_CASE("a tensor that several threads compute is whole, and so are their errors") {
  const Rig rig;
  constexpr int64_t kCount = 1'500'007;
  const auto integer = [&](int64_t value) { return rig.Constant(Scalar(value)); };
  const std::string range = rig.Op("Range", {integer(0), integer(kCount), integer(1)});
  const std::string sum = rig.Op("Sum", {rig.Op("Mul", {range, integer(2)}), integer(0)});
  CHECK(ElementsOf<int64_t>(Must(rig.session.Run({sum}))[0])[0] == kCount * (kCount - 1));
  CHECK_THAT(rig.Error(rig.Op("Div", {range, rig.Op("Sub", {range, integer(kCount - 1)})})),
             ContainsSubstring("divided by zero"));
}

TEST_CASE("threads may run a session while its graph grows") {
  const Rig rig;
  const std::string add =
      rig.Op("AssignAddVariableOp", {rig.Variable("w", rig.Number(0)), rig.Number(1)});
  Must(rig.session.InitializeVariables());
  {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (int i = 0; i < 4; ++i) {
      threads.emplace_back([&] {
        for (int step = 0; step < 500; ++step) rig.session.Run({"w"}, {}, {add}).IgnoreError();
      });
    }
    for (int i = 0; i < 200; ++i) rig.Fetch(rig.Op("Neg", {"w"}));
  }
  CHECK(rig.Fetch("w") == Floats{2000});
}

TEST_CASE("only the branch that a Switch takes runs") {
  const Rig rig;
  rig.Add({"choice", "Placeholder"});
  rig.Add({"fork", "Switch", {rig.Number(3), "choice"}});
  rig.Add({"hard", "MatMul", {"fork:0", "fork:0"}});
  rig.Add({"join", "Merge", {"hard", rig.Op("Neg", {"fork:1"})}});
  const NamedTensors yes = {{"choice", Scalar(true)}};
  CHECK(rig.Fetch("join", yes) == Floats{-3});
  CHECK(ElementsOf<int32_t>(Must(rig.session.Run({"join:1"}, yes))[0]) == std::vector{1});
  CHECK(rig.Error("hard", yes) == "INVALID_ARGUMENT: 'hard' is on a branch that was not taken");
  CHECK_THAT(rig.Error("join", {{"choice", Scalar(false)}}), ContainsSubstring("'hard' (MatMul)"));
}

TEST_CASE("frames loop, one after another") {
  const Rig rig;
  CHECK(rig.Fetch(rig.CountUp("a", rig.Number(7), rig.Number(3))) == Floats{7});
  CHECK(rig.Fetch(rig.CountUp("b", rig.Number(0.5),
                              rig.CountUp("c", rig.Number(0), rig.Number(4)))) == Floats{4.5});
}

void AddFactorial(const Graph& graph) {
  const Node one = {.name = "one", .op = "Const", .value = Scalar(1.0F)};
  const Attributes branches = {{"then_branch", "recur"}, {"else_branch", "one"}};
  Must(graph.AddFunction({"one", {"n"}, {one}, {"one"}}));
  Must(graph.AddFunction({"recur",
                          {"n"},
                          {one,
                           {"less", "Sub", {"n", "one"}},
                           {"rest", "factorial", {"less"}},
                           {"all", "Mul", {"n", "rest"}}},
                          {"all"}}));
  Must(graph.AddFunction({"factorial", {"n"}, {{"if", "If", {"n", "n"}, branches}}, {"if"}}));
}

TEST_CASE("functions may recur, to a limit") {
  const Rig rig;
  AddFactorial(rig.graph);
  CHECK(rig.Fetch(rig.Op("factorial", {rig.Number(5)})) == Floats{120});
  CHECK_THAT(rig.Error(rig.Op("factorial", {rig.Number(-1)})),
             ContainsSubstring("RESOURCE_EXHAUSTED") && ContainsSubstring("more than 400 deep"));
}

TEST_CASE("a function runs only what its caller needs") {
  const Rig rig;
  Must(rig.graph.AddFunction({"f",
                              {"a", "b"},
                              {{"easy", "Neg", {"a"}}, {"hard", "MatMul", {"b", "b"}}},
                              {"easy", "hard"}}));
  rig.Add({"call", "PartitionedCall", {rig.Number(2), rig.Op("Placeholder", {})}, {{"f", "f"}}});
  CHECK(rig.Fetch("call:0") == Floats{-2});
  CHECK_THAT(rig.Error("call:1"),
             ContainsSubstring("UNIMPLEMENTED: node 'hard' (MatMul) of function 'f'"));
}

TEST_CASE("the caller can interrupt an endless run") {
  const Rig rig;
  Must(rig.graph.AddFunction({"same", {"x"}, {}, {"x"}}));
  // Each calls the one before it twice.
  Must(rig.graph.AddFunction({"f0", {"x"}, {}, {"x"}}));
  for (int i = 1; i <= 60; ++i) {
    const std::string callee = "f" + std::to_string(i - 1);
    Must(rig.graph.AddFunction(
        {"f" + std::to_string(i), {"x"}, {{"a", callee, {"x"}}, {"b", callee, {"a"}}}, {"b"}}));
  }
  const Names endless = {
      rig.CountUp("loop", rig.Number(0), rig.Number(1e30)),
      rig.Op("While", {rig.Number(1)}, {{"cond", "same"}, {"body", "same"}}),
      rig.Op("f60", {rig.Number(1)}),
  };
  for (const std::string& fetch : endless) {
    int polls = 0;
    const auto interrupt = [&] {
      return ++polls < 2 ? absl::OkStatus() : absl::CancelledError("stop");
    };
    CHECK(ErrorOf(rig.session.Run({fetch}, {}, {}, interrupt)) == "CANCELLED: stop");
  }
}

}  // namespace
}  // namespace tenon
