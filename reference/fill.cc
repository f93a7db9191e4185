#include "tenon/reference/fill.h"

#include <array>
#include <bit>
#include <cmath>
#include <concepts>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <utility>

#include "tenon/reference/element.h"

namespace tenon::reference {
namespace {

// The SplitMix64 generator. The standard distributions differ between libraries.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t Bits() {
    state_ += 0x9e3779b97f4a7c15;
    uint64_t bits = state_;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  // In [0, 1).
  double Fraction() { return static_cast<double>(Bits() >> 11) * 0x1p-53; }

  // In [0, limit).
  int64_t Below(int64_t limit) { return static_cast<int64_t>(Bits() % limit); }

 private:
  uint64_t state_;
};

// Fills a new array with `draw.operator()<T>(random)`, one call for each element or complex part.
template <typename Draw>
Array Fill(Type type, Shape shape, uint64_t seed, const Draw& draw) {
  Array array(type, std::move(shape));
  const auto fill = [&]<typename T>() {
    Random random(seed);
    const std::span<std::byte> bytes = array.bytes();
    for (size_t i = 0; i < bytes.size() / sizeof(T); ++i) {
      Store<T>(bytes, i, draw.template operator()<T>(random));
    }
  };
  Dispatch(type, [&]<typename T>() {
    if constexpr (IsComplex<T>) {
      fill.template operator()<typename T::Part>();
    } else {
      fill.template operator()<T>();
    }
  });
  return array;
}

template <typename T>
T AnyBits(Random& random) {
  const uint64_t bits = random.Bits();
  if constexpr (std::same_as<T, Bool>) {
    return static_cast<Bool>(bits & 1);
  } else if constexpr (IsNarrow<T>) {
    return {static_cast<uint16_t>(bits)};
  } else if constexpr (std::same_as<T, float>) {
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  } else if constexpr (std::same_as<T, double>) {
    return std::bit_cast<double>(bits);
  } else {
    return static_cast<T>(bits);
  }
}

template <typename T>
T AnyValue(Random& random) {
  if constexpr (IsFloating<T>) {
    // Mixed exponents make sums inexact, which tests their rounding.
    static constexpr std::array kScales = {-4.0, -2.0, -1.0, -0.5, -0.25, 0.25, 0.5, 1.0, 2.0, 4.0};
    const double scale = kScales[random.Below(kScales.size())];
    return FromDouble<T>(scale * (1 + random.Fraction()));
  } else if constexpr (std::integral<T>) {
    const T value = AnyBits<T>(random);
    return value == 0 ? 1 : value;
  } else {
    return AnyBits<T>(random);
  }
}

void CheckIndexCount(bool possible, int64_t count, int64_t limit) {
  if (count < 0 || !possible) {
    throw std::invalid_argument("cannot draw " + std::to_string(count) + " indices below " +
                                std::to_string(limit));
  }
}

}  // namespace

Array RandomBits(Type type, Shape shape, uint64_t seed) {
  return Fill(type, std::move(shape), seed,
              []<typename T>(Random& random) { return AnyBits<T>(random); });
}

Array RandomValues(Type type, Shape shape, uint64_t seed) {
  return Fill(type, std::move(shape), seed,
              []<typename T>(Random& random) { return AnyValue<T>(random); });
}

Array RandomUniform(Type type, Shape shape, double low, double high, uint64_t seed) {
  return Fill(type, std::move(shape), seed, [=]<typename T>(Random& random) {
    if constexpr (IsFloating<T>) {
      return FromDouble<T>(low + (high - low) * random.Fraction());
    } else {
      return FromDouble<T>(low + std::floor((high - low + 1) * random.Fraction()));
    }
  });
}

std::vector<int64_t> RandomIndices(int64_t count, int64_t limit, uint64_t seed) {
  CheckIndexCount(count == 0 || limit > 0, count, limit);
  Random random(seed);
  std::vector<int64_t> indices(count);
  for (int64_t& index : indices) index = random.Below(limit);
  if (count > 1) indices.back() = indices[random.Below(count - 1)];
  return indices;
}

std::vector<int64_t> RandomDistinctIndices(int64_t count, int64_t limit, uint64_t seed) {
  CheckIndexCount(count <= limit, count, limit);
  Random random(seed);
  // The first `count` swaps of a shuffle of [0, limit), storing only the places that they touch.
  std::unordered_map<int64_t, int64_t> deck;
  const auto card = [&](int64_t place) -> int64_t& {
    return deck.try_emplace(place, place).first->second;
  };
  std::vector<int64_t> indices(count);
  for (int64_t i = 0; i < count; ++i) {
    std::swap(card(i), card(i + random.Below(limit - i)));
    indices[i] = card(i);
  }
  return indices;
}

}  // namespace tenon::reference
