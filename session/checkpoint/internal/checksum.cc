#include "tenon/session/checkpoint/internal/checksum.h"

#include <nmmintrin.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace tenon::checkpoint {
namespace {

// The instruction takes three cycles, and recent processors start two or more in each.
constexpr size_t kLanes = 6;
// Joining the lanes' sums takes about as long as summing this much.
constexpr size_t kLeastLaneBytes = 2048;

// Extends each sum by its own lane, of a whole number of words.
template <size_t kCount>
[[gnu::target("sse4.2")]] void ExtendLanes(std::span<absl::crc32c_t, kCount> crcs,
                                           const std::byte* bytes, size_t lane_bytes) {
  uint64_t sums[kCount];
  for (size_t lane = 0; lane < kCount; ++lane) sums[lane] = ~static_cast<uint32_t>(crcs[lane]);
  for (size_t at = 0; at < lane_bytes; at += sizeof(uint64_t)) {
#pragma GCC unroll kLanes
    for (size_t lane = 0; lane < kCount; ++lane) {
      uint64_t word;
      std::memcpy(&word, bytes + lane * lane_bytes + at, sizeof word);
      sums[lane] = _mm_crc32_u64(sums[lane], word);
    }
  }
  for (size_t lane = 0; lane < kCount; ++lane)
    crcs[lane] = absl::crc32c_t(~static_cast<uint32_t>(sums[lane]));
}

// Takes all that fills `kCount` equal lanes off the front of `bytes`.
template <size_t kCount>
absl::crc32c_t ExtendInLanes(absl::crc32c_t crc, std::span<const std::byte>& bytes) {
  const size_t lane_bytes = bytes.size() / kCount / sizeof(uint64_t) * sizeof(uint64_t);
  absl::crc32c_t crcs[kCount] = {};
  crcs[0] = crc;
  ExtendLanes<kCount>(crcs, bytes.data(), lane_bytes);
  for (size_t lane = 1; lane < kCount; ++lane)
    crcs[0] = absl::ConcatCrc32c(crcs[0], crcs[lane], lane_bytes);
  bytes = bytes.subspan(kCount * lane_bytes);
  return crcs[0];
}

}  // namespace

// Abseil uses the CPU's instruction only if it was compiled for it, and its packages are not.
absl::crc32c_t ExtendCrc(absl::crc32c_t crc, std::span<const std::byte> bytes) {
  if (__builtin_cpu_supports("sse4.2")) {
    if (bytes.size() >= kLanes * kLeastLaneBytes) crc = ExtendInLanes<kLanes>(crc, bytes);
    crc = ExtendInLanes<1>(crc, bytes);
  }
  return absl::ExtendCrc32c(crc, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

uint32_t Masked(absl::crc32c_t crc) {
  return std::rotr(static_cast<uint32_t>(crc), 15) + 0xa282ead8;
}

Checksum::Checksum(DType dtype, int64_t element_count)
    : is_variant_(dtype == DType::kVariant),
      lengths_left_(is_variant_ || dtype == DType::kString ? element_count : 0) {}

void Checksum::Add(std::span<const std::byte> bytes) {
  while (lengths_left_ > 0 && !bytes.empty()) {
    const size_t plain = std::min(bytes_before_length_, bytes.size());
    if (plain > 0) {
      crc_ = ExtendCrc(crc_, bytes.first(plain));
      bytes_before_length_ -= plain;
    } else {
      AddToLength(static_cast<uint8_t>(bytes.front()));
    }
    bytes = bytes.subspan(std::max<size_t>(plain, 1));
  }
  crc_ = ExtendCrc(crc_, bytes);
}

// All of a string tensor's lengths come first. A variant's each come before an element and its CRC.
void Checksum::AddToLength(uint8_t byte) {
  length_ |= uint64_t{byte & 0x7fU} << (length_bits_ % 64);
  length_bits_ += 7;
  if (byte >= 0x80) return;
  const size_t width = is_variant_ || length_ > UINT32_MAX ? sizeof(uint64_t) : sizeof(uint32_t);
  crc_ = ExtendCrc(crc_, std::as_bytes(std::span(&length_, 1)).first(width));
  if (is_variant_) bytes_before_length_ = length_ + sizeof(uint32_t);
  length_ = length_bits_ = 0;
  --lengths_left_;
}

}  // namespace tenon::checkpoint
