// Plans for sizes that no test could allocate. Their addresses are never followed.
#include "tenon/plugin_vulkan/plan.h"

#include <array>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cstring>
#include <vector>

namespace tenon::vulkan {
namespace {

using plugin::Segment;

constexpr Address kA = Address{1} << 40;
constexpr Address kB = Address{2} << 40;
constexpr Address kC = Address{3} << 40;
constexpr int64_t kHuge = (int64_t{1} << 32) + 5;

void* Pointer(Address address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

Segment InPlace(Address slot, Address operand, int64_t count) {
  return {{Pointer(slot)}, Pointer(slot), Pointer(operand), count};
}

uint64_t FirstEntry(const Dispatch& dispatch) {
  uint64_t entry = 0;
  std::memcpy(&entry, dispatch.table.data(), sizeof(entry));
  return entry;
}

TEST_CASE("a segment past 2^32 elements is covered once, by dispatches that every device allows") {
  const Plan plan = PlanMap(DType::kHalf, {}, std::array{InPlace(kA, kB, kHuge)});
  uint64_t done = 0;
  for (const auto& [arguments, groups, table, footprint, repeats] : plan.dispatches) {
    REQUIRE(arguments.buffers.slots == std::array<Address, 4>{kA + done, 0, 0, 0});
    REQUIRE(arguments.buffers.operand == kB + done);
    REQUIRE(groups <= 65'535);
    REQUIRE(groups == DivideRoundingUp(arguments.bytes, kGroupBytes));
    done += arguments.bytes;
  }
  CHECK(done == 2 * kHuge);
}

TEST_CASE("a small segment is planned in the memory provided") {
  std::array<std::byte, 2 * sizeof(Dispatch)> stack;
  std::pmr::monotonic_buffer_resource memory(stack.data(), stack.size(),
                                             std::pmr::null_memory_resource());
  const Plan plan = PlanMap(DType::kFloat, {}, std::array{InPlace(kA, kB, 16)}, &memory);
  CHECK(plan.dispatches.get_allocator().resource() == &memory);
  CHECK(plan.dispatches.size() == 1);
}

TEST_CASE("a thousand segments are one dispatch") {
  std::vector<Segment> segments(1000);
  for (Address at = 0; Segment& segment : segments) {
    segment = InPlace(kA + at, kB - at, 256);
    at += 4096;
  }
  const Plan plan = PlanMap(DType::kFloat, {}, segments);
  REQUIRE(plan.dispatches.size() == 1);
  CHECK(plan.dispatches[0].groups == 1000);
  CHECK(plan.variant == Variant{Form::kList, true, true});

  segments[700].operand = Pointer(kB + 8);
  CHECK(PlanMap(DType::kHalf, {}, segments).variant == Variant{Form::kList, false, true});
  segments[300].count = 255;
  CHECK(PlanMap(DType::kHalf, {}, segments).variant == Variant{Form::kList, false, false});
}

TEST_CASE("rows are as aligned as their buffers and their size") {
  const auto variant_for = [](Address source, int64_t row_bytes) {
    const std::array<int64_t, 1> rows = {1};
    return PlanGather({Pointer(kA), Pointer(source), row_bytes, rows}).variant;
  };
  CHECK(variant_for(kB, 32) == Variant{Form::kGather, true, true});
  CHECK(variant_for(kB, 36) == Variant{Form::kGather, false, true});
  CHECK(variant_for(kB, 34) == Variant{Form::kGather, false, false});
  CHECK(variant_for(kB + 2, 32) == Variant{Form::kGather, false, false});
}

void CheckCovers(const Access& access, const Access& wanted) {
  CHECK(access.begin == wanted.begin);
  CHECK(access.end == wanted.end);
  CHECK(access.writes == wanted.writes);
}

TEST_CASE("each primitive declares the memory that it uses") {
  const std::array<int64_t, 3> rows = {7, 2, 5};
  SECTION("map") {
    const Segment segment = {{Pointer(kA), Pointer(kA + 4096)}, Pointer(kB), Pointer(kC), 10};
    const Footprint footprint = PlanMap(DType::kFloat, {}, {&segment, 1}).dispatches[0].footprint;
    CheckCovers(footprint.slots[0], Write(kA, 40));
    CheckCovers(footprint.slots[1], Write(kA + 4096, 40));
    CheckCovers(footprint.slots[2], {});
    CheckCovers(footprint.source, Read(kB, 40));
    CheckCovers(footprint.operand, Read(kC, 40));
  }
  SECTION("list") {
    const std::array list = {InPlace(kA + 400, kB, 10), InPlace(kA, kB + 800, 20)};
    const Footprint footprint = PlanMap(DType::kFloat, {}, list).dispatches[0].footprint;
    CheckCovers(footprint.slots[0], Write(kA, 440));
    CheckCovers(footprint.operand, Read(kB, 880));
  }
  SECTION("scatter") {
    const plugin::RowUpdate update = {{Pointer(kA), Pointer(kB)}, 9, 4, rows, Pointer(kC), 4};
    const Footprint footprint = PlanScatter(DType::kFloat, {}, update).dispatches[0].footprint;
    CheckCovers(footprint.slots[0], Write(kA, 144));
    CheckCovers(footprint.slots[1], Write(kB, 144));
    CheckCovers(footprint.operand, Read(kC, 48));
  }
  SECTION("gather") {
    const Footprint footprint =
        PlanGather({Pointer(kA), Pointer(kB), 100, rows}).dispatches[0].footprint;
    CheckCovers(footprint.slots[0], Write(kA, 300));
    CheckCovers(footprint.source, Read(kB + 200, 600));
  }
}

TEST_CASE("tiles cover every row once, in order, within the limits of a dispatch") {
  const uint64_t row_bytes =
      GENERATE(as<uint64_t>(), 1, 17, 20'001, kMaxDispatchBytes, kMaxDispatchBytes + 1, kHuge);
  const size_t indices = row_bytes < kMaxDispatchBytes ? 20'000 : 3;
  CAPTURE(row_bytes);
  uint64_t done = 0;
  for (const auto& [first_index, count, column, bytes] : TileRows(indices, row_bytes, 8192)) {
    REQUIRE(first_index * row_bytes + column == done);
    REQUIRE(count <= (bytes == row_bytes ? 8192 : 1));
    REQUIRE(GroupsForRows(count, bytes) <= 65'535);
    done += uint64_t{count} * bytes;
  }
  CHECK(done == indices * row_bytes);
}

TEST_CASE("the cost of a scatter goes by its distinct rows, wherever they are") {
  std::vector<int64_t> rows(1000, kHuge);
  rows[10] = 0;
  rows[20] = plugin::kSkipRow;
  const Plan plan =
      PlanScatter(DType::kFloat, {}, {{Pointer(kA)}, kHuge + 1, 512, rows, Pointer(kB), 512});
  REQUIRE(plan.dispatches.size() == 1);
  CHECK(plan.dispatches[0].groups == 2);
  CHECK(FirstEntry(plan.dispatches[0]) == kHuge * 2048);
}

TEST_CASE("a scatter that skips every row does nothing") {
  const std::array rows = {plugin::kSkipRow, plugin::kSkipRow};
  CHECK(PlanScatter(DType::kFloat, {}, {{Pointer(kA)}, 5, 1, rows, Pointer(kB), 1})
            .dispatches.empty());
}

TEST_CASE("a gather reaches rows past 2^32") {
  const std::array rows = {kHuge};
  CHECK(FirstEntry(PlanGather({Pointer(kA), Pointer(kB), 3, rows}).dispatches[0]) == 3 * kHuge);
}

}  // namespace
}  // namespace tenon::vulkan
