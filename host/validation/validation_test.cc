#include "tenon/host/validation/validation.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "tenon/host/op.h"
#include "tenon/tools/test_support.h"

namespace tenon::validation {
namespace {

using Catch::Matchers::ContainsSubstring;

// BUILD sets TENON_VALIDATE=shadow, and gives the plugin an int8 add that saturates.
TEST_CASE("the shadow names the first op that differs") {
  const auto pair = [](int8_t a, int8_t b) {
    return Must(Tensor<int8_t>::Create(kHost, {2}, {a, b}));
  };
  const auto variable = Must(Variable<int8_t>::Create(TestDevice("FAULTY"), pair(1, 100), "w"));
  Must(variable.AssignAdd(pair(1, 20)));
  CHECK(TakeFindings().empty());
  CHECK_THAT(ErrorOf(variable.AssignAdd(pair(1, 20))),
             ContainsSubstring("AssignAddVariableOp on FAULTY:0") &&
                 ContainsSubstring("differs from the reference in variable 'w': int8[2] at [1]: "
                                   "expected -116, actual 127"));
  CHECK(TakeFindings().size() == 1);
}

TEST_CASE("an injection fails one step, and only while it lives") {
  Device& device = TestDevice("FAULTY");
  const auto make = [&] { return AnyTensor::Full(&device, DType::kFloat, {3}, 1).status(); };
  {
    const Injection injection(Injection::Kind::kAllocation, 1);
    Must(make());
    CHECK_FALSE(injection.has_fired());
    CHECK(absl::IsResourceExhausted(make()));
    CHECK(injection.has_fired());
    Must(make());
  }
  const Injection unused(Injection::Kind::kCopy, 5);
  Must(make());
}

TEST_CASE("a failed submission loses the device until the injection ends") {
  Device& device = TestDevice("FAULTY");
  const AnyTensor ones = Must(AnyTensor::Full(&device, DType::kFloat, {3}, 1));
  const AnyVariable variable = Must(AnyVariable::Create(device, ones, "v"));
  {
    const Injection injection(Injection::Kind::kSubmission, 0);
    variable.AssignAdd(ones).IgnoreError();  // It may return before the failure is known.
    CHECK_FALSE(device.Synchronize().ok());
    CHECK_FALSE(variable.AssignAdd(ones).ok());
    CHECK_FALSE(ones.To(kHost).ok());
  }
  Must(device.Synchronize());
}

TEST_CASE("an address is known to be a device's for as long as its buffer lives") {
  AnyTensor tensor = Must(AnyTensor::Full(&TestDevice("FAULTY"), DType::kFloat, {3}, 1));
  const auto* first = static_cast<const float*>(tensor.data());
  CHECK(IsDeviceAddress(first + 2));
  CHECK_FALSE(IsDeviceAddress(first + 3));
  tensor = AnyTensor();
  CHECK_FALSE(IsDeviceAddress(first));
}

}  // namespace
}  // namespace tenon::validation
