// The loops of the rule set TN_RULES, from TN_RULES_HEADER, for the instruction set TN_ISA.
//
// Everything here is inlined into functions of this file. A shared inline function would leave the
// linker free to pick the AVX-512 copy for every processor; symbols_test checks that none is left.
#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "tenon/plugin_cpu/cache.h"
#include "tenon/plugin_cpu/lanes.h"
#include "tenon/plugin_cpu/routine.h"
#include "tenon/variable_ops/rules/scalar_math.h"
#include TN_RULES_HEADER

namespace tenon::cpu {
namespace {

template <class Rules, int kRule, class E>
class Loops {
 public:
  static constexpr int kSlots = Rules::kRules[kRule].slots;

  [[gnu::flatten]] static void Map(const plugin::Scalars& scalars, const plugin::Segment& segment,
                                   int64_t begin, int64_t end) {
    const Streams streams = StreamsAt(segment.slots, segment.source, segment.operand, begin, begin);
    const TypedScalars typed_scalars = plugin::ScalarsAs<S>(scalars);
    const int64_t count = end - begin;
    for (int64_t i = 0; i + kWide <= count; i += kWide) Step<kWide>(streams, i, typed_scalars);
    ForEachLeftover(count, [&]<int kWidth>(int64_t i) { Step<kWidth>(streams, i, typed_scalars); });
  }

  // Columns are independent. So it takes the whole registers of a few rows, and then each leftover
  // piece of them in a loop of its own, which is so short that the processor runs far ahead.
  [[gnu::flatten]] static void Scatter(const plugin::Scalars& scalars,
                                       const plugin::RowUpdate& given, int64_t first,
                                       std::span<const uint16_t> offsets) {
    const plugin::RowUpdate update = given;  // A copy, which no store can alias.
    const TypedScalars typed_scalars = plugin::ScalarsAs<S>(scalars);
    const int64_t count = update.row_size;
    const int64_t* rows = update.rows.data() + first;
    const E* operand = static_cast<const E*>(update.operand) + first * update.operand_stride;
    const auto with_row = [&](size_t place, const auto& use) {
      const int64_t offset = offsets[place];
      if (rows[offset] == plugin::kSkipRow) [[unlikely]]
        return;
      use(StreamsAt(update.slots, update.slots[0], operand, rows[offset] * count,
                    offset * update.operand_stride));
    };
    const auto prefetch = [bytes = count * sizeof(E)](const Streams& row) {
      for (const E* slot : row.slots) PrefetchRow(slot, bytes);
      PrefetchRow(row.operand, bytes);
    };

    const size_t ahead = RowsAhead(kSlots * count * sizeof(E));
    for (size_t begin = 0; begin < offsets.size(); begin += kRowsAtOnce) {
      const size_t end = std::min(begin + kRowsAtOnce, offsets.size());
      for (size_t place = begin; count >= kWide && place < end; ++place) {
        if (place + ahead < offsets.size()) with_row(place + ahead, prefetch);
        with_row(place, [&](const Streams& row) {
          for (int64_t i = 0; i + kWide <= count; i += kWide) Step<kWide>(row, i, typed_scalars);
        });
      }
      ForEachLeftover(count, [&]<int kWidth>(int64_t i) {
        for (size_t place = begin; place < end; ++place)
          with_row(place, [&](const Streams& row) { Step<kWidth>(row, i, typed_scalars); });
      });
    }
  }

 private:
  using S = plugin::ComputeType<E>;
  using TypedScalars = std::array<S, plugin::kMaxScalars>;

  static constexpr int kWide = Format<E, kWidest<E>>::kBeatsSingles ? kWidest<E> : 1;
  static constexpr size_t kRowsAtOnce = 128;  // Their ends stay in the nearest cache.

  struct Streams {
    E* slots[kSlots];
    const E* source;
    const E* operand;
  };

  static Streams StreamsAt(const plugin::Slots& slots, const void* source, const void* operand,
                           int64_t offset, int64_t operand_offset) {
    Streams streams = {{},
                       static_cast<const E*>(source) + offset,
                       static_cast<const E*>(operand) + operand_offset};
    for (int slot = 0; slot < kSlots; ++slot)
      streams.slots[slot] = static_cast<E*>(slots[slot]) + offset;
    return streams;
  }

  // Calls visit<kWidth>(i) on what whole registers leave of `count` elements: a half of one, a
  // quarter and so on, and then single elements.
  template <int kWidth = kWide / 2>
  static void ForEachLeftover(int64_t count, const auto& visit) {
    if constexpr (kWidth > 0) {
      const int64_t first = count & -(2 * kWidth);
      if constexpr (Format<E, kWidth>::kBeatsSingles) {
        if ((count & kWidth) != 0) visit.template operator()<kWidth>(first);
        ForEachLeftover<kWidth / 2>(count, visit);
      } else {
#pragma GCC novector
#pragma GCC unroll 1
        for (int64_t i = first; i < count; ++i) visit.template operator()<1>(i);
      }
    }
  }

  template <int kWidth>
  static void Step(const Streams& streams, int64_t i, const TypedScalars& scalars) {
    using F = Format<E, kWidth>;
    using T = typename F::Math::T;
    T results[kSlots][F::kParts];
    for (int part = 0; part < F::kParts; ++part) {
      T values[kSlots] = {F::Load(streams.source + i, part)};
      for (int slot = 1; slot < kSlots; ++slot)
        values[slot] = F::Load(streams.slots[slot] + i, part);
      typename Rules::template Formulas<typename F::Math>().template Apply<kRule>(
          values, F::Load(streams.operand + i, part), scalars.data());
      for (int slot = 0; slot < kSlots; ++slot) results[slot][part] = values[slot];
    }
    for (int slot = 0; slot < kSlots; ++slot) F::Store(streams.slots[slot] + i, results[slot]);
  }
};

}  // namespace

template <>
[[gnu::flatten]] Routine FindRoutine<TN_RULES, Isa::TN_ISA>(int rule, DType dtype) {
  return plugin::Instantiate<TN_RULES, Routine>(rule, dtype, []<int kRule, class E> {
    using Code = Loops<TN_RULES, kRule, E>;
    return Routine{Code::Map, Code::Scatter, sizeof(E), (2 * Code::kSlots + 1) * sizeof(E)};
  });
}

}  // namespace tenon::cpu
