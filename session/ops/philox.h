// Philox4x32-10, the counter-based generator of Salmon, Moraes, Dror and Shaw (SC11).
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "absl/numeric/int128.h"

namespace tenon::session {

struct Philox {
  using Block = std::array<uint32_t, 4>;

  // The blocks that lie `offset`, `offset + stride` and so on after the counter.
  void Generate(uint64_t offset, uint64_t stride, std::span<Block> blocks) const;

  Block operator[](uint64_t offset) const;

  uint64_t key;
  absl::uint128 counter;
};

}  // namespace tenon::session
