#include <algorithm>
#include <array>
#include <numeric>

#include "tenon/plugin_cpu/backend.h"
#include "tenon/plugin_cpu/cache.h"

namespace tenon::cpu {
namespace {

// Every part reads every index, which bounds how many parts pay.
constexpr int kMaxParts = 16;
// Finding an index's owner takes as long as this much traffic does in a core's own cache.
constexpr int64_t kTrafficOfOwner = 32;
constexpr int64_t kCacheOfCore = 2 << 20;

// Indices are taken in batches, and named by their offsets in one.
using Offsets = std::array<uint16_t, 4096>;

constexpr Offsets kEveryOffset = [] {
  Offsets offsets = {};
  std::iota(offsets.begin(), offsets.end(), 0);
  return offsets;
}();

// Rows are dealt out to parts by a hash. Neighbours that may share a cache line mostly go together.
struct Share {
  // The offsets of those `rows` that belong to the parts from `first_part` up to `end_part`.
  std::span<const uint16_t> Select(std::span<const int64_t> rows, Offsets& offsets) const {
    if (end_part - first_part == parts) return std::span(kEveryOffset).first(rows.size());
    const auto lowest = static_cast<uint32_t>((first_part << 32) / parts);
    const auto hashes = static_cast<uint32_t>((end_part << 32) / parts - lowest);
    size_t count = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < rows.size(); ++i) {
      const uint32_t hash = static_cast<uint32_t>(rows[i] >> neighbour_bits) * 0x9E37'79B9;
      offsets[count] = static_cast<uint16_t>(i);
      count += static_cast<size_t>(hash - lowest < hashes);
    }
    return std::span(offsets).first(count);
  }

  int64_t first_part;
  int64_t end_part;
  int64_t parts;
  int neighbour_bits;
};

}  // namespace

// Each row belongs to one thread, which takes its indices in order.
plugin::Status Backend::Scatter(const Routine& routine, const plugin::Scalars& scalars,
                                const plugin::RowUpdate& update) {
  const cpu::Routine& code = routine[static_cast<int>(isa_)];
  const int64_t row_traffic = update.row_size * code.traffic;
  const bool is_cached = update.row_count * row_traffic / 2 <= kCacheOfCore;
  const int64_t traffic = std::ssize(update.rows) * (row_traffic + (is_cached ? 0 : kCacheLine));
  const int64_t parts = is_cached && row_traffic < kTrafficOfOwner
                            ? 1
                            : std::min(team_.ThreadsFor(traffic), kMaxParts);

  const auto run = [&](int64_t first_part, int64_t end_part) {
    const Share share = {first_part, end_part, parts, row_traffic < 1024 ? 4 : 0};
    Offsets offsets;
    for (size_t first = 0; first < update.rows.size(); first += offsets.size()) {
      const auto batch =
          update.rows.subspan(first, std::min(offsets.size(), update.rows.size() - first));
      code.scatter(scalars, update, static_cast<int64_t>(first), share.Select(batch, offsets));
    }
  };
  team_.For(parts, 1, parts > 1 ? traffic : 0, run);
  return {};
}

}  // namespace tenon::cpu
