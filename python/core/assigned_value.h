// The value of an assign, for a device that may have no memory for it.
#pragma once

#include "tenon/python/core/value.h"

namespace tenon::python {

// As Value::ToTensor. If `device` is out of memory, an array is copied to host memory instead, from
// where the host can write it over the variable's buffer. Does not touch Python.
inline absl::StatusOr<AnyTensor> ToAssignedTensor(const Value& value, Device* device) {
  absl::StatusOr<AnyTensor> tensor = value.ToTensor(device);
  if (!absl::IsResourceExhausted(tensor.status()) || device == kHost) return tensor;
  // No buffer can hold a larger array, and a broadcast one could fill the host's memory.
  return value.bytes() <= device->stats().in_use ? value.ToTensor(kHost) : tensor;
}

}  // namespace tenon::python
