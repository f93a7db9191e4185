#include <catch2/generators/catch_generators.hpp>
#include <random>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tenon/session/tests/support.h"

namespace tenon {
namespace {

// A text graph whose node "c" is this tensor.
std::string ConstantText(std::string_view tensor) {
  return absl::StrCat("node {\n name: 'c' op: 'Const'\n attr { key: 'value' value { tensor { ",
                      tensor, " } } }\n}\n");
}

absl::StatusOr<Outputs> FetchConstant(std::string_view text) {
  TN_ASSIGN_OR_RETURN(const Graph graph, Graph::Parse(text));
  return Must(Session::Create(graph, TestDevice("CPU"))).Run({"c"});
}

TEST_CASE("text is read as people save it") {
  const std::string text =
      ConstantText("dtype: DT_FLOAT tensor_shape { dim { size: 4 } } float_val: [1, 2]");
  for (const std::string& variant :
       {text, "\xEF\xBB\xBF" + text, absl::StrReplaceAll(text, {{"\n", "\r\n"}}),
        "\n\n# Caf\xC3\xA9\n" + text + "\n\t\n",
        absl::StrReplaceAll("# A comment\n" + text, {{"\n", "\r"}}),
        "graph_def {" + text + "} meta_info_def { any_info {} }"})
    CHECK(ElementsOf(Must(FetchConstant(variant))[0]) == Floats{1, 2, 2, 2});
}

TEST_CASE("an axis may have a name that is not UTF-8") {
  const auto field = [](int number, const std::string& bytes) {
    return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(bytes.size())} + bytes;
  };
  const std::string shape = field(7, field(2, "\x08\x03" + field(2, "\xE9")));
  const std::string node =
      field(1, "v") + field(2, "VarHandleOp") + field(5, field(1, "shape") + field(2, shape));
  CHECK(Must(Must(Graph::Parse(field(1, node))).variable("v")).shape == Shape{3});
}

TEST_CASE("a bad file gets an error that names the cause") {
  std::string deep;
  for (int i = 0; i < 100'000; ++i) deep += "unknown {";
  const auto [text, cause] = GENERATE_COPY(table<std::string, std::string>({
      {"", "has no nodes"},
      {std::string("\x08\x96\x01\xFF\x00", 5), "it is not a GraphDef"},
      {std::string("\xFF\xFEn\0o\0", 6), "UTF-16"},
      {"node { name: 'c'\n inputs: 'x' }", "line 2"},
      {"node { name: 'c' op: 'NoOp'", "line 1"},
      {"node { name: 'c' op: 'NoOp' }\nnodes { name: 'd' }", "no field named \"nodes\""},
      {deep, "too deep"},
      {"node { name: 'c' op: 'NoOp' } node { name: 'c' op: 'NoOp' }", "a node 'c' already"},
      {"node { name: 'c' op: 'Const' }", "no dtype"},
      {ConstantText("dtype: DT_STRING"), "not string"},
      {ConstantText("dtype: DT_FLOAT4_E2M1FN"), "holds numbers and bools"},
      {ConstantText("dtype: DT_FLOAT tensor_content: 'abc'"), "takes 4 bytes, not 3"},
      {ConstantText("dtype: DT_FLOAT float_val: [1, 2]"), "takes 4 bytes, not 8"},
      {ConstantText("dtype: DT_FLOAT tensor_shape { dim { size: -1 } }"), "negative extent"},
      {ConstantText("dtype: DT_FLOAT tensor_shape { dim { size: 1000000000000000 } }"),
       "more than half of this machine's memory"},
  }));
  CHECK_THAT(ErrorOf(FetchConstant(text)), ContainsSubstring(cause));
}

TEST_CASE("a path that is no model gets an error that names it") {
  CHECK_THAT(ErrorOf(Graph::Load("no such file")), ContainsSubstring("NOT_FOUND: no such file"));
  CHECK_THAT(ErrorOf(Graph::Load(".")), ContainsSubstring("has no saved_model.pb"));
}

TEST_CASE("a malformed graph gets an error that names the node") {
  const Rig rig;
  rig.Add({.name = "one", .op = "Const", .value = Scalar(1.0F)});
  rig.Add({"inside", "Enter", {"one"}, {{"frame_name", "f"}}});
  Must(rig.graph.AddFunction({"self", {"x"}, {{"again", "self", {"x"}}}, {"again"}}));
  const auto [nodes, cause] = GENERATE(table<std::vector<Node>, std::string>({
      {{{"n", "Neg", {"m"}}, {"m", "Neg", {"one", "^n"}}}, "it needs itself: n -> m -> n"},
      {{{"n", "Neg", {"nobody"}}}, "'n' (Neg): there is no node for 'nobody'"},
      {{{"n", "Neg", {"one:7"}}}, "'one' (Const): it has no output 7"},
      {{{"n", "Neg", {"one:-1"}}}, "no node for 'one:-1'"},
      {{{"n", "Mul", {"one"}}}, "it takes 2 inputs, not 1"},
      {{{"n", "Cast", {"one"}}}, "it needs the attribute 'DstT'"},
      {{{"n", "Pack", {"one"}, {{"axis", "first"}}}}, "'axis' is of the wrong type"},
      {{{"n", "ReadVariableOp", {"one"}}}, "'n' (ReadVariableOp)"},
      {{{"n", "Switch", {"one", "one"}}}, "not one bool"},
      {{{"n", "Exit", {"one"}}}, "it is outside any loop"},
      {{{"n", "Neg", {"inside"}}}, "a node inside a loop cannot be a fetch"},
      {{{"n", "Mul", {"inside", "one"}}}, "its inputs are in different loops"},
      {{{"n", "Enter", {"m"}, {{"frame_name", "f"}}}, {"m", "Exit", {"inside"}}},
       "it needs itself"},
      {{{"n", "Neg", {"m"}}, {"m", "NextIteration", {"inside"}}}, "only a Merge may take it"},
      {{{"n", "While", {"one"}}}, "the graph has no function ''"},
      {{{"n", "self", {"one", "one"}}}, "has 1 arguments and 1 results, not 2 and 1"},
      {{{"n", "self", {"one"}}}, "more than 400 deep"},
  }));
  for (const Node& node : nodes) rig.Add(node);
  CHECK_THAT(rig.Error("n"), ContainsSubstring(cause));
}

// Wires ops together at random. A crash or a hang is the failure; the count shows that it gets far.
TEST_CASE("random graphs give values or errors") {
  const Names ops = {"Switch",
                     "Merge",
                     "Enter",
                     "Exit",
                     "NextIteration",
                     "Identity",
                     "NoOp",
                     "If",
                     "While",
                     "Case",
                     "f",
                     "Assign",
                     "AssignAddVariableOp",
                     "ScatterAdd",
                     "ResourceGather",
                     "ReadVariableOp",
                     "Reshape",
                     "Fill",
                     "Tile",
                     "Slice",
                     "StridedSlice",
                     "Transpose",
                     "ConcatV2",
                     "Pack",
                     "Unpack",
                     "GatherV2",
                     "Select",
                     "BroadcastTo",
                     "Squeeze",
                     "ExpandDims",
                     "Sum",
                     "Mean",
                     "Min",
                     "Range",
                     "FloorDiv",
                     "Pow",
                     "Less",
                     "Shape",
                     "RandomUniformInt",
                     "StatelessTruncatedNormal"};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test repeats.
  const auto below = [&](size_t count) { return static_cast<int64_t>(random() % count); };
  const std::vector<int64_t> numbers = {0, 1, 1, 2, 3, -1, -2, INT64_MAX, INT64_MIN};
  Device& device = TestDevice("CPU");
  int values = 0;
  for (int round = 0; round < 300; ++round) {
    const Graph graph;
    Must(graph.AddFunction({"f", {"x"}, {{"y", ops[below(ops.size())], {"x"}}}, {"y"}}));
    Must(VariableScope(graph).Create("0", Shape{2}, {.dtype = DType::kInt64}));
    Must(graph.AddConstant(Scalar(true), "1"));
    for (int i = 2; i < 10; ++i) {
      Shape shape(below(3));
      for (int64_t& extent : shape) extent = below(3);
      std::vector<int64_t> elements(*CountElements(DType::kInt64, shape));
      for (int64_t& element : elements) element = numbers[below(numbers.size())];
      Must(graph.AddConstant(*Tensor<int64_t>::Create(kHost, shape, elements), absl::StrCat(i)));
    }
    const Session session = Must(Session::Create(graph, device));
    Must(session.InitializeVariables());
    Names usable = {"0", "1", "2", "3", "4", "5", "6", "7", "8", "9"};
    for (int i = 10; i < 100; ++i) {
      Node node = {absl::StrCat(i), ops[below(ops.size())]};
      for (int64_t n = 1 + below(4); n > 0; --n) {
        node.inputs.push_back(below(8) > 0
                                  ? usable[below(usable.size())]
                                  : absl::StrCat(below(2) == 0 ? "^" : "", i + 1 - below(8)));
      }
      if (node.op.find("Assign") == std::string::npos && node.op.find("Re") != 0) {
        for (const char* name :
             {"axis", "num", "begin_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"})
          node.attributes[name] = numbers[below(numbers.size())];
        for (const char* name : {"cond", "body", "then_branch", "else_branch"})
          node.attributes[name] = "f";
      }
      graph.Add(node).IgnoreError();
      const auto result = session.Run({node.name}, {}, {}, [] { return absl::CancelledError(); });
      if (!result.ok()) continue;
      usable.push_back(node.name);
      ++values;
    }
  }
  CHECK(values > 1000);
}

}  // namespace
}  // namespace tenon
