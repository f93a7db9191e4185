#include "tenon/benchmarks/sessions.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "tenon/benchmarks/workloads.h"
#include "tenon/session/session.h"
#include "tenon/session/variable_scope.h"

namespace tenon::benchmarks {
namespace {

using Names = std::vector<std::string>;

struct Model {
  int64_t variables;
  int64_t size;
};

absl::StatusOr<Names> AddVariables(const Graph& graph, Model model) {
  Names names;
  for (int64_t i = 0; i < model.variables; ++i) {
    TN_ASSIGN_OR_RETURN(names.emplace_back(),
                        VariableScope(graph).Create(absl::StrCat("v", i), Shape{model.size}));
  }
  return names;
}

// Adds one tensor, which is fed from host memory, to every variable.
absl::StatusOr<Loop> Step(Device& device, Model model) {
  const Graph graph;
  TN_ASSIGN_OR_RETURN(const Names variables, AddVariables(graph, model));
  TN_RETURN_IF_ERROR(graph.Add({"delta", "Placeholder"}).status());
  Node step = {"step", "NoOp"};
  for (const std::string& variable : variables) {
    TN_ASSIGN_OR_RETURN(const auto add,
                        graph.Add({"", "AssignAddVariableOp", {variable, "delta"}}));
    step.inputs.push_back("^" + add);
  }
  TN_RETURN_IF_ERROR(graph.Add(step).status());
  TN_ASSIGN_OR_RETURN(const Session session, Session::Create(graph, device));
  TN_RETURN_IF_ERROR(session.InitializeVariables());
  TN_ASSIGN_OR_RETURN(const AnyTensor delta,
                      AnyTensor::Full(kHost, DType::kFloat, {model.size}, 0.125));
  return Repeat([session, feeds = NamedTensors{{"delta", delta}}, targets = Names{"step"}] {
    return session.Run({}, feeds, targets).status();
  });
}

// Runs Glorot's initializer for every variable.
absl::StatusOr<Loop> Initialize(Device& device, Model model) {
  const Graph graph;
  TN_ASSIGN_OR_RETURN(const Names variables, AddVariables(graph, model));
  TN_ASSIGN_OR_RETURN(const Session session, Session::Create(graph, device));
  return Repeat([=] { return session.ResetVariables(variables); });
}

enum class Layout { kChain, kWide };

// Each variable has four nodes. In a chain, its initializer and its update each wait for those of
// the variable before it.
std::string GraphText(Layout layout, int64_t nodes) {
  constexpr char kVariable[] = R"(
      node { name: 'v$0' op: 'VarHandleOp' attr { key: 'dtype' value { type: DT_FLOAT } } }
      node { name: 'v$0/value' op: 'AddV2' input: ['$1', 'one'] }
      node { name: 'v$0/Assign' op: 'AssignVariableOp' input: ['v$0', 'v$0/value'] }
      node { name: 'v$0/add' op: 'AssignAddVariableOp' input: ['v$0', 'one', '^$2'] })";
  std::string text = R"(
      node { name: 'one' op: 'Const'
             attr { key: 'value' value { tensor { dtype: DT_FLOAT float_val: 1 } } } })";
  std::string step = "node { name: 'step' op: 'NoOp'";
  for (int64_t i = 0; i < nodes / 4; ++i) {
    const bool follows = layout == Layout::kChain && i > 0;
    const std::string before = follows ? absl::StrCat("v", i - 1) : "one";
    absl::SubstituteAndAppend(&text, kVariable, i, before, follows ? before + "/add" : before);
    absl::StrAppend(&step, " input: '^v", i, "/add'");
  }
  return absl::StrCat(text, step, "}");
}

absl::StatusOr<Loop> ParseGraph(Device& /*device*/, const std::string& text) {
  return Repeat([text] { return Graph::Parse(text).status(); });
}

// Makes a session, and plans and runs its initializers and its first step.
absl::StatusOr<Session> StartSession(Device& device, const Graph& graph) {
  TN_ASSIGN_OR_RETURN(Session session, Session::Create(graph, device));
  TN_RETURN_IF_ERROR(session.InitializeVariables());
  TN_RETURN_IF_ERROR(session.Run({"step"}).status());
  return session;
}

absl::StatusOr<Loop> StartGraph(Device& device, const std::string& text) {
  TN_ASSIGN_OR_RETURN(const Graph graph, Graph::Parse(text));
  return Repeat([graph, &device] { return StartSession(device, graph).status(); });
}

absl::StatusOr<Loop> RunGraph(Device& device, const std::string& text) {
  TN_ASSIGN_OR_RETURN(const Graph graph, Graph::Parse(text));
  TN_ASSIGN_OR_RETURN(const Session session, StartSession(device, graph));
  return Repeat([session] { return session.Run({"step"}).status(); });
}

}  // namespace

void AddSessionWorkloads(Device& device, std::vector<Entry>& entries) {
  for (const auto& [workload, prepare] :
       {std::pair{"session-step", &Step}, {"session-init", &Initialize}}) {
    for (const Model model : {Model{1, 16}, {1000, 256}, {1, 1 << 20}}) {
      const std::string count = model.variables > 1 ? absl::StrCat(model.variables, "x") : "";
      entries.push_back({workload, count + SizeName(model.size), device.name(), &device,
                         [=, &device] { return prepare(device, model); }});
    }
  }
}

void AddGraphWorkloads(Device& device, std::vector<Entry>& entries) {
  for (const auto& [stage, prepare] :
       {std::pair{"parse", &ParseGraph}, {"start", &StartGraph}, {"run", &RunGraph}}) {
    for (const auto& [name, layout] :
         {std::pair{"chain", Layout::kChain}, {"wide", Layout::kWide}}) {
      for (const int64_t nodes : {1'000, 10'000, 100'000}) {
        entries.push_back({absl::StrCat("graph-", stage, "-", name), absl::StrCat(nodes),
                           device.name(), &device,
                           [=, &device] { return prepare(device, GraphText(layout, nodes)); }});
      }
    }
  }
}

}  // namespace tenon::benchmarks
