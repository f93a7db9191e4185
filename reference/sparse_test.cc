#include "tenon/reference/sparse.h"

#include <catch2/catch_test_macros.hpp>
#include <initializer_list>
#include <vector>

#include "tenon/reference/compare.h"

namespace tenon::reference {
namespace {

using Indices = std::vector<int64_t>;

Array Halves(const Shape& shape, std::initializer_list<double> values) {
  return Array::Of(Type::kHalf, shape, values);
}

Array Table() { return Halves({2, 3}, {1, 2, 3, 4, 5, 6}); }

TEST_CASE("Gather selects rows, or within each batch") {
  CHECK_FALSE(DiffBits(Halves({3}, {4, 5, 6}), Gather(Table(), {}, Indices{1})));
  CHECK_FALSE(
      DiffBits(Halves({2, 2}, {3, 1, 5, 5}), Gather(Table(), {2, 2}, Indices{2, 0, 1, 1}, 1)));
  CHECK(Gather(Table(), {0}, {}).Describe() == "float16[0,3]");
  CHECK_THROWS(Gather(Table(), {2, 1}, Indices{3, 0}, 1));
}

TEST_CASE("GatherNd selects by position") {
  CHECK_FALSE(DiffBits(Halves({2}, {6, 2}), GatherNd(Table(), {2, 2}, Indices{1, 2, 0, 1})));
  CHECK_FALSE(DiffBits(Table(), GatherNd(Table(), {0}, {})));
  CHECK_THROWS(GatherNd(Table(), {2}, Indices{0, 3}));
}

TEST_CASE("duplicates apply in order, and each is rounded") {
  Array params = Halves({2}, {2048, 0});
  Scatter(Combine::kAdd, params, Indices{0, 0}, Halves({2}, {1, 1}));
  Scatter(Combine::kUpdate, params, Indices{1, 1}, Halves({2}, {7, 8}));
  CHECK_FALSE(DiffBits(Halves({2}, {2048, 8}), params));
}

TEST_CASE("a scalar update reaches whole rows") {
  Array params = Table();
  Scatter(Combine::kMul, params, Indices{1, 1}, Halves({}, {2}));
  CHECK_FALSE(DiffBits(Halves({2, 3}, {1, 2, 3, 16, 20, 24}), params));
  CHECK_THROWS(Scatter(Combine::kMul, params, Indices{2}, Halves({}, {2})));
}

TEST_CASE("ScatterNd skips a position that is out of range on any axis") {
  Array params = Table();
  ScatterNd(Combine::kSub, params, {3, 2}, Indices{0, 3, 1, 1, 1, -1}, Halves({3}, {9, 5, 9}));
  CHECK_FALSE(DiffBits(Halves({2, 3}, {1, 2, 3, 4, 0, 6}), params));
}

}  // namespace
}  // namespace tenon::reference
