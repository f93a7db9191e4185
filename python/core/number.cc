// A conversion has no early return, so that a loop of them is vectorized.
#include "tenon/python/core/number.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "absl/functional/overload.h"
#include "absl/numeric/bits.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tenon/kernel_api/status_macros.h"

// Compiles a function, with all that it calls, for each width of vector.
#ifdef __clang__
#define TN_VECTORIZED  // It cannot combine the two.
#else
#define TN_VECTORIZED [[gnu::flatten, gnu::target_clones("arch=x86-64-v4", "avx2", "default")]]
#endif

namespace tenon::python {
namespace {

// A 16-bit float becomes a float, and a bool 0 or 1.
template <class T>
auto Load(const std::byte* source) {
  if constexpr (Complex<T>) {
    using Part = T::value_type;
    return T(Load<Part>(source), Load<Part>(source + sizeof(Part)));
  } else if constexpr (std::is_same_v<T, bool>) {
    return std::min<uint8_t>(std::to_integer<uint8_t>(*source), 1);
  } else {
    T element;
    std::memcpy(&element, source, sizeof element);
    return static_cast<std::conditional_t<Floating<T> && sizeof(T) == 2, float, T>>(element);
  }
}

// An inexact result gets an odd last bit, so that rounding it again is as good as rounding once.
template <class From>
float RoundToOdd(From number) {
  if constexpr (std::is_same_v<From, float> || sizeof(From) < sizeof(float)) {
    return number;
  } else if constexpr (sizeof(From) == sizeof(float)) {
    return RoundToOdd(static_cast<double>(number));
  } else if constexpr (std::is_same_v<From, double>) {
    const auto nearest = static_cast<float>(number);
    const uint32_t truncated =
        std::bit_cast<uint32_t>(nearest) - uint32_t{std::abs(nearest) > std::abs(number)};
    return std::bit_cast<float>(truncated | uint32_t{nearest != number});
  } else {
    // Past 2^53 a double lacks up to 11 of the low bits, so the next one stands for them all.
    constexpr From kLowBits = 0x7FF;
    const From odd = (number | ((number & kLowBits) + kLowBits)) & ~kLowBits;
    const bool is_exact = std::abs(static_cast<double>(number)) < 0x1p53;
    return RoundToOdd(static_cast<double>(is_exact ? number : odd));
  }
}

// std::real would round an integer to a double.
auto RealPart(auto number) { return number; }
template <class Part>
Part RealPart(std::complex<Part> number) {
  return number.real();
}

// Stores something in any case, and returns whether it is the number.
template <class To, class From>
bool Store(From number, std::byte* dest) {
  const auto write = [dest](To element) { std::memcpy(dest, &element, sizeof element); };
  if constexpr (Complex<To>) {
    using Part = To::value_type;
    const bool real_fits = Store<Part>(RealPart(number), dest);
    return Store<Part>(std::imag(number), dest + sizeof(Part)) && real_fits;
  } else if constexpr (Complex<From>) {
    return Store<To>(number.real(), dest) && number.imag() == 0;
  } else if constexpr (Floating<To> && sizeof(To) == 2) {
    const float odd = RoundToOdd(number);
    write(To(odd));
    // Halfway between the largest finite value and the next power of two.
    constexpr float kOverflow = std::is_same_v<To, Half> ? 0x1.FFEp15F : 0x1.FFp127F;
    return std::abs(odd) < kOverflow || !std::isfinite(odd);
  } else if constexpr (Floating<To>) {
    write(static_cast<To>(number));
    if constexpr (Integral<From> || sizeof(To) >= sizeof(From)) return true;
    return std::isinf(static_cast<To>(number)) == std::isinf(number);
  } else if constexpr (Floating<From>) {
    using Limits = std::numeric_limits<To>;
    constexpr From kEnd = static_cast<From>(uint64_t{1} << (Limits::digits - 1)) * 2;
    const auto whole = static_cast<To>(number >= Limits::min() && number < kEnd ? number : 0);
    write(whole);
    return static_cast<From>(whole) == number;
  } else {
    write(static_cast<To>(number));
    return std::cmp_equal(+static_cast<To>(number), number);
  }
}

// Returns whether they all fit.
TN_VECTORIZED bool TryConverting(DType from, const std::byte* __restrict source, size_t count,
                                 DType to, std::byte* __restrict dest) {
  return VisitDType(from, [=]<class From>(std::type_identity<From>) {
    return VisitDType(to, [=]<class To>(std::type_identity<To>) {
      uint32_t misfits = 0;
      for (size_t i = 0; i < count; ++i)
        misfits |= !Store<To>(Load<From>(source + i * sizeof(From)), dest + i * sizeof(To));
      return misfits == 0;
    });
  });
}

template <class Word>
void SwapWords(std::span<std::byte> words) {
  for (size_t i = 0; i < words.size() / sizeof(Word); ++i) {
    const Word swapped = absl::byteswap(Load<Word>(&words[i * sizeof(Word)]));
    std::memcpy(&words[i * sizeof(Word)], &swapped, sizeof swapped);
  }
}

std::string Spell(const Number& number) {
  return std::visit(absl::Overload{[](auto integer) { return absl::StrCat(integer); },
                                   [](double real) { return absl::StrFormat("%.15g", real); },
                                   [](std::complex<double> z) {
                                     return absl::StrFormat("(%g%+gj)", z.real(), z.imag());
                                   }},
                    number);
}

}  // namespace

Number LoadNumber(DType dtype, const std::byte* source) {
  return VisitDType(dtype, [source]<class T>(std::type_identity<T>) -> Number {
    const auto element = Load<T>(source);
    if constexpr (Complex<T>) {
      return std::complex<double>(element);
    } else if constexpr (Floating<T>) {
      return double{element};
    } else if constexpr (Integral<T>) {
      return std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>{element};
    } else {
      return element != 0;
    }
  });
}

absl::Status StoreNumber(const Number& number, DType dtype, std::byte* dest) {
  const bool fits = VisitDType(dtype, [&]<class T>(std::type_identity<T>) {
    return std::visit([dest](auto value) { return Store<T>(+value, dest); }, number);
  });
  if (fits) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(Spell(number), " does not fit in ", NameOf(dtype)));
}

absl::Status ConvertNumbers(DType from, std::span<const std::byte> source, DType to,
                            std::byte* dest) {
  const size_t count = source.size() / SizeOf(from);
  if (TryConverting(from, source.data(), count, to, dest)) return absl::OkStatus();
  for (size_t i = 0; i < count; ++i) {
    TN_RETURN_IF_ERROR(
        StoreNumber(LoadNumber(from, &source[i * SizeOf(from)]), to, dest + i * SizeOf(to)));
  }
  return absl::OkStatus();  // Another thread has changed the array.
}

TN_VECTORIZED void SwapBytes(DType dtype, std::span<std::byte> numbers) {
  const size_t word_bytes = SizeOf(dtype) / (kComplexDTypes.contains(dtype) ? 2 : 1);
  if (word_bytes == 2) SwapWords<uint16_t>(numbers);
  if (word_bytes == 4) SwapWords<uint32_t>(numbers);
  if (word_bytes == 8) SwapWords<uint64_t>(numbers);
}

}  // namespace tenon::python
