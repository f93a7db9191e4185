#include "tenon/reference/slice.h"

#include <catch2/catch_test_macros.hpp>
#include <limits>
#include <stdexcept>

namespace tenon::reference {
namespace {

using Values = std::vector<double>;

// Assigns 1, 2, 3 and so on to a slice of zeros.
Values AssignSequence(const Shape& shape, const Slice& slice, const Shape& value_shape) {
  Array value(Type::kFloat, value_shape);
  for (int i = 0; i < value.size(); ++i) value.Set(i, i + 1);
  Array params(Type::kFloat, shape);
  AssignSlice(params, slice, value);
  Values result(params.size());
  for (int i = 0; i < params.size(); ++i) result[i] = params.Get(i);
  return result;
}

TEST_CASE("ranges count from either end, and are clamped") {
  constexpr int64_t kLowest = std::numeric_limits<int64_t>::min();
  CHECK(AssignSequence({5}, {{1}, {-1}, {2}}, {2}) == Values{0, 1, 0, 2, 0});
  CHECK(AssignSequence({5}, {{-9}, {9}, {3}}, {2}) == Values{1, 0, 0, 2, 0});
  CHECK(AssignSequence({5}, {{9}, {0}, {-2}}, {2}) == Values{0, 0, 2, 0, 1});
  CHECK(AssignSequence({4}, {{3}, {kLowest}, {kLowest}}, {}) == Values{0, 0, 0, 1});
  CHECK(AssignSequence({3}, {{2}, {2}, {1}}, {7}) == Values{0, 0, 0});
}

TEST_CASE("each mask changes its entry") {
  CHECK(AssignSequence({3}, {{1}, {1}, {-1}, 1, 1}, {3}) == Values{3, 2, 1});
  CHECK(AssignSequence({2, 2}, {.begin = {-1}, .end = {0}, .strides = {1}, .shrink_axis_mask = 1},
                       {2}) == Values{0, 0, 1, 2});
  // [..., newaxis, 1:]
  const Slice slice = {{0, 0, 1}, {0, 0, 0}, {0, 0, 1}, 0, 4, 1, 2};
  CHECK(GetSliceShape({2, 4, 3}, slice) == Shape{2, 4, 1, 2});
  CHECK(AssignSequence({2, 2}, slice, {2, 1, 1}) == Values{0, 1, 0, 2});
}

TEST_CASE("the value is broadcast to the slice") {
  CHECK(AssignSequence({2, 2}, {}, {}) == Values{1, 1, 1, 1});
  CHECK(AssignSequence({2, 2}, {}, {2, 1}) == Values{1, 1, 2, 2});
  CHECK(AssignSequence({2, 2}, {}, {1, 1, 2}) == Values{1, 2, 1, 2});
}

TEST_CASE("a slice that TensorFlow refuses throws") {
  CHECK_THROWS_AS(AssignSequence({2}, {}, {2, 2}), std::invalid_argument);
  CHECK_THROWS_AS(AssignSequence({2}, {{0}, {1}, {0}}, {}), std::invalid_argument);
  CHECK_THROWS_AS(AssignSequence({}, {{0}, {1}, {1}}, {}), std::invalid_argument);
  CHECK_THROWS_AS(AssignSequence({2}, {{2}, {3}, {1}, 0, 0, 0, 0, 1}, {}), std::invalid_argument);
}

}  // namespace
}  // namespace tenon::reference
