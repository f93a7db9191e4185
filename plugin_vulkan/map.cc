// A rule over segments: one is passed in push constants, and many in a table.
#include <algorithm>
#include <vector>

#include "tenon/plugin_vulkan/dispatch.h"
#include "tenon/plugin_vulkan/plan.h"

namespace tenon::vulkan {
namespace {

// As much of a segment as one dispatch can take. shaders/rule.glsl reads these.
struct Piece {
  Buffers buffers;
  uint32_t bytes;
  uint32_t first_group;
};
static_assert(sizeof(Piece) == 56);
static_assert(kMaxListPieces * sizeof(Piece) + kMaxGroups * sizeof(uint32_t) <= kStagingBytes);

uint32_t GroupsFor(const Piece& piece) { return DivideRoundingUp(piece.bytes, kGroupBytes); }

std::pmr::vector<Piece> CutIntoPieces(std::span<const plugin::Segment> segments,
                                      size_t element_bytes, std::pmr::memory_resource* memory) {
  std::pmr::vector<Piece> pieces(memory);
  pieces.reserve(segments.size());
  for (const plugin::Segment& segment : segments) {
    Buffers buffers = {.source = AddressOf(segment.source), .operand = AddressOf(segment.operand)};
    std::ranges::transform(segment.slots, buffers.slots.begin(), AddressOf);
    const uint64_t bytes = segment.count * element_bytes;
    for (uint64_t offset = 0; offset < bytes; offset += kMaxDispatchBytes) {
      const uint64_t size = std::min<uint64_t>(kMaxDispatchBytes, bytes - offset);
      pieces.push_back({Advance(buffers, offset), static_cast<uint32_t>(size)});
    }
  }
  return pieces;
}

void Widen(Access& hull, const Access& access) {
  if (hull.begin == hull.end) hull = access;
  hull.begin = std::min(hull.begin, access.begin);
  hull.end = std::max(hull.end, access.end);
}

// A list claims the memory between its pieces too. At worst that costs two needless barriers, which
// is far less than tracking thousands of ranges.
Footprint FootprintOf(std::span<const Piece> pieces) {
  Footprint footprint;
  for (const auto& [buffers, bytes, first_group] : pieces) {
    for (int i = 0; i < plugin::kMaxSlots && buffers.slots[i] != 0; ++i) {
      Widen(footprint.slots[i], Write(buffers.slots[i], bytes));
    }
    Widen(footprint.source, Read(buffers.source, bytes));
    Widen(footprint.operand, Read(buffers.operand, bytes));
  }
  return footprint;
}

// These two take as many of `pieces` as one dispatch holds, and leave the rest.

Dispatch TakeOne(std::span<Piece>& pieces) {
  const std::span<Piece> taken = pieces.first(1);
  pieces = pieces.subspan(1);
  return {.arguments = {.buffers = taken[0].buffers, .bytes = taken[0].bytes},
          .groups = GroupsFor(taken[0]),
          .footprint = FootprintOf(taken)};
}

Dispatch TakeList(std::span<Piece>& pieces) {
  std::vector<uint32_t> owners;  // Each workgroup's piece.
  uint32_t count = 0;
  for (Piece& piece : pieces) {
    if (count == kMaxListPieces || owners.size() + GroupsFor(piece) > kMaxGroups) break;
    piece.first_group = owners.size();
    owners.insert(owners.end(), GroupsFor(piece), count++);
  }
  const std::span<Piece> taken = pieces.first(count);
  pieces = pieces.subspan(count);

  Dispatch dispatch = {.arguments = {.count = count},
                       .groups = static_cast<uint32_t>(owners.size()),
                       .footprint = FootprintOf(taken)};
  dispatch.AppendToTable<Piece>(taken);
  dispatch.AppendToTable<uint32_t>(owners);
  return dispatch;
}

}  // namespace

Plan PlanMap(DType dtype, const plugin::Scalars& scalars, std::span<const plugin::Segment> segments,
             std::pmr::memory_resource* memory) {
  std::pmr::vector<Piece> pieces = CutIntoPieces(segments, SizeOf(dtype), memory);
  const Form form = segments.size() == 1 ? Form::kDense : Form::kList;
  Plan plan = {{form}, std::pmr::vector<Dispatch>(memory)};
  for (const Piece& piece : pieces) plan.variant.Allow(piece.buffers, piece.bytes);
  for (std::span<Piece> rest = pieces; !rest.empty();) {
    plan.dispatches.push_back(form == Form::kDense ? TakeOne(rest) : TakeList(rest));
    plan.dispatches.back().arguments.scalars = PackScalars(scalars, dtype);
  }
  return plan;
}

}  // namespace tenon::vulkan
