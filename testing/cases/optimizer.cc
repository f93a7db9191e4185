// The ResourceApply* ops, their list forms, the ResourceSparseApply* ops, and the reference forms.
#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "tenon/reference/fill.h"
#include "tenon/reference/optimizers.h"
#include "tenon/testing/cases/cases.h"
#include "tenon/testing/cases/data.h"
#include "tenon/testing/cases/references.h"
#include "tenon/testing/cases/sweep.h"
#include "tenon/testing/cases/tolerance.h"

namespace tenon::conformance {
namespace {

using reference::Flags;
using reference::Input;
using reference::Inputs;
using reference::Role;

enum class Form { kSingle, kList, kSparse };

struct OptimizerOp {
  std::string name() const {
    if (is_reference) return GetReferenceOpName(OptimizerOp{optimizer, form}.name());
    return form == Form::kSparse ? optimizer->sparse_op
                                 : optimizer->dense_op + (form == Form::kList ? "List" : "");
  }
  const std::vector<Input>& signature() const {
    return form == Form::kSparse ? optimizer->sparse_inputs : optimizer->dense_inputs;
  }

  const reference::Optimizer* optimizer;
  Form form;
  bool is_reference = false;
};

// One call of an op: its inputs on the host, and its variables on the device. Only a list form has
// several items; they all take the first one's scalars.
class Step {
 public:
  Step(const OptimizerOp& op, Trial& trial) : op_(op), trial_(trial) {}

  // A sparse op updates `rows`.
  Step& Add(const Dims& shape, const std::vector<int64_t>& rows = {},
            DType index_dtype = DType::kInt64) {
    const Array indices = Array::OfIntegers(ToReference(index_dtype), {std::ssize(rows)}, rows);
    Item& item = items_.emplace_back();
    item.inputs =
        op_.form == Form::kSparse
            ? RandomSparseInputs(*op_.optimizer, trial_.type(), shape, indices, trial_.NextSeed())
            : RandomDenseInputs(*op_.optimizer, trial_.type(), shape, trial_.NextSeed());
    for (const Input& input : op_.signature()) {
      if (input.role == Role::kVariable)
        item.variables.emplace(input.name, trial_.NewVariable(item.inputs[input.name], input.name));
    }
    return *this;
  }

  // These two are of the last item, so that a list form fails late.
  Array& input(const Input& input) {
    return (IsScalar(input) ? items_.front() : items_.back()).inputs.at(input.name);
  }
  AnyVariable& variable(const Input& input) { return items_.back().variables.at(input.name); }

  std::vector<AnyTensor> Tensors() const {
    std::vector<AnyTensor> inputs;
    for (const Input& input : op_.signature()) {
      for (const Item& item : std::span(items_).first(IsScalar(input) ? 1 : items_.size())) {
        inputs.push_back(input.role == Role::kVariable ? item.variables.at(input.name).handle()
                                                       : trial_.OnHost(item.inputs.at(input.name)));
      }
    }
    return inputs;
  }

  absl::Status Run(const Flags& flags = {}) const {
    return RunOp(op_.name(), Tensors(), Attributes(flags.begin(), flags.end())).status();
  }

  // Each step starts from the device's own values, so that errors do not add up.
  void RunAndCompare(const Flags& flags, Rule rule, reference::Tolerance tolerance) {
    trial_.Must(Run(flags));
    for (Item& item : items_) {
      std::string setting;
      for (const Input& input : op_.signature()) {
        if (!IsScalar(input)) continue;
        item.inputs[input.name] = items_.front().inputs[input.name];
        absl::StrAppend(&setting, " ", input.name, "=", item.inputs[input.name].Text(0));
      }
      for (const auto& [flag, value] : flags)
        absl::StrAppend(&setting, " ", flag, value ? "=true" : "=false");
      Inputs actual = item.inputs;
      for (const auto& [name, variable] : item.variables) actual[name] = trial_.Read(variable);
      Inputs expected = item.inputs;
      (op_.form == Form::kSparse ? reference::ApplySparse : reference::ApplyDense)(*op_.optimizer,
                                                                                   expected, flags);
      for (const auto& [name, variable] : item.variables) {
        const auto difference = reference::DiffWithin(expected[name], actual[name], tolerance);
        // Where a formula is discontinuous, as AddSign is at m = 0, rounding may choose either
        // side.
        if (difference.has_value() &&
            CheckStep(*op_.optimizer, flags, item.inputs, actual, GetArithmetic(trial_)))
          throw Failure{rule, absl::StrCat("'", name, "' with", setting, ": ", *difference)};
      }
      item.inputs = std::move(actual);
    }
  }

  void ExpectUnchanged() const {
    for (const Item& item : items_) {
      for (const auto& [name, variable] : item.variables)
        trial_.ExpectUnchanged(variable, item.inputs.at(name));
    }
  }

 private:
  struct Item {
    Inputs inputs;
    std::map<std::string, AnyVariable> variables;
  };

  static bool IsScalar(const Input& input) {
    return input.role == Role::kScalar || input.role == Role::kInt64Scalar;
  }

  const OptimizerOp op_;
  Trial& trial_;
  std::vector<Item> items_;
};

// A step of modest size in any form.
Step TypicalStep(const OptimizerOp& op, Trial& trial) {
  Step step(op, trial);
  if (op.form == Form::kList) step.Add({3});
  step.Add({5, 37}, {3, 0, 4});
  return step;
}

void Shapes(const OptimizerOp& op, Trial& trial) {
  const std::vector<Dims> dense_shapes = {{}, {0}, {1}, {7}, {3, 5, 7}, {1025}};
  Step list(op, trial);
  int turn = 0;
  for (const Dims& shape : op.form == Form::kSparse ? TableShapes(trial) : dense_shapes) {
    if (op.form == Form::kList) {
      list.Add(shape);
      continue;
    }
    const std::vector<int64_t> rows =
        op.form == Form::kSparse
            ? reference::RandomDistinctIndices(shape[0] / 2, shape[0], trial.NextSeed())
            : std::vector<int64_t>();
    Step(op, trial)
        .Add(shape, rows, kIndexDTypes[++turn % 2])
        .RunAndCompare({}, Rule::kArithmetic, ToleranceFor(trial));
  }
  if (op.form == Form::kList) list.RunAndCompare({}, Rule::kArithmetic, ToleranceFor(trial));
}

void Large(const OptimizerOp& op, Trial& trial) {
  Step step(op, trial);
  for (int i = 0; op.form == Form::kList && i < 40; ++i) step.Add({i * 37 % 301});
  step.Add({3001, 37}, reference::RandomDistinctIndices(2500, 3001, trial.NextSeed()));
  step.RunAndCompare({}, Rule::kArithmetic, ToleranceFor(trial));
}

// Each value of the flag, with each value of a scalar at which kernels tend to branch.
void Settings(const OptimizerOp& op, Trial& trial) {
  std::vector<Flags> settings = {{}};
  for (const reference::Flag& flag : op.optimizer->flags)
    settings.push_back({{flag.name, !flag.default_value}});
  for (const Flags& flags : settings) {
    Step step = TypicalStep(op, trial);
    for (int repeat = 0; repeat < 2; ++repeat)
      step.RunAndCompare(flags, Rule::kArithmetic, ToleranceFor(trial));
    for (const Input& input : op.signature()) {
      for (const double value : input.notable) {
        Step variant = TypicalStep(op, trial);
        variant.input(input).Set(0, value);
        variant.RunAndCompare(flags, Rule::kArithmetic, ToleranceFor(trial));
      }
    }
  }
}

// A row is rounded three times, and a unit's difference in one step carries into the next.
void Duplicates(const OptimizerOp& op, Trial& trial) {
  const double unit = ToleranceFor(trial).relative;
  Step(op, trial)
      .Add({4, 19}, {2, 0, 2, 3, 0, 2})
      .RunAndCompare({}, Rule::kIndexOrder, {.relative = 3 * unit, .absolute = 3 * unit});
}

void WithSnapshots(const OptimizerOp& op, Trial& trial) {
  Step step = TypicalStep(op, trial);
  trial.ExpectCopies("a step on unshared variables", 0,
                     [&] { trial.Must(step.Run({{"use_locking", true}})); });
  for (const Input& input : op.signature()) {
    if (input.role != Role::kVariable) continue;
    trial.Must(step.variable(input).DisableCopyOnRead());
    const AnyTensor snapshot = trial.Must(step.variable(input).Read());
    const Array before = trial.Fetch(snapshot);
    trial.ExpectCopies(absl::StrCat("a step with a snapshot of '", input.name, "' held"), 1,
                       [&] { trial.Must(step.Run()); });
    trial.ExpectBits(Rule::kSnapshots, absl::StrCat("the snapshot of '", input.name, "'"), before,
                     trial.Fetch(snapshot));
  }
}

// Spoils one input at a time.
void Errors(const OptimizerOp& op, Trial& trial) {
  Step step = TypicalStep(op, trial);
  const auto expect_error = [&]<class T>(const std::string& what, T& part, T spoiled,
                                         absl::StatusCode code, std::string_view mention) {
    std::swap(part, spoiled);
    const absl::Status status = step.Run();
    std::swap(part, spoiled);
    trial.ExpectError(what, status, code, {op.name(), mention});
    step.ExpectUnchanged();
  };
  for (const Input& input : op.signature()) {
    const std::string quoted = absl::StrCat("'", input.name, "'");
    if (input.role == Role::kVariable) {
      if (!CanTestUninitialized(trial, op.is_reference)) continue;
      AnyVariable& variable = step.variable(input);
      expect_error(quoted + " uninitialized", variable, trial.Uninitialized("bad"),
                   kFailedPrecondition, "'bad'");
      if (trial.profile() == Profile::kTensorFlow) continue;  // Its own kernels check little more.
      expect_error(quoted + " of another shape", variable, trial.NewVariable(trial.Values({37, 5})),
                   kInvalidArgument, "[37,5]");
      if (input.name != "var")
        expect_error(quoted + " being the same as 'var'", variable,
                     step.variable(op.signature()[0]), kInvalidArgument, "'var'");
    } else if (input.role == Role::kIndices) {
      for (const int64_t bad : BadIndicesFor(5)) {
        expect_error(absl::StrCat("index ", bad), step.input(input),
                     Array::OfIntegers(reference::Type::kInt64, {3}, Dims{3, 0, bad}),
                     kInvalidArgument, absl::StrCat(bad));
      }
    } else if (input.role == Role::kGradient || trial.profile() == Profile::kTenon) {
      expect_error(quoted + " of another shape", step.input(input),
                   Array(step.input(input).type(), {2}), kInvalidArgument, "[2]");
    }
  }
}

}  // namespace

void AddOptimizerCases(Suite& suite) {
  using std::bind_front;
  for (const reference::Optimizer& optimizer : reference::Optimizers()) {
    for (const auto& [form, is_reference] : {std::pair(Form::kSingle, false),
                                             {Form::kList, false},
                                             {Form::kSparse, false},
                                             {Form::kSingle, true},
                                             {Form::kSparse, true}}) {
      if (form == Form::kSparse && optimizer.sparse_op.empty()) continue;
      const OptimizerOp op = {&optimizer, form, is_reference};
      if (op.name().empty()) continue;
      const Scope scope =
          form == Form::kList || optimizer.dense_op == "ResourceApplyAdamW" ? kTenonOnly : Scope();
      suite.Add(op.name(), kFloatingDTypes, "shapes", bind_front(Shapes, op), scope);
      suite.Add(op.name(), {DType::kFloat}, "large", bind_front(Large, op), scope);
      suite.Add(op.name(), kFloatingDTypes, "settings", bind_front(Settings, op), scope);
      suite.Add(op.name(), kFloatingDTypes, "snapshots", bind_front(WithSnapshots, op), scope);
      suite.Add(op.name(), kFloatingDTypes, "errors", bind_front(Errors, op),
                form == Form::kSparse ? kTenonOnly : scope);
      if (form == Form::kSparse)
        suite.Add(op.name(), kFloatingDTypes, "duplicates", bind_front(Duplicates, op), kTenonOnly);
      const auto make_invocation = [op](Trial& trial) {
        return Invocation{TypicalStep(op, trial).Tensors()};
      };
      AddInjectionCase(suite, op.name(), {DType::kFloat}, make_invocation);
      if (is_reference) AddReferenceCase(suite, op.name(), make_invocation);
    }
  }
}

}  // namespace tenon::conformance
