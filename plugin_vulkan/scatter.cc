// A rule over chosen rows. The host links the indices that name one row, and one invocation follows
// the links, so duplicates apply in order and the cost goes by the rows touched.
#include <algorithm>
#include <bit>
#include <vector>

#include "tenon/plugin_vulkan/dispatch.h"
#include "tenon/plugin_vulkan/plan.h"

namespace tenon::vulkan {
namespace {

// One index. shaders/rule.glsl reads these.
struct Visit {
  uint64_t row_offset;
  uint32_t operand_offset;
  uint32_t next;  // The same row's next visit, or 0.
};
static_assert(sizeof(Visit) == 16);
static_assert(kMaxScatterRows * sizeof(Visit) <= kStagingBytes);

// The first visit to each distinct row is at the front of `visits`, and repeats are at the back.
struct Itinerary {
  std::vector<Visit> visits;
  uint32_t distinct_rows = 0;
  uint32_t repeats = 0;
};

Itinerary LinkVisits(std::span<const int64_t> rows, uint64_t row_bytes, uint32_t operand_stride) {
  Itinerary itinerary = {std::vector<Visit>(rows.size())};
  std::vector<Visit>& visits = itinerary.visits;
  const auto end = static_cast<uint32_t>(rows.size());

  // Each row's latest visit, in a table with Fibonacci hashing and linear probing.
  constexpr uint32_t kNone = UINT32_MAX;
  const int bits = std::bit_width(rows.size()) + 1;
  std::vector<uint32_t> latest(size_t{1} << bits, kNone);

  for (uint32_t i = 0; i < rows.size(); ++i) {
    if (rows[i] == plugin::kSkipRow) continue;
    const auto row = static_cast<uint64_t>(rows[i]);
    size_t bucket = row * 0x9E37'79B9'7F4A'7C15 >> (64 - bits);
    while (latest[bucket] != kNone && visits[latest[bucket]].row_offset != row * row_bytes) {
      bucket = (bucket + 1) & (latest.size() - 1);
    }

    const bool is_repeat = latest[bucket] != kNone;
    const uint32_t place = is_repeat ? end - ++itinerary.repeats : itinerary.distinct_rows++;
    if (is_repeat) visits[latest[bucket]].next = place;
    visits[place] = {.row_offset = row * row_bytes, .operand_offset = i * operand_stride};
    latest[bucket] = place;
  }
  return itinerary;
}

}  // namespace

Plan PlanScatter(DType dtype, const plugin::Scalars& scalars, const plugin::RowUpdate& update) {
  const uint64_t row_bytes = update.row_size * SizeOf(dtype);
  const uint64_t operand_stride = update.operand_stride * SizeOf(dtype);
  Buffers start = {.source = AddressOf(update.slots[0]), .operand = AddressOf(update.operand)};
  std::ranges::transform(update.slots, start.slots.begin(), AddressOf);

  // Claiming the whole of each slot also keeps the tiles in order.
  Footprint footprint = {
      .operand = Read(start.operand, (update.rows.size() - 1) * operand_stride + row_bytes)};
  for (int i = 0; i < plugin::kMaxSlots && start.slots[i] != 0; ++i) {
    footprint.slots[i] = Write(start.slots[i], update.row_count * row_bytes);
  }

  Plan plan = {{Form::kScatter}};
  plan.variant.AllowRows(start, row_bytes);
  for (const Tile& tile : TileRows(update.rows.size(), row_bytes, kMaxScatterRows)) {
    const Itinerary itinerary = LinkVisits(update.rows.subspan(tile.first_index, tile.count),
                                           row_bytes, operand_stride == 0 ? 0 : tile.bytes);
    if (itinerary.distinct_rows == 0) continue;

    Buffers buffers = Advance(start, tile.column);
    buffers.operand += tile.first_index * operand_stride;
    plan.dispatches.push_back({.arguments = {.buffers = buffers,
                                             .bytes = tile.bytes,
                                             .count = itinerary.distinct_rows,
                                             .scalars = PackScalars(scalars, dtype)},
                               .groups = GroupsForRows(itinerary.distinct_rows, tile.bytes),
                               .footprint = footprint,
                               .repeats = itinerary.repeats});
    plan.dispatches.back().AppendToTable<Visit>(itinerary.visits);
  }
  return plan;
}

}  // namespace tenon::vulkan
