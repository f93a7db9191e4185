// Arguments on both sides of the limits that docs/ops.md states for individual ops.
#include <cmath>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tenon/reference/optimizers.h"
#include "tenon/reference/sparse.h"
#include "tenon/testing/cases/cases.h"
#include "tenon/testing/cases/data.h"
#include "tenon/testing/cases/tolerance.h"

namespace tenon::conformance {
namespace {

using reference::Role;

// Runs an optimizer op on variables of shape [3, 2] and random inputs, except for `fixed_inputs`.
// Checks the result of a step that succeeds, and that one that fails changes nothing.
absl::Status RunOptimizer(Trial& trial, const std::string& op, reference::Inputs fixed_inputs,
                          const reference::Flags& flags = {}) {
  const reference::Optimizer& optimizer = reference::FindOptimizer(op);
  const bool is_sparse = op == optimizer.sparse_op;
  reference::Inputs before = std::move(fixed_inputs);
  before.merge(is_sparse
                   ? RandomSparseInputs(optimizer, trial.type(), {3, 2},
                                        Array::OfIntegers(reference::Type::kInt64, {1}, Dims{1}),
                                        trial.NextSeed())
                   : RandomDenseInputs(optimizer, trial.type(), {3, 2}, trial.NextSeed()));
  std::map<std::string, AnyVariable> variables;
  std::vector<AnyTensor> tensors;
  for (const reference::Input& input :
       is_sparse ? optimizer.sparse_inputs : optimizer.dense_inputs) {
    const Array& array = before.at(input.name);
    if (input.role == Role::kVariable)
      variables.emplace(input.name, trial.NewVariable(array, input.name));
    tensors.push_back(input.role == Role::kVariable ? variables.at(input.name).handle()
                                                    : trial.OnHost(array));
  }
  absl::Status status = RunOp(op, tensors, Attributes(flags.begin(), flags.end())).status();
  if (!status.ok()) {
    for (const auto& [name, variable] : variables) trial.ExpectUnchanged(variable, before.at(name));
    return status;
  }
  reference::Inputs after;
  for (const auto& [name, variable] : variables) after[name] = trial.Read(variable);
  if (const auto mismatch = CheckStep(optimizer, flags, before, after, GetArithmetic(trial)))
    throw Failure{Rule::kArithmetic,
                  absl::StrCat("'", mismatch->variable, "': ", mismatch->message)};
  return status;
}

void CheckHyperparameterLimits(const std::string& op, Trial& trial) {
  const auto run_step = [&](const std::string& name, double value, const reference::Flags& flags) {
    return RunOptimizer(trial, op, {{name, trial.Of({}, {value})}}, flags);
  };
  const auto expect_error = [&](const std::string& name, double value,
                                const reference::Flags& flags = {}) {
    trial.ExpectError(absl::StrCat(name, "=", value), run_step(name, value, flags),
                      kInvalidArgument, {op, name, absl::StrCat(value)});
  };
  for (const reference::Input& input : reference::FindOptimizer(op).dense_inputs) {
    if (input.role != Role::kScalar) continue;
    expect_error(input.name, input.name == "lr_power" ? 0.125 : -0.125);
    expect_error(input.name, std::nan(""));
    trial.ExpectError(input.name + " as a vector",
                      RunOptimizer(trial, op, {{input.name, trial.Of({1}, {0})}}), kInvalidArgument,
                      {op, input.name, "[1]"});
    if (input.name != "lr") trial.Must(run_step(input.name, 0, {}));
  }
  expect_error("lr", 0);
  if (!absl::StrContains(op, "Ftrl")) return;
  const reference::Flags multiplied = {{"multiply_linear_by_lr", true}};
  trial.Must(run_step("lr", 0, multiplied));
  expect_error("lr", -0.125, multiplied);
}

// Only the sparse form limits lr_power.
void CheckPositiveRatePower(const std::string& op, Trial& trial) {
  trial.Must(RunOptimizer(trial, op, {{"lr_power", trial.Of({}, {0.5})}}));
}

// An average of exactly 0 neither agrees with the gradient nor opposes it.
void CheckZeroAverage(const std::string& op, Trial& trial) {
  trial.Must(
      RunOptimizer(trial, op, {{"m", Array(trial.type(), {3, 2})}, {"beta", trial.Of({}, {1})}}));
}

void CheckSparseIndexRanks(const std::string& op, Trial& trial) {
  for (const Dims& shape : {Dims{}, Dims{1, 1}}) {
    trial.ExpectError("indices of shape " + reference::ListText(shape),
                      RunOptimizer(trial, op, {{"indices", Array(reference::Type::kInt64, shape)}}),
                      kInvalidArgument, {op, reference::ListText(shape)});
  }
}

void CheckGatherNdIndexRanks(Trial& trial) {
  const AnyVariable variable = trial.NewVariable(trial.Bits({3, 2}));
  const auto gather = [&](const Dims& shape, const Dims& positions) {
    return RunOp("ResourceGatherNd", {variable.handle(), Indices(trial, shape, positions)});
  };
  trial.ExpectError("scalar indices", gather({}, {0}).status(), kInvalidArgument);
  trial.ExpectError("positions with more axes than the variable",
                    gather({1, 3}, {0, 0, 0}).status(), kInvalidArgument, {"'v'"});
  // The message gives the position of the index, its value, and the extent of its axis.
  Dims positions(30);
  positions[19] = 7;
  trial.ExpectError("an index that is out of range", gather({5, 3, 2}, positions).status(),
                    kInvalidArgument, {"'v'", "[3,0,1]", "7", "2)"});

  // A position with no axes selects the whole variable, even if that is one element.
  const Array scalar = trial.Bits({});
  const Outputs outputs = trial.Must(
      RunOp("ResourceGatherNd", {trial.NewVariable(scalar).handle(), Indices(trial, {3, 0}, {})}));
  trial.ExpectBits(Rule::kArithmetic, "copies of a scalar variable",
                   reference::GatherNd(scalar, Dims{3, 0}, Dims{}), trial.Fetch(outputs[0]));

  // An index must be in range even if it selects no elements.
  const AnyVariable empty = trial.NewVariable(trial.Bits({3, 0}));
  trial.ExpectError(
      "an index past the last of some empty rows",
      RunOp("ResourceGatherNd", {empty.handle(), Indices(trial, {1, 1}, Dims{3})}).status(),
      kInvalidArgument, {"'v'"});
}

absl::Status ScatterToPositions(Trial& trial, const std::string& op, const AnyVariable& variable,
                                const Dims& index_shape, const Dims& positions,
                                const Array& updates, const Attributes& attributes = {}) {
  return RunOp(op,
               {variable.handle(), Indices(trial, index_shape, positions), trial.OnDevice(updates)},
               attributes)
      .status();
}

void CheckScatterNdIndexRanks(const std::string& op, reference::Combine combine, Trial& trial) {
  Array expected = trial.Values({4, 3, 2});
  const AnyVariable variable = trial.NewVariable(expected);
  const auto expect_error = [&](const Dims& index_shape, const Dims& update_shape) {
    trial.ExpectError(
        "indices of shape " + reference::ListText(index_shape),
        ScatterToPositions(trial, op, variable, index_shape,
                           Dims(reference::ElementCount(index_shape)), trial.Values(update_shape)),
        kInvalidArgument, {op});
  };
  expect_error({}, {3, 2});
  expect_error({1, 0}, {1, 4, 3, 2});
  expect_error({1, 4}, {1});
  trial.ExpectUnchanged(variable, expected);

  // A vector of indices is a list of rows if the updates have the variable's rank.
  const Dims positions = {3, 1};
  for (const auto& [index_shape, update_shape] :
       {std::pair(Dims{2, 1}, Dims{2, 3, 2}), std::pair(Dims{2}, Dims{2})}) {
    const Array updates = trial.Values(update_shape);
    trial.Must(ScatterToPositions(trial, op, variable, {2}, positions, updates));
    reference::ScatterNd(combine, expected, index_shape, positions, updates);
    trial.ExpectValues(Rule::kArithmetic, "the variable, after a vector of indices", expected,
                       trial.Read(variable));
  }
  trial.Must(ScatterToPositions(trial, op, variable, {0}, {}, trial.Values({0, 3, 2})));
}

void CheckIndexPolicies(const std::string& op, Trial& trial) {
  const AnyVariable variable = trial.NewVariable(trial.Values({3}));
  const auto scatter = [&](const char* policy, int64_t row) {
    return ScatterToPositions(trial, op, variable, {1, 1}, {row}, trial.Values({1}),
                              {{"bad_indices_policy", policy}});
  };
  for (const char* policy : {"DEFAULT", "ERROR"}) {
    trial.Must(scatter(policy, 2));
    trial.ExpectError(absl::StrCat("index 3 with the policy ", policy), scatter(policy, 3),
                      kInvalidArgument, {"'v'"});
  }
  trial.ExpectError("an unknown policy", scatter("SKIP", 2), kInvalidArgument, {"SKIP"});
}

}  // namespace

void AddArgumentCases(Suite& suite) {
  using enum reference::Combine;
  using std::bind_front;
  const auto add_case = [&](const std::string& op, const char* topic, const auto& body) {
    suite.Add(op, {DType::kFloat}, topic, body, kTenonOnly);
  };
  for (const char* op : {"ResourceApplyProximalAdagrad", "ResourceSparseApplyProximalAdagrad",
                         "ResourceSparseApplyFtrl", "ResourceSparseApplyFtrlV2"})
    add_case(op, "hyperparameter-limits", bind_front(CheckHyperparameterLimits, op));
  for (const char* op : {"ResourceApplyFtrl", "ResourceApplyFtrlV2"})
    add_case(op, "hyperparameter-limits", bind_front(CheckPositiveRatePower, op));
  for (const char* op : {"ResourceApplyAddSign", "ResourceApplyPowerSign"})
    add_case(op, "zero-average", bind_front(CheckZeroAverage, op));
  for (const reference::Optimizer& optimizer : reference::Optimizers()) {
    const std::string& op = optimizer.sparse_op;
    if (!op.empty()) add_case(op, "index-ranks", bind_front(CheckSparseIndexRanks, op));
  }
  add_case("ResourceGatherNd", "index-ranks", CheckGatherNdIndexRanks);
  for (const auto& [name, combine] :
       {std::pair("Update", kUpdate), std::pair("Add", kAdd), std::pair("Sub", kSub),
        std::pair("Min", kMin), std::pair("Max", kMax)}) {
    const std::string op = absl::StrCat("ResourceScatterNd", name);
    add_case(op, "index-ranks", bind_front(CheckScatterNdIndexRanks, op, combine));
    add_case(op, "index-policies", bind_front(CheckIndexPolicies, op));
  }
}

}  // namespace tenon::conformance
