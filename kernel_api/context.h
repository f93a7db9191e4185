// What a kernel sees: its attributes when it is made, and its inputs and outputs when it runs.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <type_traits>

#include "tenon/kernel_api/device.h"
#include "tenon/kernel_api/host.h"
#include "tenon/kernel_api/status.h"
#include "tenon/kernel_api/tensor.h"

namespace tenon::plugin {

class Attributes {
 public:
  explicit Attributes(TF_OpKernelConstruction* handle) : handle_(handle) {}

  Result<bool> Bool(const char* name) const {
    return Get<bool>(host.TF_OpKernelConstruction_GetAttrBool, name);
  }
  Result<int64_t> Int(const char* name) const {
    return Get<int64_t>(host.TF_OpKernelConstruction_GetAttrInt64, name);
  }
  Result<float> Float(const char* name) const {
    return Get<float>(host.TF_OpKernelConstruction_GetAttrFloat, name);
  }
  Result<DType> Type(const char* name) const {
    return Get<DType>(host.TF_OpKernelConstruction_GetAttrType, name);
  }

  Result<std::string> String(const char* name) const {
    int32_t list_size = 0;
    int32_t length = 0;
    host.TF_OpKernelConstruction_GetAttrSize(handle_, name, &list_size, &length, status_.get());
    TN_RETURN_IF_ERROR(status_.Take());
    std::string value(length > 0 ? length : 0, '\0');
    host.TF_OpKernelConstruction_GetAttrString(handle_, name, value.data(), value.size(),
                                               status_.get());
    TN_RETURN_IF_ERROR(status_.Take());
    return value;
  }

  bool Has(const char* name) const {
    return host.TF_OpKernelConstruction_HasAttr(handle_, name, status_.get());
  }

 private:
  template <class T, class Raw>
  Result<T> Get(void (*get)(TF_OpKernelConstruction*, const char*, Raw*, TF_Status*),
                const char* name) const {
    Raw value = {};  // NOLINT(bugprone-invalid-enum-default-initialization)
    get(handle_, name, &value, status_.get());
    TN_RETURN_IF_ERROR(status_.Take());
    return static_cast<T>(value);
  }

  TF_OpKernelConstruction* handle_;
  HostStatus status_;
};

class Context {
 public:
  explicit Context(TF_OpKernelContext* handle) : handle_(handle) {}

  TF_OpKernelContext* handle() const { return handle_; }
  // For calls that go straight to the host.
  const HostStatus& status() const { return status_; }

  // The device that the op runs on. `D` is the class that the plugin's Platform opens.
  template <std::derived_from<Device> D>
  D& device() const {
    return static_cast<D&>(*reinterpret_cast<Device*>(host.TF_GetStream(handle_, status_.get())));
  }

  int input_count() const { return host.TF_NumInputs(handle_); }

  Result<Tensor> Input(int index) const {
    TF_Tensor* tensor = nullptr;
    host.TF_GetInput(handle_, index, &tensor, status_.get());
    return Adopt<Tensor>(tensor);
  }

  Result<MutableTensor> AllocateOutput(int index, DType dtype,
                                       std::span<const int64_t> dims) const {
    TN_ASSIGN_OR_RETURN(const int64_t bytes, BytesIn(dtype, dims));
    return Adopt<MutableTensor>(host.TF_AllocateOutput(handle_, index, ToAbi(dtype), dims.data(),
                                                       static_cast<int>(dims.size()), bytes,
                                                       status_.get()));
  }

  // Scratch memory on the device. It lasts for the work that this kernel queues.
  Result<MutableTensor> AllocateTemp(DType dtype, std::span<const int64_t> dims) const {
    TN_RETURN_IF_ERROR(BytesIn(dtype, dims).status());
    TF_AllocatorAttributes attributes = {.struct_size = TF_ALLOCATOR_ATTRIBUTES_STRUCT_SIZE};
    return Adopt<MutableTensor>(host.TF_AllocateTemp(handle_, ToAbi(dtype), dims.data(),
                                                     static_cast<int>(dims.size()), &attributes,
                                                     status_.get()));
  }

  // Fails the op. Kernels and functors return their errors instead; the layer calls this.
  void Fail(const Status& error) const {
    host.TF_OpKernelContext_Failure(handle_, HostStatus(error).get());
  }

  // Wraps the handle that a call with status() returned.
  template <class Handle>
  Result<Handle> Adopt(TF_Tensor* tensor) const {
    Handle owner(tensor);
    TN_RETURN_IF_ERROR(status_.Take());
    // TensorFlow has put the real error on the context, where it takes precedence.
    if (tensor == nullptr) return Error(TF_FAILED_PRECONDITION, "the host returned no tensor");
    return owner;
  }

 private:
  // TensorFlow aborts on a shape that this refuses.
  static Result<int64_t> BytesIn(DType dtype, std::span<const int64_t> dims) {
    auto bytes = static_cast<int64_t>(SizeOf(dtype));
    for (const int64_t dim : dims) {
      if (dim < 0 || dims.size() > 254 || __builtin_mul_overflow(bytes, dim, &bytes)) {
        return InvalidArgument("no tensor can have shape ", ShapeText(dims));
      }
    }
    return bytes;
  }

  TF_OpKernelContext* handle_;
  HostStatus status_;
};

}  // namespace tenon::plugin
