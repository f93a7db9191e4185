#include "tenon/reference/array.h"

#include <catch2/catch_test_macros.hpp>
#include <stdexcept>

namespace tenon::reference {
namespace {

TEST_CASE("a new array holds zeros") {
  const Array array(Type::kFloat, {2, 3});
  CHECK(array.Describe() == "float32[2,3]");
  CHECK(array.size() == 6);
  CHECK(array.bytes().size() == 24);
  CHECK(array.Get(5) == 0);
  CHECK(Array(Type::kBool, {}).size() == 1);
  CHECK(Array(Type::kComplex128, {3, 0}).bytes().empty());
}

TEST_CASE("values are rounded to the type") {
  CHECK(Array::Scalar(Type::kHalf, 2049).Get(0) == 2048);
  CHECK(Array::Scalar(Type::kBfloat16, 259).Get(0) == 260);
  CHECK(Array::Scalar(Type::kInt8, 2.5).Get(0) == 2);
  CHECK(Array::Scalar(Type::kInt8, -300).Get(0) == -128);
  CHECK(Array::Scalar(Type::kBool, 0.25).Get(0) == 1);
}

TEST_CASE("an element's text is exact") {
  CHECK(Array::Scalar(Type::kFloat, 0.1).Text(0) == "0.1");
  CHECK(Array::Scalar(Type::kHalf, -0.0).Text(0) == "-0");
  CHECK(Array::Scalar(Type::kUint64, 1e30).Text(0) == "18446744073709551615");
  CHECK(Array::Of(Type::kComplex64, {1}, {1, -2}).Text(0) == "(1, -2)");
  CHECK(Array::Scalar(Type::kBool, 1).Text(0) == "true");
  CHECK(Array::OfIntegers(Type::kInt64, {}, Shape{9007199254740993}).Text(0) == "9007199254740993");
}

TEST_CASE("a misused array throws") {
  CHECK_THROWS_AS(Array(Type::kFloat, {-1}), std::invalid_argument);
  CHECK_THROWS_AS(Array::Of(Type::kFloat, {1}, {1, 2}), std::invalid_argument);
  CHECK_THROWS_AS(Array(Type::kFloat, {2}).Get(2), std::invalid_argument);
}

}  // namespace
}  // namespace tenon::reference
