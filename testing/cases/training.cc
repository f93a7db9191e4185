// Every optimizer op on the values of real training, within the bounds of reference/step_check.h.
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tenon/reference/fill.h"
#include "tenon/reference/step_check.h"
#include "tenon/reference/training_inputs.h"
#include "tenon/testing/cases/cases.h"
#include "tenon/testing/cases/references.h"
#include "tenon/testing/cases/tolerance.h"

namespace tenon::conformance {
namespace {

using reference::Input;
using reference::Inputs;
using reference::Optimizer;
using reference::Role;
using reference::TrainingConfig;

// One optimizer's variables on the device, across steps. A list form gets one item.
class TrainingRun {
 public:
  TrainingRun(const Optimizer& optimizer, const std::string& op, const TrainingConfig& config,
              Trial& trial)
      : optimizer_(optimizer),
        op_(op),
        config_(config),
        trial_(trial),
        values_(MakeInitialVariables(optimizer, trial.type(), trial.NextSeed())) {
    for (const auto& [name, value] : values_)
      variables_.emplace(name, trial.NewVariable(value, name));
  }

  // Each step is checked from the device's own values, so that errors do not accumulate.
  void RunAndCheckStep(int64_t step, const Array& gradient) {
    // bfloat16 rounds a beta2 of 0.999 to 1, which is why a list form's scalars have their own
    // type.
    const bool has_float_scalars = op_.ends_with("List") && SizeOf(trial_.dtype()) == 2;
    Inputs before = MakeStepScalars(
        optimizer_, config_, has_float_scalars ? reference::Type::kFloat : trial_.type(), step);
    std::string settings;
    for (const auto& [name, scalar] : before)
      absl::StrAppend(&settings, " ", name, "=", scalar.Text(0));
    for (const auto& [name, value] : config_.flags)
      absl::StrAppend(&settings, " ", name, value ? "=true" : "=false");

    std::vector<AnyTensor> tensors;
    for (const Input& input :
         absl::StrContains(op_, "Sparse") ? optimizer_.sparse_inputs : optimizer_.dense_inputs) {
      if (input.role == Role::kVariable) before[input.name] = values_.at(input.name);
      if (input.role == Role::kGradient) before[input.name] = gradient;
      if (input.role == Role::kIndices) before[input.name] = ShuffleRows();
      tensors.push_back(input.role == Role::kVariable ? variables_.at(input.name).handle()
                                                      : trial_.OnHost(before.at(input.name)));
    }
    trial_.Must(RunOp(op_, tensors, Attributes(config_.flags.begin(), config_.flags.end())));

    for (const auto& [name, variable] : variables_) values_[name] = trial_.Read(variable);
    if (const auto mismatch =
            CheckStep(optimizer_, config_.flags, before, values_, GetArithmetic(trial_))) {
      throw Failure{Rule::kArithmetic, absl::StrCat("'", mismatch->variable, "' at step ", step,
                                                    " with", settings, ": ", mismatch->message)};
    }
  }

 private:
  Array ShuffleRows() {
    constexpr int64_t kRowCount = reference::kTrainingRowCount;
    return Array::OfIntegers(
        reference::Type::kInt64, {kRowCount},
        reference::RandomDistinctIndices(kRowCount, kRowCount, trial_.NextSeed()));
  }

  const Optimizer& optimizer_;
  const std::string& op_;
  const TrainingConfig& config_;
  Trial& trial_;
  Inputs values_;  // Of the variables, as last read.
  std::map<std::string, AnyVariable> variables_;
};

void CheckFiniteGradients(const Optimizer& optimizer, const std::string& op, Trial& trial) {
  for (const TrainingConfig& config : GetTrainingConfigs(optimizer)) {
    TrainingRun run(optimizer, op, config, trial);
    for (const int64_t step : {1, 2, 1000})
      run.RunAndCheckStep(step, reference::MakeFiniteGradient(trial.type(), trial.NextSeed()));
  }
}

// The second step starts from slots that are not finite.
void CheckNonFiniteGradients(const Optimizer& optimizer, const std::string& op, Trial& trial) {
  for (const TrainingConfig& config : GetTrainingConfigs(optimizer)) {
    TrainingRun run(optimizer, op, config, trial);
    run.RunAndCheckStep(1, reference::MakeNonFiniteGradient(trial.type(), trial.NextSeed()));
    run.RunAndCheckStep(2, reference::MakeFiniteGradient(trial.type(), trial.NextSeed()));
  }
}

}  // namespace

void AddTrainingCases(Suite& suite) {
  for (const Optimizer& optimizer : reference::Optimizers()) {
    for (const std::string& op :
         {optimizer.dense_op, optimizer.dense_op + "List", optimizer.sparse_op,
          GetReferenceOpName(optimizer.dense_op), GetReferenceOpName(optimizer.sparse_op)}) {
      if (op.empty()) continue;
      // Other topics check the buffers of these kernels, so one run without those checks suffices.
      const Scope scope = {.profile = op.ends_with("List") || op == "ResourceApplyAdamW"
                                          ? Profile::kTenon
                                          : Profile::kTensorFlow,
                           .watch = Watch::kHandlesOnly};
      suite.Add(op, kFloatingDTypes, "training",
                std::bind_front(CheckFiniteGradients, std::cref(optimizer), op), scope);
      suite.Add(op, kFloatingDTypes, "non-finite",
                std::bind_front(CheckNonFiniteGradients, std::cref(optimizer), op), scope);
    }
  }
}

}  // namespace tenon::conformance
