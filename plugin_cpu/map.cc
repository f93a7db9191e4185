#include <algorithm>
#include <vector>

#include "tenon/plugin_cpu/backend.h"
#include "tenon/plugin_cpu/cache.h"

namespace tenon::cpu {
namespace {

// Threads split a segment at multiples of this many elements, which is whole registers and cache
// lines. So the result does not depend on the number of threads.
constexpr int64_t kGrain = 64;

// For a rule of one slot, whose result replaces its source. It computes a few lines at a time, so
// that reading and writing overlap.
void MapAndStream(const Routine& code, const plugin::Scalars& scalars,
                  const plugin::Segment& segment, int64_t begin, int64_t end) {
  alignas(kCacheLine) char lines[8 * kCacheLine];
  const int64_t piece = std::ssize(lines) / code.element_bytes;
  for (int64_t i = begin; i < end; i += piece) {
    const int64_t offset = i * code.element_bytes;
    const int64_t count = std::min(piece, end - i);
    code.map(scalars,
             {{lines},
              static_cast<const char*>(segment.source) + offset,
              static_cast<const char*>(segment.operand) + offset,
              count},
             0, count);
    Stream(static_cast<char*>(segment.slots[0]) + offset, lines, count * code.element_bytes);
  }
  _mm_sfence();
}

bool ShouldStream(const Routine& code, const plugin::Segment& segment) {
  return segment.source != segment.slots[0] && segment.slots[1] == nullptr &&
         IsWorthStreaming(segment.slots[0], segment.count * code.element_bytes);
}

}  // namespace

plugin::Status Backend::Map(const Routine& routine, const plugin::Scalars& scalars,
                            std::span<const plugin::Segment> segments) {
  const cpu::Routine& code = routine[static_cast<int>(isa_)];
  if (segments.size() == 1) {
    const plugin::Segment& segment = segments.front();
    const int64_t traffic = segment.count * code.traffic;
    if (ShouldStream(code, segment)) {
      team_.For(segment.count, kGrain, traffic, [&](int64_t begin, int64_t end) {
        MapAndStream(code, scalars, segment, begin, end);
      });
      return {};
    }
    if (team_.ThreadsFor(traffic) == 1) {
      code.map(scalars, segment, 0, segment.count);
      return {};
    }
    // Copied, so that a helper finds all that it needs in one place.
    team_.For(segment.count, kGrain, traffic, [=, map = code.map](int64_t begin, int64_t end) {
      map(scalars, segment, begin, end);
    });
    return {};
  }

  // One loop over the segments laid end to end.
  std::vector<int64_t> starts(segments.size() + 1);
  for (size_t i = 0; i < segments.size(); ++i)
    starts[i + 1] = starts[i] + (segments[i].count + kGrain - 1) / kGrain * kGrain;
  team_.For(starts.back(), kGrain, starts.back() * code.traffic, [&](int64_t begin, int64_t end) {
    for (size_t i = std::ranges::upper_bound(starts, begin) - starts.begin() - 1; starts[i] < end;
         ++i) {
      code.map(scalars, segments[i], std::max<int64_t>(begin - starts[i], 0),
               std::min(end - starts[i], segments[i].count));
    }
  });
  return {};
}

}  // namespace tenon::cpu
