#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cstdint>
#include <vector>

#include "tenon/host/op.h"
#include "tenon/tools/test_support.h"
#include "tenon/variable_ops/slice_plan.h"

namespace tenon {
namespace {

using plugin::SlicePlan;

// Assigns `value` to variable[:, 1:].
absl::Status AssignColumns(const AnyVariable& variable, const AnyTensor& value) {
  const auto make_vector = [](int32_t a, int32_t b) {
    return Must(Tensor<int32_t>::Create(kHost, {2}, {a, b}));
  };
  return RunOp("ResourceStridedSliceAssign",
               {variable.handle(), make_vector(0, 1), make_vector(0, 0), make_vector(1, 1), value},
               {{"end_mask", 3}})
      .status();
}

// BUILD gives the plugin a Scatter that is out of memory on its second call.
TEST_CASE("a failure in a later call of a primitive leaves the variable unchanged") {
  constexpr int64_t kRowCount = SlicePlan::kMaxRowCount + 1;
  const auto variable = Must(Variable<int8_t>::Create(
      TestDevice("FAULTY"),
      Must(Tensor<int8_t>::Create(kHost, {kRowCount, 2}, std::vector<int8_t>(2 * kRowCount)))));
  const auto one = Must(Tensor<int8_t>::Create(kHost, {}, {1}));
  CHECK(absl::IsResourceExhausted(AssignColumns(variable, one)));
  CHECK(std::ranges::count(ValuesOf(variable), 1) == 0);
  Must(AssignColumns(variable, one));
  CHECK(std::ranges::count(ValuesOf(variable), 1) == kRowCount);
}

TEST_CASE("segments and expanded rows continue from one call to the next") {
  // The slice has one segment too many for a call, and its value expands to even more rows.
  constexpr int64_t kRowCount = SlicePlan::kMaxSegmentCount + 1;
  constexpr int64_t kRowSize = 33;
  std::vector<int8_t> column(kRowCount);
  std::vector<int8_t> expected(kRowCount * kRowSize, -1);
  const auto variable = Must(Variable<int8_t>::Create(
      TestDevice("FAULTY"), Must(Tensor<int8_t>::Create(kHost, {kRowCount, kRowSize}, expected))));
  for (int64_t row = 0; row < kRowCount; ++row) {
    column[row] = static_cast<int8_t>(row % 127);
    std::fill_n(&expected[row * kRowSize + 1], kRowSize - 1, column[row]);
  }
  Must(AssignColumns(variable, Must(Tensor<int8_t>::Create(kHost, {kRowCount, 1}, column))));
  CHECK(std::ranges::equal(ValuesOf(variable), expected));
}

}  // namespace
}  // namespace tenon
