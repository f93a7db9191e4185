#include "tenon/python/core/value.h"

#include "tenon/python/core/devices.h"
#include "tenon/python/core/literal.h"

namespace tenon::python {

AnyVariable ToVariable(nb::handle object) {
  if (const AnyVariable* variable = AsVariable(object)) return *variable;
  if (const AnyTensor* handle = AsTensor(object)) return Unwrap(AnyVariable::FromHandle(*handle));
  Refuse("expected a variable, got ", TypeNameOf(object));
}

std::vector<AnyVariable> ToVariables(nb::handle objects) {
  std::vector<AnyVariable> variables;
  for (const nb::handle object : ItemsOf(objects)) variables.push_back(ToVariable(object));
  return variables;
}

Value::Value(nb::handle object, NoLiteral) {
  if (const AnyTensor* tensor = AsTensor(object)) {
    tensor_ = *tensor;
  } else if (const AnyVariable* variable = AsVariable(object)) {
    tensor_ = CallHost(LengthOf(&variable->device(), 0), [&] { return variable->Read(); });
  } else {
    array_ = ViewArray(object);
  }
}

Value::Value(nb::handle object, DType literal_dtype) {
  if (const AnyTensor* tensor = AsTensor(object)) {
    tensor_ = *tensor;
  } else if (IsLiteral(object)) {
    if (literal_dtype == DType::kResource) Refuse("expected a variable, got ", TypeNameOf(object));
    tensor_ = FromLiteral(object,
                          literal_dtype != DType::kInvalid ? literal_dtype : NaturalDType(object));
  } else {
    *this = Value(object, kNoLiteral);
  }
}

Array Value::View() const {
  if (array_) return *array_;
  const AnyTensor host = Fetch(kHost);
  return {{static_cast<const std::byte*>(host.data()), host.dtype(), host.shape()}, nb::cast(host)};
}

AnyTensor Value::Fetch(Device* device, DType wanted) const {
  if (wanted != DType::kInvalid && wanted != dtype()) {
    const Array array = View();
    return CallHost(LengthOf(device, bytes()), [&] { return array.To(device, wanted); });
  }
  if (!array_ && tensor_.device() == device) return tensor_;
  return CallHost(std::max(LengthOf(device, bytes()), LengthOf(tensor_.device(), 0)),
                  [&] { return array_ ? ToTensor(device) : tensor_.To(device); });
}

}  // namespace tenon::python
