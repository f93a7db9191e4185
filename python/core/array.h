// Arrays that other libraries own.
#pragma once

#include "tenon/host/tensor.h"
#include "tenon/python/core/bindings.h"
#include "tenon/python/core/elements.h"

namespace tenon::python {

struct Array : Elements {
  nb::object owner;  // Keeps the memory alive.
};

// Views a NumPy array or scalar, what offers DLPack, or what NumPy can make an array of. Raises an
// error for anything else.
Array ViewArray(nb::handle object);

// Whether it is one number of NumPy's, such as numpy.float32(1), and not an array.
bool IsNumpyScalar(nb::handle object);

nb::tuple ToTuple(const Shape& shape);

// Waits for the value, and copies it into a new NumPy array.
nb::object ToNumpy(const AnyTensor& tensor);

}  // namespace tenon::python
