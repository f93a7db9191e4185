#include "tenon/reference/interval.h"

#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <limits>
#include <vector>

namespace tenon::reference {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr Precision kFloat = {0x1p-20, 0x1p-126, std::numeric_limits<float>::max()};

Interval MakeInterval(double value) { return {value, &kFloat}; }

TEST_CASE("an operation's bounds are relative to its result") {
  const Interval product = MakeInterval(3e-6) * MakeInterval(1e-6);
  CHECK(product.Contains(3.000002e-12));
  CHECK_FALSE(product.Contains(3.00001e-12));
  CHECK_FALSE(product.Contains(0));
  CHECK_FALSE(product.has_nan());
  CHECK((MakeInterval(0) * MakeInterval(5)).ToString() == "[0, 0]");
}

TEST_CASE("a result may underflow to zero or overflow to infinity, but keeps its sign") {
  const Interval tiny = MakeInterval(1e-20) * MakeInterval(1e-20);
  CHECK((tiny.low() == 0 && tiny.Contains(1e-40) && !tiny.Contains(1e-39)));
  CHECK((MakeInterval(1) / tiny).low() > 0);
  const Interval huge = MakeInterval(-1e30) * MakeInterval(1e30);
  CHECK((huge.Contains(-kInfinity) && !huge.Contains(-1e38)));
  CHECK((huge * 0).ToString() == "[-0, -0] or NaN");
  CHECK((MakeInterval(1e38) / MakeInterval(1e38)).Contains(0));
}

TEST_CASE("a comparison that rounding can decide selects both branches") {
  const Interval one = MakeInterval(0.5) + MakeInterval(0.5);
  CHECK(SelectIfGreater(one, 0.5, 7, 9).ToString() == "[7, 7]");
  CHECK(SelectIfGreater(one, 1, 7, 9).ToString() == "[7, 9]");
  CHECK(SelectIfGreater(MakeInterval(kNaN), 1, 7, 9).ToString() == "[9, 9]");
  CHECK(Sign(one - 1).ToString() == "[-1, 1]");
}

TEST_CASE("the bounds contain float32's result for any values within the operands") {
  std::vector<float> values = {0, std::numeric_limits<float>::quiet_NaN()};
  for (const float magnitude : {1e-44F, 1e-20F, 0.3F, 7.0F, 3e38F, HUGE_VALF})
    values.insert(values.end(), {magnitude, -magnitude});
  int miss_count = 0;
  for (const float a : values) {
    for (const float b : values) {
      for (const float other : values) {
        // One operand at a time is a wide interval.
        for (const auto& [x, y] :
             {std::pair(AllowEither(MakeInterval(a), MakeInterval(other)), MakeInterval(b)),
              std::pair(MakeInterval(a), AllowEither(MakeInterval(b), MakeInterval(other)))}) {
          miss_count += !(x + y).Contains(a + b) + !(x - y).Contains(a - b) +
                        !(x * y).Contains(a * b) + !(x / y).Contains(a / b) +
                        !Sqrt(x).Contains(std::sqrt(a)) + !Abs(x).Contains(std::abs(a)) +
                        !Max(x, y).Contains(a < b ? b : a);
        }
      }
    }
  }
  CHECK(miss_count == 0);
}

}  // namespace
}  // namespace tenon::reference
