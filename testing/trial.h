// What a conformance case works with: one device, seeded data, and checks.
//
// A check that fails throws, which ends the case.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tenon/host/device.h"
#include "tenon/host/op.h"
#include "tenon/host/variable.h"
#include "tenon/reference/array.h"
#include "tenon/reference/compare.h"

namespace tenon::conformance {

using reference::Array;
using Dims = reference::Shape;

// The rules of docs/contract.md, by their numbers.
enum class Rule {
  kNone = 0,
  kTypes = 1,
  kSnapshots = 2,
  kCopies = 3,
  kAtomicity = 4,
  kFailureChangesNothing = 5,
  kDeviceLoss = 6,
  kIndexOrder = 7,
  kArithmetic = 8,
  kErrors = 9,
  kLifetimes = 10,
};

// What a run asks of a plugin: TensorFlow's own contract, or Tenon's as well.
enum class Profile { kTensorFlow, kTenon };

struct Failure {
  Rule rule;
  std::string message;
};

// Thrown when the device lacks an op or a dtype that the case needs.
struct Unsupported {
  std::string reason;
};

// Thrown when the plugin has a kernel, but this device cannot compute in the dtype.
struct NoArithmetic {
  std::string reason;
};

// Thrown when a call fails with RESOURCE_EXHAUSTED. RunCase decides whether that is a failure.
struct OutOfMemory {
  std::string message;
  size_t in_use_bytes;  // On the device, when the call returned.
};

inline reference::Type ToReference(DType dtype) { return static_cast<reference::Type>(dtype); }

class Trial {
 public:
  Trial(Device& device, DType dtype, Profile profile, uint64_t seed)
      : device_(device), dtype_(dtype), profile_(profile), seed_(seed) {}

  Device& device() const { return device_; }
  DType dtype() const { return dtype_; }
  Profile profile() const { return profile_; }
  reference::Type type() const { return ToReference(dtype_); }

  // TensorFlow's contract lacks some rules. Their checks do nothing in its profile, where any error
  // will also do for another.
  bool Asks(Rule rule) const {
    return profile_ == Profile::kTenon ||
           (rule != Rule::kCopies && rule != Rule::kFailureChangesNothing &&
            rule != Rule::kIndexOrder && rule != Rule::kErrors);
  }

  // Data of the case's dtype. Each call draws anew.

  uint64_t NextSeed() { return seed_++; }
  Array Bits(Dims shape);    // Any patterns, NaNs included.
  Array Values(Dims shape);  // Fit for arithmetic.
  Array Of(Dims shape, std::initializer_list<double> values) const {
    return Array::Of(type(), std::move(shape), values);
  }

  // Steps that must succeed.

  void Must(const absl::Status& status) const;
  template <class T>
  T Must(absl::StatusOr<T> result) const {
    Must(result.status());
    return *std::move(result);
  }

  AnyTensor OnDevice(const Array& array) const { return Place(&device_, array); }
  AnyTensor OnHost(const Array& array) const { return Place(kHost, array); }
  Array Fetch(const AnyTensor& tensor) const;
  // The variable has the only share in its buffer.
  AnyVariable NewVariable(const Array& value, std::string name = "v") const;
  AnyVariable Uninitialized(std::string name = "v") const;
  Array Read(const AnyVariable& variable) const { return Fetch(Must(variable.Read())); }

  // Checks. `what` says what is being compared, as in "the snapshot".

  void Expect(Rule rule, bool holds, std::string_view otherwise) const;
  void ExpectBits(Rule rule, std::string_view what, const Array& expected,
                  const Array& actual) const;
  // As ExpectBits, but any NaN will do for another.
  void ExpectValues(Rule rule, std::string_view what, const Array& expected,
                    const Array& actual) const;
  void ExpectClose(Rule rule, std::string_view what, const Array& expected, const Array& actual,
                   reference::Tolerance tolerance) const;
  // The message must contain each of `mentions`.
  void ExpectError(std::string_view what, const absl::Status& status, absl::StatusCode code,
                   std::initializer_list<std::string_view> mentions = {}) const;
  // After an op has failed.
  void ExpectUnchanged(const AnyVariable& variable, const Array& before) const;

  // Checks that `action` costs exactly `count` copies or fused updates.
  template <class Action>
  void ExpectCopies(std::string_view what, uint64_t count, Action action) const {
    const uint64_t before = CountCopies();
    action();
    CheckCopies(what, count, CountCopies() - before);
  }

 private:
  AnyTensor Place(Device* device, const Array& array) const;
  uint64_t CountCopies() const;
  void CheckCopies(std::string_view what, uint64_t expected, uint64_t actual) const;

  Device& device_;
  const DType dtype_;
  const Profile profile_;
  uint64_t seed_;
};

}  // namespace tenon::conformance
