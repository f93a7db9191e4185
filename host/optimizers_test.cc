#include "tenon/host/optimizers.h"

#include <atomic>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <catch2/matchers/catch_matchers_vector.hpp>
#include <cmath>
#include <future>

#include "tenon/tools/test_support.h"

namespace tenon {
namespace {

using Catch::Matchers::Approx;
using Catch::Matchers::ContainsSubstring;
using Doubles = std::vector<double>;

Tensor<double> Vector(const Doubles& values) {
  return Must(Tensor<double>::Create(kHost, {std::ssize(values)}, values));
}

// Steps [1, 5] twice, with gradients [2, 0] and [-1, 0], dense and sparse, and checks the first
// element against a figure worked out by hand.
template <class O, class Options>
void CheckTwoSteps(const Options& options, double expected) {
  for (const char* plugin : {"CPU", "VULKAN", "FLAKY"}) {
    CAPTURE(plugin);
    const auto dense = Must(Variable<double>::Create(TestDevice(plugin), Vector({1, 5})));
    const auto sparse = Must(Variable<double>::Create(TestDevice(plugin), Vector({1, 5})));
    O optimizer = Must(O::Create({dense, sparse}, options));
    Must(optimizer.Step({Vector({2, 0}), SparseGradient{{0, 0}, Vector({0.5, 1.5})}}));
    Must(optimizer.Step({Vector({-1, 0}), SparseGradient{{0}, Vector({-1})}}));
    CHECK(optimizer.step_count() == 2);
    CHECK_THAT((Doubles{ValuesOf(dense)[0], ValuesOf(sparse)[0]}),
               Approx(Doubles{expected, expected}).epsilon(1e-12));
  }
}

TEST_CASE("each optimizer follows its formula") {
  CheckTwoSteps<Sgd>(SgdOptions{.learning_rate = 0.5}, 0.5);
  CheckTwoSteps<Sgd>(SgdOptions{.learning_rate = 0.5, .momentum = 0.75}, -0.25);
  CheckTwoSteps<Sgd>(SgdOptions{.learning_rate = 0.5, .momentum = 0.75, .nesterov = true}, -0.4375);
  CheckTwoSteps<Adagrad>(AdagradOptions{1, 5, 1}, 0.5 + 1 / (std::sqrt(10) + 1));
  CheckTwoSteps<RMSProp>(RMSPropOptions{1, 0.5, 0.25, 2}, -0.25 + 1 / std::sqrt(3.5));
  CheckTwoSteps<RMSProp>(RMSPropOptions{1, 0.5, 0, 3, true}, 1 / std::sqrt(4.5));
  CheckTwoSteps<Ftrl>(FtrlOptions{1, -1, 1, 0.5, 1.5, 0.25}, (1.5 + 1 + 0.0625 - 0.5) / 9);

  // The averages are m = 0.5, 0.125 and v = 2, 1.5.
  const double first = 0.5 * std::sqrt(0.5) / 0.25 / (std::sqrt(2) + 1);
  const double second = 0.125 * std::sqrt(0.75) / 0.4375 / (std::sqrt(1.5) + 1);
  CheckTwoSteps<Adam>(AdamOptions{1, 0.75, 0.5, 1}, 1 - first - second);
  CheckTwoSteps<AdamW>(AdamWOptions{1, 0.25, 0.75, 0.5, 1}, (0.75 - first) * 0.75 - second);
}

TEST_CASE("one optimizer spans devices and dtypes") {
  const auto a = Must(Variable<double>::Create(TestDevice("CPU"), Vector({1})));
  const auto b = Must(
      Variable<float>::Create(TestDevice("VULKAN"), Must(Tensor<float>::Create(kHost, {}, {2}))));
  Sgd sgd = Must(Sgd::Create({a, b}));
  Must(sgd.set_learning_rate(0.5));
  Must(sgd.Step({Vector({1}), Must(b.Read())}));
  CHECK(ValuesOf(a) == Doubles{0.5});
  CHECK(ValuesOf(b) == std::vector{1.0F});
}

TEST_CASE("a bad gradient fails the whole step") {
  Device& device = TestDevice(GENERATE("CPU", "FLAKY"));
  const auto a = Must(Variable<double>::Create(device, Vector({1, 2}), "a"));
  const auto b = Must(Variable<double>::Create(device, Vector({3, 4}), "b"));
  Adagrad adagrad = Must(Adagrad::Create({a, b}));
  const Gradient good = SparseGradient{{0}, Vector({1})};
  CHECK_THAT(ErrorOf(adagrad.Step({good})), ContainsSubstring("2 variables, and 1 gradients"));
  CHECK_THAT(ErrorOf(adagrad.Step({good, Vector({1})})),
             ContainsSubstring("variable 'b' needs a gradient of float64[2], not float64[1]"));
  CHECK_THAT(ErrorOf(adagrad.Step({good, SparseGradient{{2}, Vector({1})}})),
             ContainsSubstring("lists row 2"));
  CHECK_THAT(ErrorOf(adagrad.Step({good, Must(Vector({1, 1}).To(&TestDevice("VULKAN")))})),
             ContainsSubstring("is on VULKAN:0"));
  CHECK_THAT(ErrorOf(adagrad.Step(std::vector{ViewOf(good), GradientView()})),
             ContainsSubstring("gradient 1 is null"));
  Must(adagrad.slots().at("accum")[1].Destroy());
  CHECK_THAT(ErrorOf(adagrad.Step({good, good})),
             ContainsSubstring("variable 'b/accum' is uninitialized"));
  CHECK(ValuesOf(a) == Doubles{1, 2});
  CHECK(adagrad.step_count() == 0);
}

TEST_CASE("bad options and variables are refused") {
  const AnyVariable v = Must(AnyVariable::Create(TestDevice("CPU"), Vector({1}), "v"));
  CHECK_THAT(ErrorOf(Adam::Create({v}, {.beta2 = 1})), ContainsSubstring("beta2 is 1"));
  CHECK_THAT(ErrorOf(Sgd::Create({v}, {.learning_rate = std::nan("")})),
             ContainsSubstring("learning_rate is nan"));
  CHECK_THAT(ErrorOf(Ftrl::Create({v}, {.learning_rate = 0})), ContainsSubstring("positive"));
  CHECK_THAT(ErrorOf(Adam::Create({v, v})), ContainsSubstring("variable 'v' is named twice"));
  CHECK_THAT(ErrorOf(Adam::Create({Must(AnyVariable::Uninitialized(v.device(), DType::kInt32))})),
             ContainsSubstring("only floating"));
}

TEST_CASE("settings that a dtype cannot carry are refused") {
  const auto variable = [](DType dtype) {
    return Must(
        AnyVariable::Create(TestDevice("CPU"), Must(AnyTensor::Full(kHost, dtype, {1}, 1))));
  };
  CHECK_THAT(ErrorOf(Adam::Create({variable(DType::kFloat)}, {.beta1 = 0.99999999})),
             ContainsSubstring("0.99999999, which this op's float32 rounds to 1"));
  CHECK_THAT(ErrorOf(Ftrl::Create({variable(DType::kDouble), variable(DType::kFloat)},
                                  {.learning_rate = 1e-50})),
             ContainsSubstring("float32 rounds to 0"));
  CHECK_THAT(ErrorOf(AdamW::Create({variable(DType::kHalf)})),
             ContainsSubstring("unless epsilon is at least 0.001"));
  Must(AdamW::Create({variable(DType::kHalf)}, {.epsilon = 1e-3}));
}

TEST_CASE("bfloat16 Adam keeps its decay of 0.999, or says that it cannot") {
  const auto step = [](const char* plugin) -> absl::StatusOr<float> {
    const auto ones =
        Must(Tensor<BFloat16>::From(Must(AnyTensor::Full(kHost, DType::kBFloat16, {1}, 1))));
    const auto variable = Must(Variable<BFloat16>::Create(TestDevice(plugin), ones));
    TN_ASSIGN_OR_RETURN(Adam adam, Adam::Create({variable}, {.learning_rate = 0.25}));
    TN_RETURN_IF_ERROR(adam.Step({ones}));
    return static_cast<float>(ValuesOf(variable)[0]);
  };
  CHECK(Must(step("CPU")) == 0.75F);
  CHECK_THAT(ErrorOf(step("FLAKY")),
             ContainsSubstring("0.999, which this op's bfloat16 rounds to 1"));
}

TEST_CASE("no snapshot sees half a step, even one made of single ops") {
  const auto a = Must(Variable<double>::Create(TestDevice("FLAKY"), Vector({0})));
  const auto b = Must(Variable<double>::Create(TestDevice("FLAKY"), Vector({0})));
  Sgd sgd = Must(Sgd::Create({a, b}));
  const AnyTensor one = Vector({1});
  std::atomic<bool> is_done = false;
  auto trainer = std::async(std::launch::async, [&] {
    absl::Status status;
    for (int i = 0; i < 5000; ++i) status.Update(sgd.Step({one, one}));
    is_done = true;
    return status;
  });
  int torn = 0;
  while (!is_done) {
    const std::vector<AnyTensor> seen = Must(Snapshot({a, b}));
    torn +=
        *static_cast<const double*>(seen[0].data()) == *static_cast<const double*>(seen[1].data())
            ? 0
            : 1;
  }
  Must(trainer.get());
  CHECK(torn == 0);
}

}  // namespace
}  // namespace tenon
