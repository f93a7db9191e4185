// Map, Scatter and Gather on a device, against ScalarMath.
#include <array>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <cstring>
#include <limits>
#include <map>
#include <random>
#include <string_view>
#include <vector>

#include "tenon/plugin_vulkan/plan.h"
#include "tenon/plugin_vulkan/testing/device.h"
#include "tenon/plugin_vulkan/testing/twin.h"
#include "tenon/variable_ops/rules/optimizers.h"

namespace tenon::vulkan {
namespace {

using plugin::Arithmetic;
using plugin::Optimizers;
using plugin::Scalars;
using plugin::Segment;
using Placement = Twin::Placement;
using enum Twin::Placement;

// One for all tests, so that each pipeline is made once.
Backend& Device() {
  static Backend* const backend = OpenFirstDevice().release();
  return *backend;
}

Twin RandomTwin(DType dtype, size_t count, Values values = Values::kModerate) {
  return Twin(Device(), dtype, RandomElements(dtype, count, values));
}

Segment TakeSegment(Twin& twin, const TwinRule& rule, int64_t count, Placement placement) {
  const plugin::Slots slots = twin.TakeSlots(rule, count, placement);
  return {slots, slots[0], twin.Take(count, placement), count};
}

plugin::RowUpdate TakeUpdate(Twin& twin, const TwinRule& rule, int64_t row_count, int64_t row_size,
                             std::span<const int64_t> rows, Placement placement) {
  return {.slots = twin.TakeSlots(rule, row_count * row_size, placement),
          .row_count = row_count,
          .row_size = row_size,
          .rows = rows,
          .operand = twin.Take(std::ssize(rows) * row_size, placement),
          .operand_stride = row_size};
}

std::vector<int64_t> RandomRows(size_t count, int64_t row_count) {
  std::mt19937 random(count);
  std::vector<int64_t> rows(count);
  for (int64_t& row : rows) row = std::uniform_int_distribution<int64_t>(0, row_count - 1)(random);
  return rows;
}

// Between them, the two settings take every branch of every formula.
Scalars ScalarsFor(const plugin::Rule& rule, bool other_setting) {
  std::map<std::string_view, double> values = {{"lr_power", -0.5}, {"l1", 0}};
  if (other_setting) values = {{"lr_power", -0.3}, {"l1", 0.125}};
  Scalars scalars = {};
  int count = 0;
  for (int input = rule.slots; input < rule.input_count(); ++input) {
    if (input == rule.operand_input()) continue;
    scalars[count++] = values.emplace(rule.spec.inputs[input], 0.9 - 0.07 * input).first->second;
  }
  if (!rule.spec.flag.empty()) scalars[count] = other_setting ? 1 : 0;
  return scalars;
}

// Vulkan asks less than IEEE 754 of division, roots and powers.
double ToleranceFor(DType dtype) {
  if (dtype == DType::kBFloat16) return 0x1p-7;
  if (dtype == DType::kHalf) return 0x1p-10;
  return dtype == DType::kFloat || dtype == DType::kComplex64 ? 1e-5 : 1e-13;
}

// Runs a rule once over a segment, and once over rows with duplicates.
void CheckRule(const TwinRule& rule, const Scalars& scalars, Values values, double tolerance) {
  Twin twin = RandomTwin(rule.routine.shader.dtype, 7000, values);
  twin.Map(rule, scalars, {TakeSegment(twin, rule, 1031, kAligned)});
  twin.Scatter(rule, scalars, TakeUpdate(twin, rule, 11, 19, RandomRows(13, 11), kUnaligned));
  twin.CheckSame(tolerance);
}

TEST_CASE("each arithmetic rule agrees with ScalarMath on each of its dtypes") {
  for (int index = 0; index < Arithmetic::kCount; ++index) {
    for (const DType dtype : kElementDTypes) {
      if (!Arithmetic::kRules[index].spec.dtypes.contains(dtype)) continue;
      CAPTURE(Arithmetic::kRules[index].name, NameOf(dtype));
      CheckRule(TwinRule::Find<Arithmetic>(index, dtype), {}, Values::kExtreme,
                index == Arithmetic::kDiv ? ToleranceFor(dtype) : 0);
    }
  }
}

TEST_CASE("each optimizer agrees with ScalarMath on each of its dtypes") {
  for (int index = 0; index < Optimizers::kCount; ++index) {
    const plugin::Rule& rule = Optimizers::kRules[index];
    for (const DType dtype : kElementDTypes) {
      if (!rule.spec.dtypes.contains(dtype)) continue;
      for (const bool other_setting : {false, true}) {
        CAPTURE(rule.name, NameOf(dtype), other_setting);
        CheckRule(TwinRule::Find<Optimizers>(index, dtype), ScalarsFor(rule, other_setting),
                  Values::kModerate, ToleranceFor(dtype));
      }
    }
  }
}

TEST_CASE("64-bit integers carry between their words, and divide exactly at every size") {
  const DType dtype = GENERATE(DType::kInt64, DType::kUInt64);
  std::vector<uint64_t> values;
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): the test repeats.
  for (int bit = 0; bit < 64; ++bit) {
    const uint64_t power = uint64_t{1} << bit;
    values.insert(values.end(),
                  {power, power + 1, 2 * power - 1, -power, power | random() % power});
  }
  // Every pair, and then multiples of each value with the remainders at either end.
  std::vector<uint64_t> left(Twin::kGuardBytes / 8);
  std::vector<uint64_t> right;
  for (const uint64_t a : values) {
    for (const uint64_t b : values) {
      left.insert(left.end(), {a, a / b * b, a / b * b - 1});
      right.insert(right.end(), 3, b);
    }
  }
  left.insert(left.end(), right.begin(), right.end());
  const auto bytes = std::as_bytes(std::span(left));

  for (int index = 0; index < Arithmetic::kCount; ++index) {
    if (!Arithmetic::kRules[index].spec.dtypes.contains(dtype)) continue;
    CAPTURE(Arithmetic::kRules[index].name, NameOf(dtype));
    const TwinRule rule = TwinRule::Find<Arithmetic>(index, dtype);
    Twin twin(Device(), dtype, {bytes.begin(), bytes.end()});
    twin.Map(rule, {}, {TakeSegment(twin, rule, std::ssize(right), kAligned)});
    twin.CheckSame();
  }
}

TEST_CASE("16-bit floats round to nearest even from every bit pattern") {
  const DType dtype = GENERATE(DType::kHalf, DType::kBFloat16);
  const TwinRule add = TwinRule::Find<Arithmetic>(Arithmetic::kAdd, dtype);
  constexpr int64_t kPatterns = 65'536;
  // The addend's pattern is at this distance: near ones give ties, overflow and subnormal halves.
  const int distance = GENERATE(0, 1, 0x0101, 0x0403, 0x2801, 0x8001, 0x8402);
  CAPTURE(NameOf(dtype), distance);

  // Arithmetic may flush subnormal floats, so the bfloat16 values that could lead to one are zeros.
  const auto pattern = [dtype](int bits) {
    const bool tiny = dtype == DType::kBFloat16 && (bits & 0x7FFF) < 0x0480;
    return static_cast<uint16_t>(tiny ? 0 : bits);
  };
  std::vector<uint16_t> elements(Twin::kGuardBytes / 2);
  for (int i = 0; i < kPatterns; ++i) elements.push_back(pattern(i));
  for (int i = 0; i < kPatterns; ++i) elements.push_back(pattern(i + distance));

  const auto bytes = std::as_bytes(std::span(elements));
  Twin twin(Device(), dtype, {bytes.begin(), bytes.end()});
  twin.Map(add, {}, {TakeSegment(twin, add, kPatterns, kAligned)});
  twin.CheckSame();
}

TEST_CASE("Pow and Exp of doubles are accurate over their whole range") {
  // With no gradient, and no regularization, Ftrl leaves -linear / Pow(accum, -lr_power).
  // PowerSign leaves var - Exp(logbase) where the gradient is 1.
  const auto first_slot_after = [](int rule, const Scalars& scalars, std::array<double, 4> values) {
    auto* array = static_cast<double*>(Device().Allocate(sizeof(values)));
    const Routine routine = Backend::Find<Optimizers>(rule, DType::kDouble);
    const Segment segment = {{array, array + 1, array + 2}, array, array + 3, 1};
    RequireOk(Device().Upload(array, values.data(), sizeof(values)));
    RequireOk(Device().Map(routine, scalars, {&segment, 1}));
    RequireOk(Device().Download(values.data(), array, sizeof(values)));
    RequireOk(Device().Synchronize());
    Device().Free(array);
    return values[0];
  };
  const auto inverse_pow = [&](double x, double power) {
    return first_slot_after(Optimizers::kFtrl, {1, 0, 0, -power, 0}, {0, x, -1, 0});
  };
  const auto exp = [&](double x) {
    return -first_slot_after(Optimizers::kPowerSign, {1, x, 1, 0}, {0, 1, 0, 1});
  };

  for (int i = -100; i <= 100; ++i) {
    CAPTURE(i);
    CHECK(std::abs(exp(7.07 * i) / std::exp(7.07 * i) - 1) < 1e-15);
    const double x = std::pow(1.9, i);
    CHECK(std::abs(inverse_pow(x, 0.37) * std::pow(x, 0.37) - 1) < 1e-14);
    const double extreme = std::pow(900.0, i);
    CHECK(std::abs(inverse_pow(extreme, 0.9) * std::pow(extreme, 0.9) - 1) < 2e-13);
  }
  CHECK(exp(709.9) == std::numeric_limits<double>::infinity());
  CHECK(exp(1e300) == std::numeric_limits<double>::infinity());
  CHECK(exp(-1e300) == 0);
  CHECK(inverse_pow(0, 0.3) == std::numeric_limits<double>::infinity());
  CHECK(inverse_pow(0, 0) == 1);
  CHECK(std::abs(inverse_pow(-2, 3) + 0.125) < 1e-15);
  CHECK(std::abs(inverse_pow(-2, 2) - 0.25) < 1e-15);
}

TEST_CASE("a segment of any size at any address leaves its neighbours intact") {
  const DType dtype = GENERATE(DType::kUInt8, DType::kUInt16, DType::kUInt32, DType::kUInt64);
  const Placement placement = GENERATE(kAligned, kUnaligned);
  CAPTURE(NameOf(dtype), placement);
  const TwinRule add = TwinRule::Find<Arithmetic>(Arithmetic::kAdd, dtype);
  Twin twin = RandomTwin(dtype, 70'000);

  std::vector<Segment> list;
  for (const int64_t count : {1, 2, 3, 4, 5, 7, 8, 15, 16, 17, 31, 33, 255, 2047, 2048, 2049}) {
    twin.Map(add, {}, {TakeSegment(twin, add, count, placement)});
    list.push_back(TakeSegment(twin, add, count, placement));

    Segment replacing = TakeSegment(twin, add, count, placement);
    replacing.source = twin.Take(count, placement);
    twin.Map(add, {}, {replacing});

    Segment doubling = TakeSegment(twin, add, count, placement);
    doubling.operand = doubling.source;
    list.push_back(doubling);
  }
  twin.Map(add, {}, list);
  twin.CheckSame();
}

TEST_CASE("a list may outgrow one table, and its segments may share words") {
  const TwinRule rule = TwinRule::Find<Optimizers>(Optimizers::kAdamWithAmsgrad, DType::kHalf);
  Twin twin = RandomTwin(DType::kHalf, 400'000);
  std::vector<Segment> list(kMaxListPieces + 3);
  for (int64_t i = 0; Segment& segment : list) {
    segment = TakeSegment(twin, rule, ++i % 5 + 1, kUnaligned);
  }
  twin.Map(rule, ScalarsFor(Optimizers::kRules[Optimizers::kAdamWithAmsgrad], false), list);
  twin.CheckSame(ToleranceFor(DType::kHalf));
}

TEST_CASE("duplicate rows apply in order and are rounded each time") {
  // The order shows in the last value that Update leaves, and in how sums round.
  const auto [index, dtype] = GENERATE(std::pair(Arithmetic::kUpdate, DType::kUInt8),
                                       std::pair(Arithmetic::kAdd, DType::kBFloat16),
                                       std::pair(Arithmetic::kAdd, DType::kFloat));
  const auto [row_size, placement] =
      GENERATE(std::pair(1, kUnaligned), std::pair(3, kUnaligned), std::pair(16, kAligned),
               std::pair(20, kAligned), std::pair(21, kAligned));
  const int64_t row_count = GENERATE(1, 5000);
  CAPTURE(index, NameOf(dtype), row_size, row_count);
  const TwinRule rule = TwinRule::Find<Arithmetic>(index, dtype);

  // More than lavapipe lets one invocation loop over.
  std::vector<int64_t> rows = RandomRows(70'000, row_count);
  for (size_t i = 0; i < rows.size(); i += 100) rows[i] = plugin::kSkipRow;
  Twin twin = RandomTwin(dtype, (row_count + rows.size()) * row_size + 200);
  twin.Scatter(rule, {}, TakeUpdate(twin, rule, row_count, row_size, rows, placement));
  twin.CheckSame();
}

TEST_CASE("the longest formula gets through a whole dispatch of one row") {
  const TwinRule rule = TwinRule::Find<Optimizers>(Optimizers::kFtrlV2, DType::kDouble);
  const std::vector<int64_t> rows(kMaxScatterRows, 0);
  std::vector<std::byte> contents(8 * (3 * rows.size() + 100));
  for (size_t i = 0; i < contents.size() / 8; ++i) {
    const double value = 1 + std::sin(static_cast<double>(i)) / 2;
    std::memcpy(&contents[8 * i], &value, 8);
  }
  Twin twin(Device(), DType::kDouble, contents);
  twin.Scatter(rule, ScalarsFor(Optimizers::kRules[Optimizers::kFtrlV2], true),
               TakeUpdate(twin, rule, 1, 3, rows, kUnaligned));
  twin.CheckSame(1e-11);
}

TEST_CASE("one row of the operand can serve every index") {
  const TwinRule add = TwinRule::Find<Arithmetic>(Arithmetic::kAdd, DType::kUInt16);
  Twin twin = RandomTwin(DType::kUInt16, 100'000);
  const std::vector<int64_t> rows = RandomRows(kMaxScatterRows + 10, 300);
  plugin::RowUpdate update = TakeUpdate(twin, add, 300, 11, rows, kUnaligned);
  update.operand_stride = 0;
  twin.Scatter(add, {}, update);
  twin.CheckSame();
}

TEST_CASE("gather copies rows of any size") {
  const int64_t row_bytes = GENERATE(1, 2, 3, 4, 7, 12, 16, 17, 48, 5000);
  const Placement placement = GENERATE(kAligned, kUnaligned);
  CAPTURE(row_bytes, placement);
  const std::vector<int64_t> rows = RandomRows(row_bytes < 16 ? kMaxGatherRows + 5 : 70, 41);
  const int64_t dest_bytes = std::ssize(rows) * row_bytes;
  Twin twin = RandomTwin(DType::kUInt8, dest_bytes + 41 * row_bytes + 200);
  twin.Gather({.dest = twin.Take(dest_bytes, placement),
               .source = twin.Take(41 * row_bytes, placement),
               .row_bytes = row_bytes,
               .rows = rows});
  twin.CheckSame();
}

TEST_CASE("each primitive goes past 65,535 workgroups") {
  const TwinRule add = TwinRule::Find<Arithmetic>(Arithmetic::kAdd, DType::kUInt64);
  constexpr int64_t kCount = kMaxDispatchBytes / 8 + 2;
  Twin twin = RandomTwin(DType::kUInt64, 2 * kCount + 100);
  void* a = twin.Take(kCount, kAligned);
  void* b = twin.Take(kCount, kAligned);
  const std::array<int64_t, 1> row = {0};

  twin.Map(add, {}, {{{a}, a, b, kCount}});
  twin.Map(add, {}, {TakeSegment(twin, add, 3, kAligned), {{b}, b, a, kCount}});
  twin.Scatter(add, {}, {{a}, 1, kCount, row, b, kCount});
  twin.Gather({b, a, 8 * kCount, row});
  twin.CheckSame();
}

}  // namespace
}  // namespace tenon::vulkan
