// An owning tensor handle.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tenon/kernel_api/dtype.h"
#include "tenon/kernel_api/host.h"
#include "tenon/kernel_api/status.h"

namespace tenon::plugin {

// As in "[2,3]".
inline std::string ShapeText(std::span<const int64_t> dims) {
  std::string text = "[";
  for (const int64_t dim : dims) text += Text(text.size() > 1 ? "," : "", dim);
  return text + "]";
}

class Tensor {
 public:
  // Takes ownership of `handle`.
  explicit Tensor(TF_Tensor* handle) : handle_(handle) {}

  TF_Tensor* handle() const { return handle_.get(); }

  DType dtype() const { return FromAbi(host.TF_TensorType(handle())); }
  int rank() const { return host.TF_NumDims(handle()); }
  int64_t dim(int index) const { return host.TF_Dim(handle(), index); }
  int64_t size() const { return host.TF_TensorElementCount(handle()); }
  size_t bytes() const { return host.TF_TensorByteSize(handle()); }

  std::vector<int64_t> dims() const {
    std::vector<int64_t> dims(rank());
    for (int i = 0; i < std::ssize(dims); ++i) dims[i] = dim(i);
    return dims;
  }

  bool HasShapeOf(const Tensor& other) const {
    const int count = rank();
    if (count != other.rank()) return false;
    for (int i = 0; i < count; ++i) {
      if (dim(i) != other.dim(i)) return false;
    }
    return true;
  }

  // Where the elements are, on the device or the host. Meaningless if there are none.
  const void* data() const { return host.TF_TensorData(handle()); }

  // The elements of a tensor that is in host memory.
  template <Element T>
  Result<std::span<const T>> Elements() const {
    if (dtype() != kDTypeOf<T>) return InvalidArgument("expected ", kDTypeOf<T>, ", got ", dtype());
    return std::span(static_cast<const T*>(data()), static_cast<size_t>(size()));
  }

  // As in "float32[2,3]".
  std::string Describe() const { return Text(dtype(), ShapeText(dims())); }

 private:
  struct Delete {
    void operator()(TF_Tensor* handle) const { host.TF_DeleteTensor(handle); }
  };

  std::unique_ptr<TF_Tensor, Delete> handle_;
};

// A tensor that this kernel may write: an output, scratch memory, or a variable under its lock.
class MutableTensor : public Tensor {
 public:
  using Tensor::Tensor;

  void* mutable_data() const { return host.TF_TensorData(handle()); }
};

}  // namespace tenon::plugin
