#include "tenon/reference/step_check.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cmath>
#include <map>

#include "tenon/reference/training_inputs.h"

namespace tenon::reference {
namespace {

using Catch::Matchers::ContainsSubstring;
using Values = std::map<std::string, double>;

// Checks the first step of a dense op on scalars, with Keras's defaults. `results` replaces values
// of the reference's result. Returns the mismatch, or empty text.
std::string CheckFirstStep(const std::string& name, const Values& inputs, const Values& results,
                           Arithmetic arithmetic = Arithmetic::kTenon, Type type = Type::kFloat) {
  const Optimizer& optimizer = FindOptimizer("ResourceApply" + name);
  Inputs before = MakeStepScalars(optimizer, GetTrainingConfigs(optimizer).front(), type, 1);
  for (const auto& [input, value] : inputs) before[input] = Array::Scalar(type, value);
  Inputs after = before;
  ApplyDense(optimizer, after);
  for (const auto& [variable, value] : results) after[variable] = Array::Scalar(type, value);
  const auto mismatch = CheckStep(optimizer, {}, before, after, arithmetic);
  return mismatch.has_value() ? mismatch->variable + ": " + mismatch->message : "";
}

TEST_CASE("a small step or accumulator is checked relative to its own magnitude") {
  const Values inputs = {{"var", 0}, {"m", 0}, {"v", 0}, {"grad", 3e-5}};
  CHECK(CheckFirstStep("Adam", inputs, {}).empty());
  CHECK_THAT(CheckFirstStep("Adam", inputs, {{"v", 9.01e-13}}),
             ContainsSubstring("v: float32[] at []: expected 8.9998") &&
                 ContainsSubstring("from var=0 m=0 v=0 grad=3e-05"));
  // The step is 0.001 * 3e-5 / (3e-5 + 1e-7 / sqrt(0.001)) = 9.04644e-4.
  CHECK(CheckFirstStep("Adam", inputs, {{"var", -9.04644e-4}}).empty());
  CHECK_THAT(CheckFirstStep("Adam", inputs, {{"var", -9.048e-4}}), ContainsSubstring("var: "));
}

TEST_CASE("only TensorFlow's arithmetic may cancel in Ftrl") {
  const float grad = 1e-3F;
  const Values inputs = {{"var", 1}, {"accum", 0.1}, {"linear", 0}, {"grad", grad}};
  const float linear = grad - (std::sqrt(0.1F + grad * grad) - std::sqrt(0.1F)) / 0.001F;
  CHECK_THAT(CheckFirstStep("Ftrl", inputs, {{"linear", linear}}), ContainsSubstring("linear: "));
  CHECK(CheckFirstStep("Ftrl", inputs, {{"linear", linear}}, Arithmetic::kTensorFlow).empty());
}

TEST_CASE("only TensorFlow's arithmetic may turn NaN into 0 in Ftrl") {
  const Values inputs = {{"var", 1}, {"accum", 0.1}, {"linear", 0}, {"grad", std::nan("")}};
  CHECK_THAT(CheckFirstStep("Ftrl", inputs, {{"var", 0}}), ContainsSubstring("within NaN"));
  CHECK(CheckFirstStep("Ftrl", inputs, {{"var", 0}}, Arithmetic::kTensorFlow).empty());
  CHECK_FALSE(CheckFirstStep("Ftrl", inputs, {{"var", 1}}, Arithmetic::kTensorFlow).empty());
}

TEST_CASE("only TensorFlow's arithmetic may round a 16-bit result more than once") {
  const Values inputs = {{"var", 1}, {"alpha", 0.25}, {"delta", 1}};
  const Values one_unit_off = {{"var", 0.75 + 0x1p-8}};
  const auto check = [&](Arithmetic arithmetic) {
    return CheckFirstStep("GradientDescent", inputs, one_unit_off, arithmetic, Type::kBfloat16);
  };
  CHECK_FALSE(check(Arithmetic::kTenon).empty());
  CHECK(check(Arithmetic::kTensorFlow).empty());
}

TEST_CASE("a sparse step is checked on each repeat of a row, and on rows that it omits") {
  const Optimizer& optimizer = FindOptimizer("ResourceSparseApplyAdagrad");
  const Array indices = Array::Of(Type::kInt32, {3}, {2, 0, 2});
  const Inputs before = RandomSparseInputs(optimizer, Type::kFloat, {3, 2}, indices, 1);
  Inputs expected = before;
  ApplySparse(optimizer, expected);
  const auto is_accepted = [&](int64_t index, double factor) {
    Inputs after = expected;
    after["accum"].Set(index, after["accum"].Get(index) * factor);
    return !CheckStep(optimizer, {}, before, after, Arithmetic::kTenon).has_value();
  };
  CHECK(is_accepted(5, 1 + 1.5e-6));
  CHECK_FALSE(is_accepted(5, 1 + 1e-5));
  CHECK_FALSE(is_accepted(2, 1 + 1.5e-6));
}

}  // namespace
}  // namespace tenon::reference
