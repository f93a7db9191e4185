// What a tensor refers to. Embedders have no need of this file.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "tenon/host/shape.h"
#include "tenon/kernel_api/dtype.h"

namespace tenon {

class Device;

namespace internal {

// A buffer with its dtype and shape, or a variable. Deleted with its last reference.
struct Storage {
  Storage(Device* device, DType dtype, std::span<const int64_t> shape, int64_t size)
      : device(device),
        dtype(dtype),
        shape(shape.begin(), shape.end()),
        size(size),
        bytes(size * SizeOf(dtype)) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  virtual ~Storage() = default;

  Device* const device;  // Null for host memory.
  const DType dtype;
  // The buffer is another's, so it counts as shared whatever `references` is.
  bool is_view = false;
  const Shape shape;
  const int64_t size;
  const size_t bytes;
  void* data = nullptr;
  std::atomic<int64_t> references = 1;
};

// Stands in for the storage of a tensor that has none.
const Storage& NoStorage();

}  // namespace internal
}  // namespace tenon
