#include "tenon/kernel_api/float16.h"

#include <bit>
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <limits>

namespace tenon {
namespace {

template <class T>
float ValueOf(int bits) {
  return static_cast<float>(std::bit_cast<T>(static_cast<uint16_t>(bits)));
}

TEST_CASE("known values") {
  CHECK(ValueOf<Half>(0x3C00) == 1);
  CHECK(ValueOf<Half>(0x8001) == -0x1p-24F);
  CHECK(ValueOf<Half>(0x7BFF) == 65504);
  CHECK(Half(65519.0F).bits == 0x7BFF);
  CHECK(Half(65520.0F).bits == 0x7C00);
  CHECK(ValueOf<BFloat16>(0xBFC0) == -1.5F);
  CHECK(BFloat16(std::numeric_limits<float>::max()).bits == 0x7F80);
}

TEMPLATE_TEST_CASE("each gap between values rounds to nearest, ties to even", "", Half, BFloat16) {
  for (int bits = 0; std::isfinite(ValueOf<TestType>(bits + 1)); ++bits) {
    const float low = ValueOf<TestType>(bits);
    const float high = ValueOf<TestType>(bits + 1);
    const float middle = low + (high - low) / 2;
    REQUIRE(TestType(-low).bits == (bits | 0x8000));
    REQUIRE(TestType(std::nextafter(middle, low)).bits == bits);
    REQUIRE(TestType(middle).bits == bits + bits % 2);
    REQUIRE(TestType(std::nextafter(middle, high)).bits == bits + 1);
  }
}

TEMPLATE_TEST_CASE("a NaN stays one whatever its payload", "", Half, BFloat16) {
  for (const uint32_t word : {0x7F80'0001U, 0x7FFF'FFFFU, 0xFFFF'FFFFU}) {
    CHECK(std::isnan(static_cast<float>(TestType(std::bit_cast<float>(word)))));
  }
}

}  // namespace
}  // namespace tenon
