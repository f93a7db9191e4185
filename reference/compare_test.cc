#include "tenon/reference/compare.h"

#include <catch2/catch_test_macros.hpp>
#include <cmath>

namespace tenon::reference {
namespace {

Array Float(double value) { return Array::Scalar(Type::kFloat, value); }

TEST_CASE("a difference names its place and its extent") {
  const Array expected = Array::Of(Type::kFloat, {2, 3}, {1, 2, 3, 4, 5, 6});
  CHECK(DiffBits(expected, Array::Of(Type::kFloat, {2, 3}, {1, 2, 3, 4.5, 5, 0})) ==
        "float32[2,3] at [1,0]: expected 4, actual 4.5 (2 of 6 elements differ)");
  CHECK(DiffBits(expected, Array(Type::kInt32, {6})) == "expected float32[2,3], actual int32[6]");
}

TEST_CASE("NaNs differ only in bits, and zeros in value too") {
  Array other_nan = Float(NAN);
  other_nan.bytes()[0] = std::byte{1};
  CHECK(DiffBits(Float(NAN), other_nan) ==
        "float32[] at []: expected nan 0x7fc00000, actual nan 0x7fc00001 (1 of 1 elements differ)");
  CHECK_FALSE(DiffValues(Float(NAN), other_nan));
  CHECK(DiffValues(Float(0.0), Float(-0.0)));
  CHECK_FALSE(DiffWithin(Float(0.0), Float(-0.0), {}));
}

TEST_CASE("a tolerance covers only finite floating values") {
  const Tolerance tolerance = {.relative = 0.25, .absolute = 1};
  CHECK_FALSE(DiffWithin(Float(8), Float(11), tolerance));
  CHECK(DiffWithin(Float(8), Float(11.5), tolerance));
  CHECK(DiffWithin(Float(8), Float(NAN), tolerance));
  CHECK(DiffWithin(Float(INFINITY), Float(8), tolerance));
  CHECK_FALSE(DiffWithin(Float(INFINITY), Float(INFINITY), tolerance));
  CHECK(DiffWithin(Array::Scalar(Type::kInt32, 8), Array::Scalar(Type::kInt32, 9), tolerance));

  const Array complex = Array::Of(Type::kComplex64, {}, {8, 0});
  CHECK_FALSE(DiffWithin(complex, Array::Of(Type::kComplex64, {}, {8, 3}), tolerance));
  CHECK(DiffWithin(complex, Array::Of(Type::kComplex64, {}, {9, 3}), tolerance));
}

}  // namespace
}  // namespace tenon::reference
