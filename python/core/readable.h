// What the classes Tensor and Variable have in common: a value that other libraries can copy.
#pragma once

#include <string>

#include "tenon/python/core/dlpack.h"
#include "tenon/python/core/errors.h"
#include "tenon/python/core/value.h"

namespace tenon::python {

// As in "float32[2] on EIGEN:0: [1., 2.]". It shows an error in place of a value that it cannot
// get, and leaves out a large one that is on a device.
std::string Summarize(const AnyTensor& tensor);

// Adds NumPy's protocol, DLPack's, and conversions to Python's numbers.
void BindReadable(nb::handle python_class);

}  // namespace tenon::python
