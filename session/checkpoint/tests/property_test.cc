#include <rapidcheck.h>

#include <catch2/catch_test_macros.hpp>

#include "tenon/session/checkpoint/internal/checksum.h"
#include "tenon/session/checkpoint/internal/region.h"
#include "tenon/session/checkpoint/tests/tables.h"

namespace tenon::checkpoint {
namespace {

int64_t Below(int64_t limit) { return *rc::gen::resize(100, rc::gen::inRange<int64_t>(0, limit)); }

Shape AnyShape() {
  Shape shape(Below(5));
  for (int64_t& extent : shape) extent = 1 + Below(4);
  return shape;
}

Region RegionOf(const Shape& shape) {
  Region region;
  for (const int64_t extent : shape) {
    region.start.push_back(Below(extent));
    region.extents.push_back(1 + Below(extent - region.start.back()));
  }
  return region;
}

// The row-major positions of the region's elements, found one by one.
std::vector<uint64_t> ElementsOf(const Region& region, const Shape& shape) {
  std::vector<uint64_t> elements;
  for (int64_t element = 0; element < Volume(shape); ++element) {
    bool is_inside = true;
    int64_t rest = element;
    for (size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) {
      const int64_t within = rest % shape[axis] - region.start[axis];
      is_inside &= within >= 0 && within < region.extents[axis];
    }
    if (is_inside) elements.push_back(element);
  }
  return elements;
}

TEST_CASE("The CRC is Abseil's, at any length, alignment and split") {
  const bool holds = rc::check([](uint32_t state) {
    std::string text(Below(40'000), '\0');
    for (char& byte : text) byte = static_cast<char>((state = state * 1664525 + 1) >> 24);
    const std::span bytes = std::as_bytes(std::span(text));
    const int64_t split = Below(std::ssize(text) + 1);
    const absl::crc32c_t head = ExtendCrc(absl::crc32c_t{0}, bytes.first(split));
    RC_ASSERT(ExtendCrc(head, bytes.subspan(split)) == absl::ComputeCrc32c(text));
  });
  CHECK(holds);
}

TEST_CASE("A table decodes to what was encoded") {
  const bool holds = rc::check([](const std::map<std::string, std::string>& rows) {
    const Table table(rows.begin(), rows.end());
    RC_ASSERT(RowsOf(EncodeTable(table)).value() == table);
  });
  CHECK(holds);
}

TEST_CASE("Runs put each element of a region in its place") {
  const bool holds = rc::check([] {
    const Shape shape = AnyShape();
    const Region region = RegionOf(shape);
    const std::vector<std::byte> bytes(Volume(region.extents));
    const int64_t split = Below(std::ssize(bytes));
    std::vector<uint64_t> places;
    const auto record = [&](uint64_t place, std::span<const std::byte> run) {
      for (size_t i = 0; i < run.size(); ++i) places.push_back(place + i);
      return absl::OkStatus();
    };
    const Runs runs(region, shape, 1);
    RC_ASSERT(runs.Place(0, std::span(bytes).first(split), record).ok());
    RC_ASSERT(runs.Place(split, std::span(bytes).subspan(split), record).ok());
    RC_ASSERT(places == ElementsOf(region, shape));
  });
  CHECK(holds);
}

TEST_CASE("Regions tile a shape only if each element is in exactly one") {
  const bool holds = rc::check([] {
    const Shape shape = AnyShape();
    std::vector<Region> regions = {Region::Whole(shape)};
    for (int cut = 0; cut < 6 && !shape.empty(); ++cut) {
      const int64_t axis = Below(std::ssize(shape));
      Region& first = regions[Below(std::ssize(regions))];
      Region second = first;
      first.extents[axis] = Below(second.extents[axis] + 1);
      second.start[axis] += first.extents[axis];
      second.extents[axis] -= first.extents[axis];
      regions.push_back(second);
    }
    RC_ASSERT(Tile(regions, shape));

    // Moving one keeps the sum of the volumes.
    Region& moved = regions[Below(std::ssize(regions))];
    const Shape start = moved.start;
    for (size_t axis = 0; axis < shape.size(); ++axis)
      moved.start[axis] = Below(shape[axis] - moved.extents[axis] + 1);
    RC_ASSERT(Tile(regions, shape) == (moved.start == start || Volume(moved.extents) == 0));
  });
  CHECK(holds);
}

}  // namespace
}  // namespace tenon::checkpoint
