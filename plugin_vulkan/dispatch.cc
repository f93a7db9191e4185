#include "tenon/plugin_vulkan/dispatch.h"

#include <algorithm>
#include <cstring>

#include "tenon/variable_ops/rules/scalar_math.h"

namespace tenon::vulkan {

void Variant::Allow(const Buffers& buffers, uint64_t bytes) {
  Address bits = buffers.source | buffers.operand;
  for (const Address slot : buffers.slots) bits |= slot;
  aligned &= bits % kBlockBytes == 0;
  whole_words &= (bits | bytes) % sizeof(uint32_t) == 0;
}

void Variant::AllowRows(const Buffers& buffers, uint64_t row_bytes) {
  Allow(buffers, row_bytes);
  aligned &= row_bytes % kBlockBytes == 0;
}

Buffers Advance(Buffers buffers, uint64_t offset) {
  for (Address& slot : buffers.slots) {
    if (slot != 0) slot += offset;
  }
  buffers.source += offset;
  buffers.operand += offset;
  return buffers;
}

PackedScalars PackScalars(const plugin::Scalars& scalars, DType dtype) {
  PackedScalars packed = {};
  if (dtype == DType::kDouble) {
    std::memcpy(packed.data(), scalars.data(), sizeof(scalars));
  } else if (kFloatingDTypes.contains(dtype)) {
    const auto floats = plugin::ScalarsAs<float>(scalars);
    std::memcpy(packed.data(), floats.data(), sizeof(floats));
  }
  return packed;
}

std::vector<Tile> TileRows(size_t indices, uint64_t row_bytes, uint32_t max_count) {
  const uint64_t padded_row_bytes = DivideRoundingUp(row_bytes, kBlockBytes) * kBlockBytes;
  const size_t step = std::clamp<uint64_t>(kMaxDispatchBytes / padded_row_bytes, 1, max_count);

  std::vector<Tile> tiles;
  for (size_t first = 0; first < indices; first += step) {
    const auto count = static_cast<uint32_t>(std::min(step, indices - first));
    for (uint64_t column = 0; column < row_bytes; column += kMaxDispatchBytes) {
      const uint64_t bytes = std::min<uint64_t>(kMaxDispatchBytes, row_bytes - column);
      tiles.push_back({first, count, column, static_cast<uint32_t>(bytes)});
    }
  }
  return tiles;
}

uint32_t GroupsForRows(uint32_t count, uint32_t bytes) {
  return DivideRoundingUp(count * DivideRoundingUp(bytes, kBlockBytes), kGroupBytes / kBlockBytes);
}

}  // namespace tenon::vulkan
