// A library for ctypes. It checks a kernel that Python supplies as the `training` and `non-finite`
// conformance cases do in the tensorflow profile.
#include <cstdint>
#include <string>

#include "tenon/reference/fill.h"
#include "tenon/reference/step_check.h"
#include "tenon/reference/training_inputs.h"

using namespace tenon::reference;

// Receives one input of the next step. A step updates the variables' `data` in place.
using InputCallback = void (*)(const char* name, Type type, int rank, const int64_t* shape,
                               void* data);
// `flag` is empty, or names the bool attribute that has `value`.
using StepCallback = void (*)(const char* flag, bool value);

// Returns the first mismatch, or empty text. The result is valid until the next call.
extern "C" const char* CheckKernel(const char* op, Type type, uint64_t seed,
                                   InputCallback set_input, StepCallback run_step) {
  static std::string message;
  const Optimizer& optimizer = FindOptimizer(op);
  const bool is_sparse = op == optimizer.sparse_op;
  for (const TrainingConfig& config : GetTrainingConfigs(optimizer)) {
    Inputs values = MakeInitialVariables(optimizer, type, ++seed);
    for (const int64_t step : {1, 2, 1000, 1001, 1002}) {
      Inputs before = MakeStepScalars(optimizer, config, type, step);
      for (const Input& input : is_sparse ? optimizer.sparse_inputs : optimizer.dense_inputs) {
        if (input.role == Role::kVariable) before[input.name] = values.at(input.name);
        if (input.role == Role::kGradient)
          before[input.name] =
              (step == 1001 ? MakeNonFiniteGradient : MakeFiniteGradient)(type, ++seed);
      }
      if (is_sparse) {
        before["indices"] =
            Array::OfIntegers(Type::kInt64, {kTrainingRowCount},
                              RandomDistinctIndices(kTrainingRowCount, kTrainingRowCount, ++seed));
      }

      values = before;
      for (auto& [name, array] : values) {
        set_input(name.c_str(), array.type(), static_cast<int>(array.shape().size()),
                  array.shape().data(), array.bytes().data());
      }
      const auto flag = config.flags.begin();
      run_step(config.flags.empty() ? "" : flag->first.c_str(),
               !config.flags.empty() && flag->second);
      if (const auto mismatch =
              CheckStep(optimizer, config.flags, before, values, Arithmetic::kTensorFlow)) {
        message =
            mismatch->variable + " at step " + std::to_string(step) + ": " + mismatch->message;
        return message.c_str();
      }
    }
  }
  return "";
}
