#include "tenon/session/ops/philox.h"

#include <emmintrin.h>

#include <bit>

namespace tenon::session {
namespace {

// Two blocks at once. Each of their words is the low half of a 64-bit lane, whose rest is ignored.
using Lanes = uint64_t __attribute__((vector_size(16)));

Lanes Product(Lanes words, uint32_t factor) {
  return std::bit_cast<Lanes>(
      _mm_mul_epu32(std::bit_cast<__m128i>(words), _mm_set1_epi64x(factor)));
}

}  // namespace

void Philox::Generate(uint64_t offset, uint64_t stride, std::span<Block> blocks) const {
  const Lanes keys[2] = {{key, key}, {key >> 32, key >> 32}};
  absl::uint128 first = counter + offset;
  for (size_t i = 0; i < blocks.size(); i += 2) {
    const absl::uint128 second = first + stride;
    Lanes a = {absl::Uint128Low64(first), absl::Uint128Low64(second)};
    Lanes b = a >> 32;
    Lanes c = {absl::Uint128High64(first), absl::Uint128High64(second)};
    Lanes d = c >> 32;
#pragma GCC unroll 10
    for (uint64_t round = 0; round < 10; ++round) {
      const Lanes of_a = Product(a, 0xD251'1F53);
      const Lanes of_c = Product(c, 0xCD9E'8D57);
      a = (of_c >> 32) ^ b ^ (keys[0] + round * 0x9E37'79B9);
      b = of_c;
      c = (of_a >> 32) ^ d ^ (keys[1] + round * 0xBB67'AE85);
      d = of_a;
    }
    const auto block = [&](int lane) -> Block {
      return {static_cast<uint32_t>(a[lane]), static_cast<uint32_t>(b[lane]),
              static_cast<uint32_t>(c[lane]), static_cast<uint32_t>(d[lane])};
    };
    blocks[i] = block(0);
    if (i + 1 < blocks.size()) blocks[i + 1] = block(1);
    first = second + stride;
  }
}

Philox::Block Philox::operator[](uint64_t offset) const {
  Block block;
  Generate(offset, 1, {&block, 1});
  return block;
}

}  // namespace tenon::session
