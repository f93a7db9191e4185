// Copying numbers out of host memory, in any layout. Nothing here touches Python.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tenon/host/tensor.h"

namespace tenon::python {

// A view, which owns nothing.
struct Elements {
  int64_t size() const;
  size_t bytes() const { return size() * SizeOf(dtype); }

  // These convert the numbers to `wanted`, which each must fit. Besides the result they need memory
  // for only a small piece.
  absl::Status CopyTo(std::byte* row_major, DType wanted) const;
  absl::StatusOr<AnyTensor> To(Device* device, DType wanted) const;

  const std::byte* data = nullptr;
  DType dtype = DType::kInvalid;
  Shape shape;
  Shape strides;  // In bytes. Empty if the layout is row-major without gaps.
  bool is_byte_swapped = false;
};

}  // namespace tenon::python
