// Random ops. Each takes the same blocks of Philox as TensorFlow's CPU kernel, and turns them into
// numbers in the same way, so that a seed gives the same values.
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>

#include "tenon/session/ops/elements.h"
#include "tenon/session/ops/host_op.h"
#include "tenon/session/ops/philox.h"

namespace tenon::session {
namespace {

using Result = absl::StatusOr<AnyTensor>;

enum class Distribution { kUniform, kNormal, kTruncatedNormal, kIntegers };

// A stateful op sets this many blocks aside for each element that it makes.
constexpr uint64_t kBlocksPerElement = 256;

// A block makes a group of four 32-bit numbers, or of two 64-bit ones.
template <class W>
using Group = std::array<W, sizeof(Philox::Block) / sizeof(W)>;

uint64_t Join(uint32_t low, uint32_t high) { return uint64_t{high} << 32 | low; }

// In [0, 1), from as many low bits as the dtype has after its point.
template <class W>
Group<W> Uniforms(const Philox::Block& block, int bits = std::numeric_limits<W>::digits - 1) {
  using Integer = std::conditional_t<sizeof(W) == 4, int32_t, int64_t>;
  const uint64_t steps = uint64_t{1} << bits;
  const W step = 1 / static_cast<W>(steps);
  Group<W> group;
  for (size_t i = 0; i < group.size(); ++i) {
    const uint64_t word = group.size() == 4 ? block[i] : Join(block[2 * i + 1], block[2 * i]);
    group[i] = static_cast<W>(static_cast<Integer>(word & (steps - 1))) * step;
  }
  return group;
}

// Turns pairs of uniform draws into normal ones, by the method of Box and Muller.
template <class W>
void MakeNormal(std::span<W> draws) {
  for (size_t i = 0; i < draws.size(); i += 2) {
    const W radius = std::sqrt(-2 * std::log(std::max(draws[i], static_cast<W>(1e-7))));
    const auto angle = static_cast<W>(2 * std::numbers::pi * draws[i + 1]);
    draws[i] = std::sin(angle) * radius;
    draws[i + 1] = std::cos(angle) * radius;
  }
}

// Drops the outliers of the group that the block at `offset` made, and fills it up from the next.
template <class W>
void Truncate(std::span<W> group, const Philox& philox, uint64_t offset) {
  const auto is_outlier = [](W draw) { return std::abs(draw) >= 2; };
  auto next = std::remove_if(group.begin(), group.end(), is_outlier);
  while (next != group.end()) {
    Group<W> more = Uniforms<W>(philox[++offset]);
    for (size_t i = 0; i < more.size() && next != group.end(); ++i) {
      if (i % 2 == 0) MakeNormal(std::span<W>(&more[i], 2));
      if (!is_outlier(more[i])) *next++ = more[i];
    }
  }
}

// Each group has `stride` blocks to itself, and `make_group` is given the first. Then `finish` may
// change a run of whole groups, and is told the offset of their first block.
template <class MakeGroup, class Finish>
void FillByGroups(const AnyTensor& result, const Philox& philox, uint64_t stride,
                  MakeGroup make_group, Finish finish) {
  using Made = decltype(make_group(Philox::Block()));
  constexpr size_t kSize = std::tuple_size_v<Made>;
  ForEachChunk(result.size(), Effort::kHeavy, [&](int64_t start, int64_t count) {
    Philox::Block blocks[kChunk / kSize];
    typename Made::value_type values[kChunk];
    const size_t groups = (count + kSize - 1) / kSize;
    const uint64_t offset = start / kSize * stride;
    philox.Generate(offset, stride, {blocks, groups});
    for (size_t i = 0; i < groups; ++i)
      std::ranges::copy(make_group(blocks[i]), &values[i * kSize]);
    finish(std::span(values, groups * kSize), offset);
    Store(values, count, result, start);
  });
}

template <class W>
void FillWithFloats(const AnyTensor& result, Distribution distribution, const Philox& philox) {
  constexpr size_t kSize = std::tuple_size_v<Group<W>>;
  const bool is_uniform = distribution == Distribution::kUniform;
  const bool is_truncated = distribution == Distribution::kTruncatedNormal;
  const uint64_t stride = is_truncated ? kSize * kBlocksPerElement / 4 : 1;
  int bits = std::numeric_limits<W>::digits - 1;
  if (is_uniform && result.dtype() == DType::kHalf) bits = 10;
  if (is_uniform && result.dtype() == DType::kBFloat16) bits = 7;

  const auto make_group = [bits](const Philox::Block& block) { return Uniforms<W>(block, bits); };
  FillByGroups(result, philox, stride, make_group, [&](std::span<W> draws, uint64_t offset) {
    if (!is_uniform) MakeNormal(draws);
    for (size_t i = 0; is_truncated && i < draws.size(); i += kSize, offset += stride)
      Truncate(draws.subspan(i, kSize), philox, offset);
  });
}

template <size_t kGroupSize>
void FillWithIntegers(const AnyTensor& result, uint64_t low, uint64_t range, const Philox& philox) {
  const auto make_group = [&](const Philox::Block& block) {
    std::array<uint64_t, kGroupSize> group;
    for (size_t i = 0; i < kGroupSize; ++i)
      group[i] = low + (kGroupSize == 4 ? block[i] : Join(block[2 * i], block[2 * i + 1])) % range;
    return group;
  };
  FillByGroups(result, philox, 1, make_group, [](std::span<uint64_t>, uint64_t) {});
}

// The first input is the shape. For integers, the last two are the bounds, and give the dtype.
Result Draw(Distribution distribution, DType dtype, Inputs in,
            absl::FunctionRef<Philox(int64_t size)> take) {
  TN_ASSIGN_OR_RETURN(const Shape shape, IntegersIn(in[0]));
  if (distribution != Distribution::kIntegers) {
    if (!kFloatingDTypes.contains(dtype)) return InvalidArgument("it cannot draw ", NameOf(dtype));
    TN_ASSIGN_OR_RETURN(AnyTensor result, NewTensor(dtype, shape));
    const auto fill = dtype == DType::kDouble ? FillWithFloats<double> : FillWithFloats<float>;
    fill(result, distribution, take(result.size()));
    return result;
  }
  const Inputs bounds = in.last(2);
  TN_ASSIGN_OR_RETURN(const int64_t low, IntegerIn(bounds[0]));
  TN_ASSIGN_OR_RETURN(const int64_t high, IntegerIn(bounds[1]));
  TN_ASSIGN_OR_RETURN(AnyTensor result, NewTensor(bounds[0].dtype(), shape));
  if (result.size() == 0) return result;
  if (low >= high) return InvalidArgument("there is no integer from ", low, " up to ", high);
  const auto fill = SizeOf(result.dtype()) == 8 ? FillWithIntegers<2> : FillWithIntegers<4>;
  fill(result, low, static_cast<uint64_t>(high) - low, take(result.size()));
  return result;
}

using Seeds = std::array<uint64_t, 2>;

Philox Take(const Seeds& seeds, StreamPosition& position, int64_t size) {
  return {seeds[0], absl::MakeUint128(seeds[1], position.fetch_add(size * kBlocksPerElement))};
}

// The one stream of all the ops that have no seed.
constinit struct {
  Seeds seeds = {};
  int error = 0;
  StreamPosition position = 0;
} unseeded;

void Reseed() { unseeded.error = getentropy(&unseeded.seeds, sizeof(Seeds)) == 0 ? 0 : errno; }

[[gnu::constructor]] void SeedThisProcessAndItsChildren() {
  Reseed();
  pthread_atfork(nullptr, nullptr, Reseed);
}

HostOpEntry Stateful(std::string_view name, int inputs, Distribution distribution) {
  const auto make = [=](Setup& setup) -> HostOp {
    const DType dtype = setup.Attribute("dtype", DType::kFloat);
    Seeds seeds = {};
    seeds[0] = setup.Attribute<int64_t>("seed", 0);
    seeds[1] = setup.Attribute<int64_t>("seed2", 0);
    return [=, &position = setup.stream()](Inputs in) -> Result {
      if (seeds != Seeds())
        return Draw(distribution, dtype, in, std::bind_front(Take, seeds, std::ref(position)));
      if (unseeded.error != 0) return absl::ErrnoToStatus(unseeded.error, "cannot draw a seed");
      return Draw(distribution, dtype, in,
                  std::bind_front(Take, unseeded.seeds, std::ref(unseeded.position)));
    };
  };
  return {name, inputs, make};
}

// Scrambles a seed of two integers, so that similar seeds give unrelated streams.
absl::StatusOr<Philox> FromSeed(Inputs in) {
  TN_ASSIGN_OR_RETURN(const Shape seed, IntegersIn(in[0]));
  if (seed.size() != 2) return InvalidArgument("its seed is ", in[0].Describe(), ", not a pair");
  const Philox::Block mix = Philox{0x0246'1E29'3EC8'F720, absl::MakeUint128(seed[1], seed[0])}[0];
  return Philox{Join(mix[0], mix[1]), absl::MakeUint128(Join(mix[2], mix[3]), 0)};
}

constexpr int64_t kPhiloxAlgorithm = 1;
constexpr int64_t kAnyAlgorithm = 3;

absl::StatusOr<Philox> FromKeyAndCounter(Inputs in) {
  TN_ASSIGN_OR_RETURN(const int64_t key, IntegerIn(in[0]));
  TN_ASSIGN_OR_RETURN(const Shape counter, IntegersIn(in[1]));
  TN_ASSIGN_OR_RETURN(const int64_t algorithm, IntegerIn(in[2]));
  if (algorithm != kPhiloxAlgorithm && algorithm != kAnyAlgorithm)
    return absl::UnimplementedError("Tenon has only the Philox algorithm");
  if (counter.size() < 2)
    return InvalidArgument("its counter is ", in[1].Describe(), ", not a pair");
  return Philox{static_cast<uint64_t>(key), absl::MakeUint128(counter[1], counter[0])};
}

// `seeding` reads the inputs that follow the shape.
HostOpEntry Stateless(std::string_view name, int inputs, Distribution distribution,
                      absl::StatusOr<Philox> (*seeding)(Inputs)) {
  const auto make = [=](Setup& setup) -> HostOp {
    return [=, dtype = setup.Attribute("dtype", DType::kFloat)](Inputs in) -> Result {
      TN_ASSIGN_OR_RETURN(const Philox philox, seeding(in.subspan(1)));
      return Draw(distribution, dtype, in, [&](int64_t) { return philox; });
    };
  };
  return {name, inputs, make};
}

Result Algorithm(Inputs) { return Tensor<int32_t>::Create(kHost, {}, {kPhiloxAlgorithm}); }

template <int kOutputs>
HostOp KeyAndCounter(Setup& setup) {
  return [which = setup.OutputAmong(kOutputs)](Inputs in) -> Result {
    TN_ASSIGN_OR_RETURN(const Philox philox, FromSeed(in));
    if (which == 0) return Tensor<uint64_t>::Create(kHost, {1}, {philox.key});
    if (which == 2) return Algorithm(in);
    return Tensor<uint64_t>::Create(
        kHost, {2}, {absl::Uint128Low64(philox.counter), absl::Uint128High64(philox.counter)});
  };
}

}  // namespace

std::vector<HostOpEntry> RandomOps() {
  using enum Distribution;
  return {
      Stateful("RandomUniform", 1, kUniform),
      Stateful("RandomStandardNormal", 1, kNormal),
      Stateful("TruncatedNormal", 1, kTruncatedNormal),
      Stateful("RandomUniformInt", 3, kIntegers),
      Stateless("StatelessRandomUniform", 2, kUniform, FromSeed),
      Stateless("StatelessRandomNormal", 2, kNormal, FromSeed),
      Stateless("StatelessTruncatedNormal", 2, kTruncatedNormal, FromSeed),
      Stateless("StatelessRandomUniformInt", 4, kIntegers, FromSeed),
      Stateless("StatelessRandomUniformV2", 4, kUniform, FromKeyAndCounter),
      Stateless("StatelessRandomNormalV2", 4, kNormal, FromKeyAndCounter),
      Stateless("StatelessTruncatedNormalV2", 4, kTruncatedNormal, FromKeyAndCounter),
      Stateless("StatelessRandomUniformIntV2", 6, kIntegers, FromKeyAndCounter),
      {"StatelessRandomGetKeyCounter", 1, KeyAndCounter<2>},
      {"StatelessRandomGetKeyCounterAlg", 1, KeyAndCounter<3>},
      {"StatelessRandomGetAlg", 0, Plain(Algorithm)},
  };
}

}  // namespace tenon::session
