#include "tenon/reference/elementwise.h"

#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <string>

namespace tenon::reference {
namespace {

std::string Result(Combine combine, Type type, double a, double b) {
  return Apply(combine, Array::Scalar(type, a), Array::Scalar(type, b)).Text(0);
}

TEST_CASE("integers wrap") {
  CHECK(Result(Combine::kAdd, Type::kInt8, 127, 1) == "-128");
  CHECK(Result(Combine::kSub, Type::kUint32, 0, 1) == "4294967295");
  CHECK(Result(Combine::kMul, Type::kUint16, 65535, 65535) == "1");
  CHECK(Result(Combine::kDiv, Type::kInt32, -7, 2) == "-3");
  CHECK(Result(Combine::kDiv, Type::kInt64, -0x1p63, -1) == "-9223372036854775808");
  CHECK(Result(Combine::kDiv, Type::kUint8, 254, 255) == "0");
}

TEST_CASE("narrow floats round to even") {
  CHECK(Result(Combine::kAdd, Type::kHalf, 2048, 1) == "2048");
  CHECK(Result(Combine::kAdd, Type::kHalf, 2048, 3) == "2052");
  CHECK(Result(Combine::kMul, Type::kBfloat16, 17, 17) == "288");
}

TEST_CASE("minimum and maximum keep the first operand unless the second is beyond it") {
  CHECK(Result(Combine::kMin, Type::kHalf, 1, -2) == "-2");
  CHECK(Result(Combine::kMax, Type::kInt8, -2, 1) == "1");
  CHECK(Result(Combine::kMin, Type::kFloat, 1, NAN) == "1");
  CHECK(Result(Combine::kMax, Type::kFloat, NAN, 1) == "nan");
  CHECK(Result(Combine::kMax, Type::kFloat, -0.0, 0.0) == "-0");
}

TEST_CASE("complex numbers multiply and divide") {
  const Array b = Array::Of(Type::kComplex64, {}, {3, 4});
  const Array product = Apply(Combine::kMul, Array::Of(Type::kComplex64, {}, {1, 2}), b);
  CHECK(product.Text(0) == "(-5, 10)");
  CHECK(Apply(Combine::kDiv, product, b).Text(0) == "(1, 2)");
}

TEST_CASE("an undefined combination throws") {
  CHECK(Result(Combine::kUpdate, Type::kBool, 0, 1) == "true");
  CHECK_THROWS(Result(Combine::kAdd, Type::kBool, 0, 1));
  CHECK_THROWS(Result(Combine::kMin, Type::kComplex64, 0, 1));
  CHECK_THROWS(Result(Combine::kDiv, Type::kInt32, 1, 0));
  CHECK_THROWS(Apply(Combine::kAdd, Array(Type::kFloat, {2}), Array(Type::kFloat, {1, 2})));
}

}  // namespace
}  // namespace tenon::reference
