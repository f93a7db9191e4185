// What the tests of small devices and of handles share.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <vector>

#include "tenon/tools/test_support.h"

namespace tenon {

inline constexpr int64_t kFloatsPerMiB = 1 << 18;

// Sets $TENON_TEST_FAULT, which the test plugins read, while it lives.
struct ScopedFault {
  explicit ScopedFault(const char* name) { setenv("TENON_TEST_FAULT", name, /*replace=*/1); }
  ~ScopedFault() { unsetenv("TENON_TEST_FAULT"); }
};

inline Device& GetSecondDevice(const char* plugin) {
  return *Must(Must(LoadPlugin(TestFile(plugin)))->device(1));
}

// A host tensor whose elements count up from `first`.
inline AnyTensor MakeSequence(int64_t count, float first) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), first);
  return Must(Tensor<float>::Create(kHost, {count}, values));
}

inline bool AreEqual(const AnyTensor& a, const AnyTensor& b) {
  return a.shape() == b.shape() && Must(Must(Tensor<float>::From(a)).ToVector()) ==
                                       Must(Must(Tensor<float>::From(b)).ToVector());
}

inline bool HasValue(const AnyVariable& variable, const AnyTensor& expected) {
  return AreEqual(Must(variable.Read()), expected);
}

}  // namespace tenon
