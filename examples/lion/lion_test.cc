#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <vector>

#include "tenon/host/op.h"
#include "tenon/host/variable.h"
#include "tenon/tools/test_support.h"

namespace tenon {
namespace {

TEST_CASE("Lion runs on both backends") {
  Device& device = TestDevice(GENERATE("LION_CPU", "LION_VULKAN"));
  const auto table = [&](std::initializer_list<float> values) {
    return Must(Tensor<float>::Create(&device, {2, 2}, values));
  };
  const auto scalar = [](double value) {
    return Must(AnyTensor::Full(kHost, DType::kFloat, {}, value));
  };
  const auto var = Must(Variable<float>::Create(device, table({1, 2, 3, 4})));
  const auto m = Must(Variable<float>::Create(device, table({4, -4, 2, 0})));
  const AnyTensor lr = scalar(0.25);
  const AnyTensor beta1 = scalar(0.5);
  const AnyTensor beta2 = scalar(0.75);

  SECTION("dense") {
    const char* op = GENERATE("ResourceApplyLion", "ResourceApplyLionList");
    Must(RunOp(op, {var.handle(), m.handle(), lr, beta1, beta2, table({-2, 2, -2, 8})}));
    CHECK(ValuesOf(var) == std::vector{0.75F, 2.25F, 3.0F, 3.75F});
    CHECK(ValuesOf(m) == std::vector{2.5F, -2.5F, 1.0F, 2.0F});
  }
  SECTION("sparse, with a row twice") {
    const AnyTensor rows = Must(Tensor<int32_t>::Create(kHost, {2}, {1, 1}));
    Must(RunOp("ResourceSparseApplyLion",
               {var.handle(), m.handle(), lr, beta1, beta2, table({-2, 8, -4, -1}), rows}));
    CHECK(ValuesOf(var) == std::vector{1.0F, 2.0F, 3.25F, 3.5F});
    CHECK(ValuesOf(m) == std::vector{4.0F, -4.0F, -0.25F, 1.25F});
  }
}

}  // namespace
}  // namespace tenon
