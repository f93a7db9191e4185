#include "tenon/testing/trial.h"

#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "tenon/host/internal/device_driver.h"
#include "tenon/reference/fill.h"

namespace tenon::conformance {
namespace {

void FailOn(Rule rule, std::string_view what, const std::optional<std::string>& difference) {
  if (difference.has_value()) throw Failure{rule, absl::StrCat(what, ": ", *difference)};
}

}  // namespace

Array Trial::Bits(Dims shape) {
  return reference::RandomBits(type(), std::move(shape), NextSeed());
}
Array Trial::Values(Dims shape) {
  return reference::RandomValues(type(), std::move(shape), NextSeed());
}

void Trial::Must(const absl::Status& status) const {
  if (IsMissingKernel(status)) throw Unsupported{std::string(status.message())};
  // One plugin serves devices with and without float64, so it can only say which as it runs.
  if (absl::IsUnimplemented(status) && profile_ == Profile::kTenon &&
      (dtype_ == DType::kDouble || dtype_ == DType::kComplex128))
    throw NoArithmetic{std::string(status.message())};
  if (absl::IsResourceExhausted(status))
    throw OutOfMemory{std::string(status.message()), device_.stats().in_use};
  if (!status.ok())
    throw Failure{Rule::kNone, absl::StrCat("a valid call failed with ", status.ToString())};
}

AnyTensor Trial::Place(Device* device, const Array& array) const {
  return Must(AnyTensor::FromBytes(device, static_cast<DType>(array.type()),
                                   Shape(array.shape().begin(), array.shape().end()),
                                   array.bytes()));
}

Array Trial::Fetch(const AnyTensor& tensor) const {
  Array array(ToReference(tensor.dtype()), Dims(tensor.shape().begin(), tensor.shape().end()));
  Must(tensor.CopyTo(array.bytes()));
  return array;
}

AnyVariable Trial::NewVariable(const Array& value, std::string name) const {
  return Must(AnyVariable::Create(device_, OnDevice(value), std::move(name)));
}

AnyVariable Trial::Uninitialized(std::string name) const {
  return Must(AnyVariable::Uninitialized(device_, dtype_, std::move(name)));
}

void Trial::Expect(Rule rule, bool holds, std::string_view otherwise) const {
  if (!holds) throw Failure{rule, std::string(otherwise)};
}

void Trial::ExpectBits(Rule rule, std::string_view what, const Array& expected,
                       const Array& actual) const {
  FailOn(rule, what, reference::DiffBits(expected, actual));
}

void Trial::ExpectValues(Rule rule, std::string_view what, const Array& expected,
                         const Array& actual) const {
  FailOn(rule, what, reference::DiffValues(expected, actual));
}

void Trial::ExpectClose(Rule rule, std::string_view what, const Array& expected,
                        const Array& actual, reference::Tolerance tolerance) const {
  FailOn(rule, what, reference::DiffWithin(expected, actual, tolerance));
}

void Trial::ExpectError(std::string_view what, const absl::Status& status, absl::StatusCode code,
                        std::initializer_list<std::string_view> mentions) const {
  if (code == absl::StatusCode::kResourceExhausted) {
    device_.driver().TakeAllocationFailure();  // It is expected, so RunCase must not see it.
  } else if (absl::IsResourceExhausted(status)) {
    Must(status);
  }
  if (IsMissingKernel(status)) Must(status);
  if (!Asks(Rule::kErrors))
    return Expect(Rule::kTypes, !status.ok(), absl::StrCat(what, ": expected an error, actual OK"));
  Expect(Rule::kErrors, status.code() == code,
         absl::StrCat(what, ": expected ", absl::StatusCodeToString(code), ", actual ",
                      status.ToString()));
  for (const std::string_view mention : mentions) {
    Expect(Rule::kErrors, absl::StrContains(status.message(), mention),
           absl::StrCat(what, ": expected the error to mention ", mention, ", actual ",
                        status.ToString()));
  }
}

void Trial::ExpectUnchanged(const AnyVariable& variable, const Array& before) const {
  if (!Asks(Rule::kFailureChangesNothing)) return;
  ExpectBits(Rule::kFailureChangesNothing,
             absl::StrCat("variable '", variable.name(), "' after the error"), before,
             Read(variable));
}

uint64_t Trial::CountCopies() const {
  const DeviceStats stats = device_.stats();
  return stats.copies + stats.fused_updates;
}

void Trial::CheckCopies(std::string_view what, uint64_t expected, uint64_t actual) const {
  Expect(Rule::kCopies, actual == expected || !Asks(Rule::kCopies),
         absl::StrCat(what, ": expected ", expected, " copies, actual ", actual));
}

}  // namespace tenon::conformance
