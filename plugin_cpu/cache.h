// Steers the processor's caches: asks for rows before they are needed, and writes past the caches.
#pragma once

#include <emmintrin.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace tenon::cpu {

inline constexpr int64_t kCacheLine = 64;

// How far a loop over rows should look ahead, to keep as many lines on their way as a core can.
[[gnu::always_inline]] inline int64_t RowsAhead(int64_t row_bytes) {
  return std::max<int64_t>(4, 48 * kCacheLine / (row_bytes + kCacheLine));
}

// The processor follows a long row by itself.
[[gnu::always_inline]] inline void PrefetchRow(const void* row, int64_t row_bytes) {
  const auto* start = static_cast<const char*>(row);
  const int64_t last = std::min(row_bytes, 8 * kCacheLine) - 1;
  __builtin_prefetch(start);
  for (int64_t offset = kCacheLine; offset < last; offset += kCacheLine)
    __builtin_prefetch(start + offset);
  __builtin_prefetch(start + last);
}

// Whether a result is too large to stay in a cache. Streaming it spares reading the lines first.
inline bool IsWorthStreaming(const void* dest, int64_t bytes) {
  return bytes >= (32 << 20) && reinterpret_cast<uintptr_t>(dest) % kCacheLine == 0;
}

// Copies to the start of a cache line. Other threads see the result only after _mm_sfence.
inline void Stream(char* dest, const char* source, int64_t bytes) {
  const int64_t whole = bytes - bytes % kCacheLine;
#pragma GCC unroll 4
  for (int64_t i = 0; i < whole; i += sizeof(__m128i)) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(dest + i),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(source + i)));
  }
  if (whole < bytes) std::memcpy(dest + whole, source + whole, bytes - whole);
}

}  // namespace tenon::cpu
