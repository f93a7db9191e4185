#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "tenon/plugin_cpu/backend.h"
#include "tenon/plugin_cpu/cache.h"

namespace tenon::cpu {
namespace {

// Rows of exactly kBytes. The loop is so short that the processor runs far ahead by itself.
template <int64_t kBytes>
void CopyWords(const plugin::RowCopy copy, int64_t begin, int64_t end) {
#pragma GCC unroll 4
  for (int64_t i = begin; i < end; ++i) {
    std::memcpy(static_cast<char*>(copy.dest) + i * kBytes,
                static_cast<const char*>(copy.source) + copy.rows[i] * kBytes, kBytes);
  }
}

// Rows of kPiece to twice that, as two pieces that may overlap. That spares a call for each row.
// If kPiece is 0, they are of any size.
template <int64_t kPiece>
void CopyRows(const plugin::RowCopy copy, int64_t begin, int64_t end) {
  const int64_t bytes = copy.row_bytes;
  const int64_t ahead = RowsAhead(bytes);
  const auto row_at = [&](int64_t i) {
    return static_cast<const char*>(copy.source) + copy.rows[i] * bytes;
  };
  for (int64_t i = begin; i < end; ++i) {
    if (i + ahead < end) PrefetchRow(row_at(i + ahead), bytes);
    char* dest = static_cast<char*>(copy.dest) + i * bytes;
    const char* source = row_at(i);
    std::memcpy(dest, source, kPiece != 0 ? kPiece : bytes);
    std::memcpy(dest + bytes - kPiece, source + bytes - kPiece, kPiece);
  }
}

auto LoopFor(uint64_t row_bytes) {
  constexpr std::array kWords = {CopyWords<1>, CopyWords<2>, CopyWords<4>, CopyWords<8>,
                                 CopyWords<16>};
  constexpr std::array kPairs = {CopyRows<1>,  CopyRows<2>,  CopyRows<4>, CopyRows<8>,
                                 CopyRows<16>, CopyRows<32>, CopyRows<64>};
  const size_t rounded_up = std::bit_width(row_bytes - 1);
  if (std::has_single_bit(row_bytes) && rounded_up < kWords.size()) return kWords[rounded_up];
  return rounded_up <= kPairs.size() ? kPairs[rounded_up - 1] : CopyRows<0>;
}

}  // namespace

plugin::Status Backend::Gather(const plugin::RowCopy& copy) {
  const auto loop = LoopFor(copy.row_bytes);
  // However short a row is, reading it costs a cache line.
  const int64_t traffic =
      std::ssize(copy.rows) * (copy.row_bytes + std::max(copy.row_bytes, kCacheLine));
  team_.For(std::ssize(copy.rows), 1, traffic,
            [=](int64_t begin, int64_t end) { loop(copy, begin, end); });
  return {};
}

}  // namespace tenon::cpu
