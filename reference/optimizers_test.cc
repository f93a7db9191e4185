#include "tenon/reference/optimizers.h"

#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <initializer_list>

#include "tenon/reference/compare.h"

namespace tenon::reference {
namespace {

// One dense step on scalars, given in the op's order. Returns the new var.
double Step(const std::string& name, std::initializer_list<double> values,
            const Flags& flags = {}) {
  const Optimizer& optimizer = FindOptimizer("ResourceApply" + name);
  REQUIRE(values.size() == optimizer.dense_inputs.size());
  Inputs inputs;
  const double* value = values.begin();
  for (const Input& input : optimizer.dense_inputs) {
    const Type type = input.role == Role::kInt64Scalar ? Type::kInt64 : Type::kDouble;
    inputs[input.name] = Array::Scalar(type, *value++);
  }
  ApplyDense(optimizer, inputs, flags);
  return inputs["var"].Get(0);
}

TEST_CASE("steps match worked examples") {
  CHECK(Step("GradientDescent", {10, 0.5, 4}) == 8);
  CHECK(Step("ProximalGradientDescent", {10, 0.5, 4, 2, 4}) == 3);
  CHECK(Step("Momentum", {10, 2, 0.5, 3, 0.5}) == 8);
  CHECK(Step("KerasMomentum", {10, 2, 0.5, 4, 0.5}) == 9);
  CHECK(Step("Adam", {10, 0, 2, 0.5, 0.75, 2, 0.5, 0.5, 1, 4}) == 9);
  CHECK(Step("AdamWithAmsgrad", {10, 0, 2, 49, 0.5, 0.75, 2, 0.5, 0.5, 1, 4}) == 9.5);
  CHECK(Step("AdamW", {10, 0, 2, 0.5, 0.75, 2, 0.5, 0.5, 1, 0.125, 4}) == 6.5);
  CHECK(Step("AdaMax", {10, 0, 14, 0.5, 2, 0.5, 0.5, 1, 4}) == 9);
  CHECK(Step("Adadelta", {10, 14, 3, 0.5, 0.5, 1, 4}) == 9);
  CHECK(Step("Adagrad", {10, 9, 5, 4}) == 6);
  CHECK(Step("AdagradV2", {10, 9, 2, 3, 4}) == 9);
  CHECK(Step("AdagradDA", {10, 6, 9, 4, 2, 1, 0.75, 2}) == -2);
  CHECK(Step("ProximalAdagrad", {10, 9, 2.5, 4, 2, 4}) == 3);
  CHECK(Step("RMSProp", {10, 14, 2, 2, 0.5, 0.5, 1, 4}) == 7);
  CHECK(Step("CenteredRMSProp", {10, 0, 22, 2, 2, 0.5, 0.5, 1, 4}) == 7);
  CHECK(Step("Ftrl", {10, 9, 1, 4, 2, 1, 0.75, -0.5}) == 1);
  CHECK(Step("FtrlV2", {10, 9, 1, 4, 2, 1, 0.75, 0.5, -0.5}) == -1);
  CHECK(Step("AddSign", {10, -8, 0.5, 3, 1, 0.5, 4}) == 6);
  CHECK(Step("PowerSign", {0, -8, 0.5, 2, 0.5, 0.5, 2}) == -std::exp(-1.0));
}

TEST_CASE("Ftrl does not cancel at a small rate, and propagates NaN") {
  // linear = grad - grad^2 * power * accum^(power - 1) / lr * var, but for terms in grad^4.
  for (const double power : {0.5, 0.25}) {
    const double linear = 1e-9 - 1e-18 * power / 1e-12;
    CHECK(std::abs(Step("Ftrl", {1, 1, 0, 1e-9, 1e-12, 0, 0, -power}) / (-linear * 1e-12) - 1) <
          1e-14);
  }
  CHECK(std::isnan(Step("Ftrl", {1, 1, 0, std::nan(""), 1, 0.5, 0, -0.5})));
  CHECK(std::isnan(Step("Ftrl", {1, HUGE_VAL, 1, 1, 1, 0, 0, -0.5})));
  CHECK(Step("Ftrl", {1, 0, 0, 0, 1, 0, 0, -0.5}) == 0);
}

TEST_CASE("flags change the step") {
  const Flags nesterov = {{"use_nesterov", true}};
  CHECK(Step("Momentum", {10, 2, 0.5, 3, 0.5}, nesterov) == 7.5);
  CHECK(Step("KerasMomentum", {10, 2, 0.5, 4, 0.5}, nesterov) == 7.5);
  CHECK(Step("Adam", {10, 0, 2, 0.5, 0.75, 2, 0.5, 0.5, 1, 4}, nesterov) == 8.5);
  CHECK(Step("Adagrad", {10, 4, 5, 4}, {{"update_slots", false}}) == 0);
  CHECK(Step("Ftrl", {10, 9, 2, 4, 2, 1, 0.75, -0.5}, {{"multiply_linear_by_lr", true}}) == 1);
  CHECK_THROWS(Step("GradientDescent", {10, 0.5, 4}, nesterov));
}

TEST_CASE("duplicate rows step in order, and each is rounded") {
  Inputs inputs = {
      {"var", Array::Of(Type::kHalf, {3}, {2048, 5, 0})},
      {"accum", Array(Type::kHalf, {3})},
      {"lr", Array::Scalar(Type::kHalf, 1)},
      {"grad", Array::Of(Type::kHalf, {4}, {-1, 4, -0.5, 1})},
      {"indices", Array::Of(Type::kInt32, {4}, {0, 2, 0, 2})},
      {"momentum", Array::Scalar(Type::kHalf, 0.5)},
  };
  ApplySparse(FindOptimizer("ResourceSparseApplyMomentum"), inputs);
  CHECK_FALSE(DiffBits(Array::Of(Type::kHalf, {3}, {2048, 5, -7}), inputs["var"]));
  CHECK_FALSE(DiffBits(Array::Of(Type::kHalf, {3}, {-1, 0, 3}), inputs["accum"]));
}

TEST_CASE("a sparse step on every row is a dense step") {
  const Array indices = Array::Of(Type::kInt64, {3}, {0, 1, 2});
  for (const Optimizer& optimizer : Optimizers()) {
    if (optimizer.sparse_op.empty()) continue;
    CAPTURE(optimizer.sparse_op);
    Inputs sparse = RandomSparseInputs(optimizer, Type::kDouble, {3, 50}, indices, 1);
    Inputs dense = sparse;
    dense["delta"] = sparse["grad"];
    ApplySparse(optimizer, sparse);
    ApplyDense(optimizer, dense);
    for (const auto& [name, array] : sparse) {
      CHECK_FALSE(DiffWithin(dense[name], array, {.absolute = 1e-14}));
    }
  }
}

TEST_CASE("inputs from the stated ranges stay moderate over several steps") {
  for (const Optimizer& optimizer : Optimizers()) {
    CAPTURE(optimizer.dense_op);
    Inputs inputs = RandomDenseInputs(optimizer, Type::kBfloat16, {1000}, 1);
    for (int step = 0; step < 3; ++step) ApplyDense(optimizer, inputs);
    CHECK_FALSE(DiffWithin(Array(Type::kBfloat16, {1000}), inputs["var"], {.absolute = 16}));
  }
}

}  // namespace
}  // namespace tenon::reference
