// Whatever Python passes where a tensor is wanted.
#pragma once

#include <optional>
#include <vector>

#include "tenon/host/tensor.h"
#include "tenon/host/variable.h"
#include "tenon/python/core/array.h"

namespace tenon::python {

// The classes Tensor and Variable, once they are bound. Neither has subclasses.
inline PyTypeObject* tensor_class = nullptr;
inline PyTypeObject* variable_class = nullptr;

// These two return null for any other object.
inline const AnyTensor* AsTensor(nb::handle object) {
  return Py_TYPE(object.ptr()) == tensor_class && nb::inst_ready(object)
             ? nb::inst_ptr<AnyTensor>(object)
             : nullptr;
}
inline const AnyVariable* AsVariable(nb::handle object) {
  return Py_TYPE(object.ptr()) == variable_class && nb::inst_ready(object)
             ? nb::inst_ptr<AnyVariable>(object)
             : nullptr;
}

// Raises an error unless the object is a variable or its handle.
AnyVariable ToVariable(nb::handle object);
std::vector<AnyVariable> ToVariables(nb::handle objects);

// A tensor, or an array that is not yet copied.
class Value {
 public:
  // For an object whose own dtype counts, even if it is a scalar of NumPy's.
  static constexpr struct NoLiteral {
  } kNoLiteral = {};

  // A variable is read. A literal takes `literal_dtype`, or its natural one if that is kInvalid.
  explicit Value(nb::handle object, DType literal_dtype = DType::kInvalid);
  Value(nb::handle object, NoLiteral);
  explicit Value(AnyTensor tensor) : tensor_(std::move(tensor)) {}

  DType dtype() const { return array_ ? array_->dtype : tensor_.dtype(); }
  const Shape& shape() const { return array_ ? array_->shape : tensor_.shape(); }
  size_t bytes() const { return array_ ? array_->bytes() : tensor_.bytes(); }
  Device* device() const { return tensor_.device(); }
  // Holds no value if this is an array.
  const AnyTensor& tensor() const { return tensor_; }

  // An array is copied to `device`, and a tensor stays where it is. Does not touch Python.
  absl::StatusOr<AnyTensor> ToTensor(Device* device) const {
    return array_ ? array_->To(device, array_->dtype) : tensor_;
  }

  // The value in host memory, which a tensor on a device is copied to.
  Array View() const;

  // The value on `device`, from wherever it is. Each of its numbers must fit `wanted`, if given.
  AnyTensor Fetch(Device* device, DType wanted = DType::kInvalid) const;
  // Likewise, but one that is on a device stays there, for the host to accept or refuse.
  AnyTensor Place(Device* device) const {
    return tensor_.device() == kHost ? Fetch(device) : tensor_;
  }

 private:
  AnyTensor tensor_;
  std::optional<Array> array_;
};

}  // namespace tenon::python
