#include "tenon/variable_ops/slice_plan.h"

#include <catch2/catch_test_macros.hpp>

namespace tenon::plugin {
namespace {

using Numbers = std::vector<int64_t>;
using enum SlicePlan::Operand;
using enum SlicePlan::Primitive;

SlicePlan MakePlan(const Numbers& dims, const Numbers& begin, const Numbers& end,
                   const Numbers& strides, const Numbers& value_dims) {
  Result<SliceLayout> layout = ResolveSlice({begin, end, strides}, dims);
  REQUIRE(layout.ok());
  REQUIRE(BroadcastValue(value_dims, *layout));
  return PlanSlice(*layout, std::accumulate(value_dims.begin(), value_dims.end(), int64_t{1},
                                            std::multiplies()));
}

TEST_CASE("a contiguous slice is one segment, at any rank and size") {
  const SlicePlan plan = MakePlan({9, 1 << 20, 1 << 12}, {2}, {7}, {1}, {5, 1 << 20, 1 << 12});
  CHECK(plan.primitive == kMap);
  CHECK(plan.operand == kValue);
  CHECK(plan.CountBlocks() == 1);
  CHECK(plan.CountSegmentsPerBlock() == 1);
  CHECK(plan.range_offset == int64_t{2} << 32);
  CHECK(plan.range_size == int64_t{5} << 32);
}

TEST_CASE("strided rows take one index each") {
  const SlicePlan plan = MakePlan({1000, 4, 8}, {999}, {0}, {-3}, {333, 4, 8});
  CHECK(plan.primitive == kScatter);
  CHECK(plan.block_size == 32);
  CHECK(plan.CountBlocks() == 333);
  CHECK(plan.range_offset == int64_t{3} * 32);
  CHECK(plan.first_block_offset == int64_t{996} * 32);
}

TEST_CASE("runs that no row size fits are segments if they are long") {
  CHECK(MakePlan({50, 101}, {0, 1}, {50, 101}, {1, 1}, {50, 100}).primitive == kMap);
  const SlicePlan plan = MakePlan({50, 10}, {0, 1}, {50, 7}, {1, 1}, {50, 6});
  CHECK(plan.primitive == kScatter);
  CHECK(plan.block_size == 2);
}

TEST_CASE("a broadcast scalar or row needs no temporary of the slice's size") {
  const SlicePlan fill = MakePlan({int64_t{1} << 33}, {}, {}, {}, {});
  CHECK(fill.operand == kRepeatedScalar);
  CHECK(fill.operand_size == SlicePlan::kMaxRepeatCount);
  CHECK(MakePlan({1000, 8}, {0}, {1000}, {2}, {8}).operand == kValue);
  CHECK(MakePlan({1000, 101}, {0, 1}, {1000, 101}, {1, 1}, {100}).operand == kValue);
  CHECK(MakePlan({1000, 8}, {}, {}, {}, {1000, 1}).operand == kExpandedValue);
}

TEST_CASE("offsets can be listed from any position") {
  const std::vector<SliceAxis> axes = {{2, -100}, {2, 10}, {3, 2}};
  const Numbers expected = {100, 102, 104, 110, 112, 114, 0, 2, 4, 10, 12, 14};
  for (int64_t first = 0; first < std::ssize(expected); ++first) {
    Numbers offsets(expected.size() - first);
    FillOffsets(axes, &SliceAxis::variable_stride, 100, first, offsets);
    CHECK(offsets == Numbers(expected.begin() + first, expected.end()));
  }
}

TEST_CASE("the extents of an empty variable may overflow when multiplied") {
  const Numbers begin = {0, 5};
  const Numbers end = {0, 9};
  const Numbers strides = {1, 2};
  constexpr int64_t kHuge = int64_t{1} << 62;
  Result<SliceLayout> layout = ResolveSlice({begin, end, strides}, Numbers{0, kHuge, kHuge});
  REQUIRE(layout.ok());
  CHECK(layout->GetShape() == Numbers{0, 2, kHuge});
}

}  // namespace
}  // namespace tenon::plugin
