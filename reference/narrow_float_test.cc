#include "tenon/reference/narrow_float.h"

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <cstdint>

namespace tenon::reference {
namespace {

TEST_CASE("narrow floats have their well-known encodings") {
  CHECK(Half::Round(1).bits == 0x3c00);
  CHECK(Half::Round(-2).bits == 0xc000);
  CHECK(Half::Round(-0.0).bits == 0x8000);
  CHECK(Half::Round(0x1p-24).bits == 0x0001);
  CHECK(Half::Round(65519).bits == 0x7bff);
  CHECK(Half::Round(65520).bits == 0x7c00);
  CHECK(Half::Round(-1e300).bits == 0xfc00);
  CHECK(Bfloat16::Round(1).bits == 0x3f80);
  CHECK(Bfloat16::Round(0x1p-133).bits == 0x0001);
  CHECK(Bfloat16::Round(INFINITY).bits == 0x7f80);
  CHECK(std::isnan(Half::Round(NAN).Value()));
  CHECK(std::isnan(Bfloat16::Round(NAN).Value()));
}

TEMPLATE_TEST_CASE("rounding is to nearest, ties to even, between all neighbours", "", Half,
                   Bfloat16) {
  int wrong = 0;
  for (uint16_t low = 0, high = 1; std::isfinite(TestType{high}.Value()); ++low, ++high) {
    const double value = TestType{low}.Value();
    const double tie = (value + TestType{high}.Value()) / 2;
    wrong += TestType::Round(value).bits != low;
    wrong += TestType::Round(-value).Value() != -value;
    wrong += TestType::Round(std::nextafter(tie, 0.0)).bits != low;
    wrong += TestType::Round(tie).bits != (low % 2 == 0 ? low : high);
    wrong += TestType::Round(std::nextafter(tie, 2 * tie)).bits != high;
  }
  CHECK(wrong == 0);
}

}  // namespace
}  // namespace tenon::reference
