// How each dtype is loaded into registers, computed there, and stored. Only for routines.cc.
#pragma once

#include <Eigen/Core>
#include <bit>
#include <cstdint>
#include <cstring>

#include "tenon/kernel_api/dtype.h"
#include "tenon/variable_ops/rules/scalar_math.h"

namespace tenon::cpu {

namespace packets = Eigen::internal;

template <class S, int kLanes>
concept HasPacket = kLanes > 1 && packets::find_packet_by_size<S, kLanes>::value;

template <class S, int kLanes>
using Packet = typename packets::find_packet_by_size<S, kLanes>::type;

// A packet is one register, on which the compiler supplies + - * and /.
template <class Scalar, int kLanes>
struct PacketMath {
  using S = Scalar;
  using T = Packet<S, kLanes>;

  static T Splat(S x) { return packets::pset1<T>(x); }
  static T Sqrt(T x) { return packets::psqrt(x); }
  static T Pow(T x, S power) { return packets::generic_pow(x, Splat(power)); }
  static T Exp(T x) { return packets::pexp(x); }
  static T Abs(T x) { return packets::pabs(x); }
  static T Sign(T x) {
    return Select(Greater(x, Splat(0)), Splat(1), Select(Greater(Splat(0), x), Splat(-1), x));
  }
  static T Product(T a, T b) { return a * b; }
  static T Quotient(T a, T b) { return a / b; }
  static T Greater(T a, T b) { return packets::pcmp_lt(b, a); }
  static T Select(T mask, T if_true, T if_false) {
    return packets::pselect(mask, if_true, if_false);
  }
};

// Turns kWidth elements into kParts values of type Math::T, and back. Here each element is a part,
// and the compiler vectorizes that for integers.
template <class E, int kWidth>
struct Format {
  using Math = plugin::ScalarMath<E>;
  static constexpr int kParts = kWidth;
  static constexpr bool kBeatsSingles = !Floating<E> && kWidth > 1;

  static typename Math::T Load(const E* from, int part) {
    return static_cast<typename Math::T>(from[part]);
  }
  static void Store(E* to, const typename Math::T* parts) {
    for (int part = 0; part < kParts; ++part) to[part] = E(parts[part]);
  }
};

template <std::floating_point E, int kWidth>
  requires HasPacket<E, kWidth>
struct Format<E, kWidth> {
  using Math = PacketMath<E, kWidth>;
  static constexpr int kParts = 1;
  static constexpr bool kBeatsSingles = true;

  static typename Math::T Load(const E* from, int /*part*/) {
    return packets::ploadu<typename Math::T>(from);
  }
  static void Store(E* to, const typename Math::T* parts) { packets::pstoreu(to, parts[0]); }
};

#ifdef EIGEN_HAS_FP16_C
template <int kWidth>
  requires HasPacket<Eigen::half, kWidth>
struct Format<Half, kWidth> {
  using Math = PacketMath<float, kWidth>;
  using Halves = Packet<Eigen::half, kWidth>;
  static constexpr int kParts = 1;
  static constexpr bool kBeatsSingles = true;

  static typename Math::T Load(const Half* from, int /*part*/) {
    return packets::pcast<Halves, typename Math::T>(
        packets::ploadu<Halves>(reinterpret_cast<const Eigen::half*>(from)));
  }
  static void Store(Half* to, const typename Math::T* parts) {
    packets::pstoreu(reinterpret_cast<Eigen::half*>(to),
                     packets::pcast<typename Math::T, Halves>(parts[0]));
  }
};
#endif

// The even and the odd halves of 32-bit words, which needs no shuffle.
template <int kWidth>
  requires(kWidth > 1 && HasPacket<float, kWidth / 2>)
struct Format<BFloat16, kWidth> {
  using Math = PacketMath<float, kWidth / 2>;
  using Words [[gnu::vector_size(2 * kWidth)]] = uint32_t;
  static constexpr int kParts = 2;
  static constexpr bool kBeatsSingles = true;
  static constexpr uint32_t kUpperHalf = 0xFFFF'0000;

  static typename Math::T Load(const BFloat16* from, int part) {
    Words words;
    std::memcpy(&words, from, sizeof words);
    return std::bit_cast<typename Math::T>(part == 0 ? words << 16 : words & kUpperHalf);
  }
  static void Store(BFloat16* to, const typename Math::T* parts) {
    const Words words = (BFloat16::RoundInWord<Words>(parts[0]) >> 16) |
                        (BFloat16::RoundInWord<Words>(parts[1]) & kUpperHalf);
    std::memcpy(static_cast<void*>(to), &words, sizeof words);
  }
};

// How many elements one register computes. A half takes as much of it as a float does.
template <class E>
inline constexpr int kWidest =
    sizeof(packets::packet_traits<float>::type) / (std::same_as<E, Half> ? 4 : sizeof(E));

}  // namespace tenon::cpu
