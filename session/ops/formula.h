// Applies a formula of one or two numbers to whole tensors.
#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <tuple>

#include "absl/status/statusor.h"
#include "tenon/host/tensor.h"

namespace tenon::session {

class Formula {
 public:
  // What an integer on the right may not be.
  enum class Refuses { kNothing, kZero, kNegative };
  enum class Gives { kSameDType, kBool };
  enum class Takes { kTotal, kMean };

  // `Function` is a lambda of one or two wide values, which takes those of all of `dtypes`.
  template <class Function>
  Formula(DTypeSet dtypes, Function, Gives gives = Gives::kSameDType,
          Refuses refuses = Refuses::kNothing)
      : dtypes_(dtypes), gives_(gives), refuses_(refuses) {
    std::apply([](auto&... loops) { (SetLoop<Function>(loops), ...); }, loops_);
  }

  // Broadcasts. A formula of one number is given the same tensor twice. An operand that nothing
  // shares may become the result.
  absl::StatusOr<AnyTensor> Apply(const AnyTensor& a, const AnyTensor& b) const;

  // Cuts `rows` into as many as `shape` has elements, and folds each. Floats are folded in float64.
  // An empty row gives `identity`, or the dtype's nearest value.
  absl::StatusOr<AnyTensor> Fold(const AnyTensor& rows, const Shape& shape, double identity,
                                 Takes takes) const;

 private:
  // `out` may be `a` or `b`.
  template <class W>
  using Loop = void (*)(W* out, const W* a, const W* b, int64_t count);

  template <class Function, class W>
  static void SetLoop(Loop<W>& loop) {
    if constexpr (std::invocable<Function, W, W>) {
      loop = [](W* out, const W* a, const W* b, int64_t count) {
        for (int64_t i = 0; i < count; ++i) out[i] = static_cast<W>(Function()(a[i], b[i]));
      };
    } else if constexpr (std::invocable<Function, W>) {
      loop = [](W* out, const W* a, const W*, int64_t count) {
        for (int64_t i = 0; i < count; ++i) out[i] = static_cast<W>(Function()(a[i]));
      };
    }
  }

  absl::Status CheckDType(const AnyTensor& input) const;
  template <class W>
  absl::Status Map(const AnyTensor& a, const AnyTensor& b, const AnyTensor& result) const;
  template <class W>
  W FoldRow(const AnyTensor& rows, int64_t first, int64_t width, W total) const;

  DTypeSet dtypes_;
  Gives gives_;
  Refuses refuses_;
  std::tuple<Loop<int64_t>, Loop<uint64_t>, Loop<float>, Loop<double>, Loop<std::complex<double>>>
      loops_;
};

}  // namespace tenon::session
