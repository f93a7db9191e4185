#include "tenon/reference/fill.h"

#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <set>

#include "tenon/reference/compare.h"

namespace tenon::reference {
namespace {

std::set<double> ValuesOf(const Array& array) {
  std::set<double> values;
  for (int64_t i = 0; i < array.size(); ++i) values.insert(array.Get(i));
  return values;
}

TEST_CASE("the seed decides the data") {
  CHECK(RandomBits(Type::kUint64, {1}, 0).Text(0) == std::to_string(0xe220a8397b1dcdaf));
  for (const Type type : kAllTypes) {
    CHECK_FALSE(DiffBits(RandomValues(type, {64}, 1), RandomValues(type, {64}, 1)));
    CHECK(DiffBits(RandomValues(type, {64}, 1), RandomValues(type, {64}, 2)));
  }
}

TEST_CASE("random data keeps to its range") {
  CHECK(ValuesOf(RandomBits(Type::kBool, {100}, 1)) == std::set<double>{0, 1});
  CHECK(ValuesOf(RandomUniform(Type::kInt32, {100}, -1, 1, 1)) == std::set<double>{-1, 0, 1});

  const std::set<double> bytes = ValuesOf(RandomValues(Type::kInt8, {10000}, 1));
  CHECK(bytes.size() == 255);
  CHECK_FALSE(bytes.contains(0));

  CHECK(std::ranges::all_of(ValuesOf(RandomValues(Type::kHalf, {1000}, 1)),
                            [](double x) { return std::abs(x) >= 0.25 && std::abs(x) <= 8; }));
  CHECK(std::ranges::all_of(ValuesOf(RandomUniform(Type::kFloat, {1000}, 2, 3, 1)),
                            [](double x) { return x >= 2 && x <= 3; }));
}

TEST_CASE("indices repeat unless they are distinct") {
  const std::vector<int64_t> pair = RandomIndices(2, 1000, 1);
  CHECK(pair[0] == pair[1]);
  CHECK(std::ranges::is_permutation(RandomDistinctIndices(6, 6, 1), Shape{0, 1, 2, 3, 4, 5}));
  CHECK(RandomIndices(0, 0, 1).empty());
  CHECK_THROWS(RandomDistinctIndices(3, 2, 1));
}

}  // namespace
}  // namespace tenon::reference
