#include "tenon/plugin_vulkan/testing/twin.h"

#include <array>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <cstring>
#include <iomanip>
#include <limits>
#include <random>
#include <utility>

#include "tenon/plugin_vulkan/testing/device.h"
#include "tenon/variable_ops/rules/optimizers.h"
#include "tenon/variable_ops/rules/scalar_math.h"

namespace tenon::vulkan {
namespace {

using plugin::ComputeType;

template <class Rules, int kRule, class E>
void RunOnHost(const plugin::Scalars& scalars, const plugin::Segment& segment) {
  using T = ComputeType<E>;
  constexpr int kSlots = Rules::kRules[kRule].slots;
  const auto converted = plugin::ScalarsAs<T>(scalars);
  typename Rules::template Formulas<plugin::ScalarMath<E>> formulas;
  for (int64_t i = 0; i < segment.count; ++i) {
    const auto load = [i](const void* array) { return T(static_cast<const E*>(array)[i]); };
    std::array<T, kSlots> slots = {load(segment.source)};
    for (int s = 1; s < kSlots; ++s) slots[s] = load(segment.slots[s]);
    formulas.template Apply<kRule>(slots.data(), load(segment.operand), converted.data());
    for (int s = 0; s < kSlots; ++s) static_cast<E*>(segment.slots[s])[i] = E(slots[s]);
  }
}

void* At(void* address, int64_t bytes) {
  return address == nullptr ? nullptr : static_cast<std::byte*>(address) + bytes;
}

// Complex numbers are made and compared part by part.
DType PartOf(DType dtype) {
  if (dtype == DType::kComplex64) return DType::kFloat;
  return dtype == DType::kComplex128 ? DType::kDouble : dtype;
}

template <class E>
E RandomElement(std::mt19937_64& random, Values values) {
  const bool special = random() % 8 == 0;
  if constexpr (Integral<E>) {
    constexpr std::array kSpecial = {std::numeric_limits<E>::min(), std::numeric_limits<E>::max(),
                                     static_cast<E>(-1)};
    const auto any = static_cast<E>(static_cast<int64_t>(random()) >> random() % 64);
    const E value = special ? kSpecial[random() % kSpecial.size()] : any;
    return value == 0 ? E{1} : value;
  } else {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    constexpr std::array kSpecial = {0.0, -0.0, kInfinity, -kInfinity,
                                     std::numeric_limits<double>::quiet_NaN()};
    double value = std::uniform_real_distribution(0.25, 2.0)(random);
    if (values == Values::kModerate) {
      if (special) value = -value;
    } else if (special) {
      value = kSpecial[random() % kSpecial.size()];
    } else {
      value = std::ldexp(random() % 2 == 0 ? value : -value, static_cast<int>(random() % 9) - 4);
    }
    return E(static_cast<ComputeType<E>>(value));
  }
}

template <class E>
void CheckElements(std::span<const std::byte> actual, std::span<const std::byte> expected,
                   double tolerance) {
  for (size_t at = 0; at < actual.size(); at += sizeof(E)) {
    if (std::memcmp(&actual[at], &expected[at], sizeof(E)) == 0) continue;
    const auto got = ComputeType<E>(*reinterpret_cast<const E*>(&actual[at]));
    const auto want = ComputeType<E>(*reinterpret_cast<const E*>(&expected[at]));
    if constexpr (Floating<E>) {
      if (std::isnan(got) && std::isnan(want)) continue;
      if (std::abs(got - want) < tolerance * (1 + std::abs(want))) continue;
    }
    FAIL(std::setprecision(17) << "element " << at / sizeof(E) << " is " << +got << ", not "
                               << +want);
  }
  SUCCEED();
}

}  // namespace

template <class Rules>
TwinRule TwinRule::Find(int rule, DType dtype) {
  return {Backend::Find<Rules>(rule, dtype),
          plugin::Instantiate<Rules, decltype(on_host)>(
              rule, dtype, []<int kRule, class E>() { return RunOnHost<Rules, kRule, E>; })};
}
template TwinRule TwinRule::Find<plugin::Arithmetic>(int, DType);
template TwinRule TwinRule::Find<plugin::Optimizers>(int, DType);

Twin::Twin(Backend& backend, DType dtype, std::vector<std::byte> contents)
    : backend_(backend),
      dtype_(dtype),
      host_(std::move(contents)),
      device_(static_cast<std::byte*>(backend.Allocate(host_.size()))) {
  RequireOk(backend_.Upload(device_, host_.data(), host_.size()));
}

void* Twin::Take(int64_t count, Placement placement) {
  const size_t start = placement == Placement::kAligned
                           ? (taken_bytes_ + 15) / 16 * 16
                           : taken_bytes_ + ++takes_ % 3 * SizeOf(dtype_);
  taken_bytes_ = start + count * SizeOf(dtype_);
  if (taken_bytes_ > host_.size()) FAIL("the twin is too small");
  return &host_[start];
}

plugin::Slots Twin::TakeSlots(const TwinRule& rule, int64_t count, Placement placement) {
  plugin::Slots slots = {};
  for (int s = 0; s < rule.routine.slots; ++s) slots[s] = Take(count, placement);
  return slots;
}

void Twin::Map(const TwinRule& rule, const plugin::Scalars& scalars,
               std::vector<plugin::Segment> segments) {
  for (plugin::Segment& segment : segments) {
    rule.on_host(scalars, segment);
    segment = {OnDevice(segment.slots), OnDevice(segment.source), OnDevice(segment.operand),
               segment.count};
  }
  RequireOk(backend_.Map(rule.routine, scalars, segments));
}

void Twin::Scatter(const TwinRule& rule, const plugin::Scalars& scalars, plugin::RowUpdate update) {
  const auto size = static_cast<int64_t>(SizeOf(dtype_));
  const auto* operand = static_cast<const std::byte*>(update.operand);
  for (const int64_t row : update.rows) {
    if (row != plugin::kSkipRow) {
      plugin::Slots slots = update.slots;
      for (void*& slot : slots) slot = At(slot, row * update.row_size * size);
      rule.on_host(scalars, {slots, slots[0], operand, update.row_size});
    }
    operand += update.operand_stride * size;
  }
  update.slots = OnDevice(update.slots);
  update.operand = OnDevice(update.operand);
  RequireOk(backend_.Scatter(rule.routine, scalars, update));
}

void Twin::Gather(plugin::RowCopy copy) {
  auto* dest = static_cast<std::byte*>(copy.dest);
  for (const int64_t row : copy.rows) {
    std::memcpy(dest, static_cast<const std::byte*>(copy.source) + row * copy.row_bytes,
                copy.row_bytes);
    dest += copy.row_bytes;
  }
  copy.dest = OnDevice(copy.dest);
  copy.source = OnDevice(copy.source);
  RequireOk(backend_.Gather(copy));
}

void Twin::CheckSame(double tolerance) {
  std::vector<std::byte> actual(host_.size());
  RequireOk(backend_.Download(actual.data(), device_, actual.size()));
  RequireOk(backend_.Synchronize());
  VisitDType(PartOf(dtype_), [&]<class E>(std::type_identity<E>) {
    if constexpr (Floating<E> || Integral<E>) CheckElements<E>(actual, host_, tolerance);
  });
}

void* Twin::OnDevice(const void* address) const {
  if (address == nullptr) return nullptr;
  return device_ + (static_cast<const std::byte*>(address) - host_.data());
}

plugin::Slots Twin::OnDevice(plugin::Slots slots) const {
  for (void*& slot : slots) slot = OnDevice(slot);
  return slots;
}

std::vector<std::byte> RandomElements(DType dtype, size_t count, Values values) {
  std::vector<std::byte> bytes(count * SizeOf(dtype));
  std::mt19937_64 random(count);
  VisitDType(PartOf(dtype), [&]<class E>(std::type_identity<E>) {
    if constexpr (Floating<E> || Integral<E>) {
      for (E& element : std::span(reinterpret_cast<E*>(bytes.data()), bytes.size() / sizeof(E))) {
        element = RandomElement<E>(random, values);
      }
    }
  });
  return bytes;
}

}  // namespace tenon::vulkan
