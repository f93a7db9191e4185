// Copies chosen rows, whatever their dtype.
#include <algorithm>
#include <vector>

#include "tenon/plugin_vulkan/dispatch.h"
#include "tenon/plugin_vulkan/plan.h"

namespace tenon::vulkan {

static_assert(kMaxGatherRows * sizeof(uint64_t) <= kStagingBytes);

Plan PlanGather(const plugin::RowCopy& copy) {
  const uint64_t row_bytes = copy.row_bytes;
  const Buffers start = {.slots = {AddressOf(copy.dest)}, .source = AddressOf(copy.source)};

  Plan plan = {{Form::kGather}};
  plan.variant.AllowRows(start, row_bytes);
  for (const Tile& tile : TileRows(copy.rows.size(), row_bytes, kMaxGatherRows)) {
    std::vector<uint64_t> offsets(tile.count);
    std::ranges::transform(copy.rows.subspan(tile.first_index, tile.count), offsets.begin(),
                           [row_bytes](int64_t row) { return row * row_bytes; });
    const auto [lowest, highest] = std::ranges::minmax(offsets);

    const Address dest = start.slots[0] + tile.first_index * row_bytes + tile.column;
    const Address source = start.source + tile.column;
    plan.dispatches.push_back(
        {.arguments = {.buffers = {.slots = {dest}, .source = source},
                       .bytes = tile.bytes,
                       .count = tile.count},
         .groups = GroupsForRows(tile.count, tile.bytes),
         .footprint = {.slots = {Write(dest, uint64_t{tile.count} * tile.bytes)},
                       .source = Read(source + lowest, highest - lowest + tile.bytes)}});
    plan.dispatches.back().AppendToTable<uint64_t>(offsets);
  }
  return plan;
}

}  // namespace tenon::vulkan
