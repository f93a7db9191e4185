#include "tenon/testing/own_ops/own_op.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "tenon/reference/fill.h"
#include "tenon/testing/cases/data.h"
#include "tenon/testing/cases/tolerance.h"

namespace tenon::conformance {
namespace {

using reference::Role;

std::string Quoted(std::string_view name) { return absl::StrCat("'", name, "'"); }

// One call of the op: its inputs on the host, and its variables on the device.
struct Call {
  Call(const OwnOp& op, Trial& trial, const Dims& shape) : op(op), trial(trial) {
    for (const reference::Input& input : op.inputs) {
      const bool is_tensor = input.role == Role::kVariable || input.role == Role::kGradient;
      arrays[input.name] = reference::RandomUniform(
          input.role == Role::kInt64Scalar ? reference::Type::kInt64 : trial.type(),
          is_tensor ? shape : Dims(), input.low, input.high, trial.NextSeed());
    }
    if (op.condition) op.condition(arrays);
    for (const reference::Input& input : op.inputs) {
      if (input.role == Role::kVariable)
        variables.emplace(input.name, trial.NewVariable(arrays[input.name], input.name));
    }
  }

  absl::StatusOr<Outputs> Run() const {
    std::vector<AnyTensor> inputs;
    inputs.reserve(op.inputs.size());
    for (const reference::Input& input : op.inputs) {
      inputs.push_back(input.role == Role::kVariable ? variables.at(input.name).handle()
                                                     : trial.OnHost(arrays.at(input.name)));
    }
    return RunOp(op.name, inputs, op.attributes, &trial.device());
  }

  void RunAndCompare() const {
    const Outputs outputs = trial.Must(Run());
    trial.Expect(Rule::kNone, outputs.size() == op.outputs.size(),
                 absl::StrCat("expected ", op.outputs.size(), " outputs, actual ", outputs.size()));
    reference::Inputs expected = arrays;
    op.reference(expected);
    const auto compare = [&](const std::string& name, const Array& actual) {
      trial.ExpectClose(Rule::kArithmetic, Quoted(name), expected[name], actual,
                        op.tolerance.value_or(ToleranceFor(trial.dtype())));
    };
    for (const auto& [name, variable] : variables) compare(name, trial.Read(variable));
    for (size_t i = 0; i < outputs.size(); ++i) compare(op.outputs[i], trial.Fetch(outputs[i]));
  }

  const OwnOp& op;
  Trial& trial;
  reference::Inputs arrays;
  std::map<std::string, AnyVariable> variables;
};

void Shapes(const OwnOp& op, const std::vector<Dims>& shapes, Trial& trial) {
  for (const Dims& shape : shapes) Call(op, trial, shape).RunAndCompare();
}

void Snapshots(const OwnOp& op, Trial& trial) {
  const Call call(op, trial, {5, 37});
  std::map<std::string, AnyTensor> snapshots;
  for (const auto& [name, variable] : call.variables) snapshots[name] = trial.Must(variable.Read());
  call.RunAndCompare();
  for (const auto& [name, snapshot] : snapshots) {
    trial.ExpectBits(Rule::kSnapshots, "the snapshot of " + Quoted(name), call.arrays.at(name),
                     trial.Fetch(snapshot));
  }
}

// Takes the value of one variable at a time away.
void Errors(const OwnOp& op, Trial& trial) {
  Call call(op, trial, {5, 37});
  for (auto& [name, variable] : call.variables) {
    const AnyVariable original = std::exchange(variable, trial.Uninitialized(name));
    trial.ExpectError(Quoted(name) + " uninitialized", call.Run().status(), kFailedPrecondition);
    variable = original;
    for (const auto& [other, value] : call.variables)
      trial.ExpectUnchanged(value, call.arrays.at(other));
  }
}

}  // namespace

void AddOwnOp(Suite& suite, const OwnOp& op) {
  using std::bind_front;
  suite.Add(op.name, op.dtypes, "shapes", bind_front(Shapes, op, kSmallShapes));
  suite.Add(op.name, op.dtypes, "large", bind_front(Shapes, op, std::vector<Dims>{{3001, 101}}));
  if (std::ranges::count(op.inputs, Role::kVariable, &reference::Input::role) == 0) return;
  suite.Add(op.name, op.dtypes, "snapshots", bind_front(Snapshots, op));
  suite.Add(op.name, op.dtypes, "errors", bind_front(Errors, op), kTenonOnly);
}

}  // namespace tenon::conformance
