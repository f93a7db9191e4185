#include "tenon/session/checkpoint/internal/region.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>

#include "absl/hash/hash.h"
#include "absl/numeric/int128.h"
#include "absl/strings/str_join.h"
#include "tenon/session/checkpoint/internal/errors.h"

namespace tenon::checkpoint {
namespace {

constexpr uint64_t kPrime = (uint64_t{1} << 61) - 1;

// The region's volume modulo kPrime, if each coordinate were moved to a random place.
uint64_t RandomVolume(const Region& region) {
  absl::uint128 volume = 1;
  for (size_t axis = 0; axis < region.start.size(); ++axis) {
    const auto moved = [&](int64_t coordinate) {
      return absl::HashOf(absl::HashOf(axis, coordinate), axis) % kPrime;
    };
    const int64_t start = region.start[axis];
    volume = volume * (kPrime + moved(start + region.extents[axis]) - moved(start)) % kPrime;
  }
  return static_cast<uint64_t>(volume);
}

// Big-endian, in the fewest bytes n that leave room for n marker bits and a sign.
void AppendOrdered(std::string& key, int64_t value) {
  const auto magnitude = static_cast<uint64_t>(value < 0 ? ~value : value);
  const int length = static_cast<int>(std::bit_width(magnitude)) / 7 + 1;
  const absl::int128 marker = absl::int128((1 << length) - 1) << (7 * length);
  const absl::int128 code = value ^ marker;
  for (int byte = length - 1; byte >= 0; --byte) key += static_cast<char>(code >> (8 * byte));
}

}  // namespace

int64_t Volume(std::span<const int64_t> shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

// Tiles add up to the whole however the axes are stretched, and nothing else does. Comparing them
// in pairs would take quadratic time.
bool Tile(std::span<const Region> regions, const Shape& shape) {
  if (regions.size() == 1) return Volume(regions[0].extents) == Volume(shape);
  uint64_t sum = 0;
  absl::int128 volume = 0;
  for (const Region& region : regions) {
    sum = (sum + RandomVolume(region)) % kPrime;
    volume += Volume(region.extents);
  }
  return volume == Volume(shape) && sum == RandomVolume(Region::Whole(shape));
}

Runs::Runs(const Region& region, const Shape& whole, size_t element_bytes)
    : region_(region), whole_(whole), outer_axes_(whole.size()) {
  run_bytes_ = outer_stride_ = element_bytes;
  while (outer_axes_ > 0 && run_bytes_ == outer_stride_) {
    --outer_axes_;
    run_offset_ = region.start[outer_axes_] * outer_stride_;
    run_bytes_ *= region.extents[outer_axes_];
    outer_stride_ *= whole[outer_axes_];
  }
  run_count_ = Volume(std::span(region.extents).first(outer_axes_));
}

absl::Status Runs::Place(uint64_t offset, std::span<const std::byte> bytes, Visit visit) const {
  while (!bytes.empty()) {
    const uint64_t within_run = offset % run_bytes_;
    uint64_t place = run_offset_ + within_run;
    uint64_t index = offset / run_bytes_;
    uint64_t stride = outer_stride_;
    for (size_t axis = outer_axes_; axis-- > 0;) {
      place += (region_.start[axis] + index % region_.extents[axis]) * stride;
      index /= region_.extents[axis];
      stride *= whole_[axis];
    }
    const size_t count = std::min(bytes.size(), run_bytes_ - within_run);
    TN_RETURN_IF_ERROR(visit(place, bytes.first(count)));
    bytes = bytes.subspan(count);
    offset += count;
  }
  return absl::OkStatus();
}

absl::StatusOr<Joint> Join(std::span<const Shape> parts, int axis) {
  const Shape& first = parts.front();
  if (parts.size() == 1) return Joint{first, {Region::Whole(first)}};
  if (axis < 0 || axis >= std::ssize(first))
    return InvalidArgument("its parts have ", first.size(), " axes, so they lack axis ", axis);

  Joint joint = {first};
  joint.shape[axis] = 0;
  for (const Shape& part : parts) {
    Shape like_first = part;
    if (part.size() == first.size()) like_first[axis] = first[axis];
    joint.regions.push_back(Region::Whole(part));
    int64_t& length = joint.shape[axis];
    if (like_first != first || part[axis] > INT64_MAX - length) {
      return InvalidArgument("parts of shapes [", absl::StrJoin(first, ","), "] and [",
                             absl::StrJoin(part, ","), "] do not join along axis ", axis);
    }
    joint.regions.back().start[axis] = length;
    length += part[axis];
  }
  return joint;
}

// TensorFlow's "ordered code" of 0, the name, the rank, and each axis's start and extent.
std::string SliceKey(std::string_view name, const Region& region) {
  std::string key(1, '\0');
  for (const char byte : name) {
    key += byte;
    if (byte == '\0' || byte == '\xff') key += static_cast<char>(~byte);
  }
  key += {'\0', '\1'};
  const size_t rank = region.start.size();
  key += rank == 0 ? std::string(1, '\0') : std::string{'\1', static_cast<char>(rank)};
  for (size_t axis = 0; axis < rank; ++axis) {
    AppendOrdered(key, region.start[axis]);
    AppendOrdered(key, region.extents[axis]);
  }
  return key;
}

}  // namespace tenon::checkpoint
