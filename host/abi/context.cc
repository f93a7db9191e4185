// What a kernel's `compute` callback can ask.
#include "tenon/host/internal/context.h"

#include <cstdlib>
#include <string>

#include "tenon/host/abi/handles.h"
#include "tenon/host/internal/device_driver.h"
#include "tenon/host/proto/types.pb.h"
#include "tenon/kernel_api/c/kernels.h"
#include "tenon/kernel_api/c/variables.h"

namespace {

using tenon::AnyTensor;
using tenon::DType;
using tenon::internal::InvalidArgument;
using tenon::internal::NewHandle;

absl::StatusOr<AnyTensor> Allocate(tenon::Device* device, TF_DataType dtype, const int64_t* dims,
                                   int rank) {
  if (rank < 0) return InvalidArgument("the kernel asked for a tensor of rank ", rank);
  return AnyTensor::Allocate(device, tenon::FromAbi(dtype), tenon::Shape(dims, dims + rank));
}

absl::Status SetOutput(TF_OpKernelContext& ctx, int index, const AnyTensor& tensor) {
  TN_ASSIGN_OR_RETURN(const auto* port, ctx.Output(index));
  if (tensor.dtype() != port->dtype) {
    return InvalidArgument("the kernel's output '", *port->name, "' is ", tensor.Describe(),
                           ", it must be ", NameOf(port->dtype));
  }
  ctx.outputs[index] = tensor;
  return absl::OkStatus();
}

absl::StatusOr<AnyTensor> AllocateOutput(TF_OpKernelContext& ctx, int index, const int64_t* dims,
                                         int rank) {
  TN_ASSIGN_OR_RETURN(const auto* port, ctx.Output(index));
  TN_ASSIGN_OR_RETURN(AnyTensor tensor,
                      Allocate(port->device, tenon::ToAbi(port->dtype), dims, rank));
  TN_RETURN_IF_ERROR(SetOutput(ctx, index, tensor));
  return tensor;
}

}  // namespace

SP_Stream TF_GetStream(TF_OpKernelContext* ctx, TF_Status* status) {
  *status = absl::OkStatus();
  return ctx->kernel.device.driver().stream();
}

int TF_GetDeviceId(TF_OpKernelContext* ctx) { return ctx->kernel.device.ordinal(); }
int TF_NumInputs(TF_OpKernelContext* ctx) { return static_cast<int>(ctx->inputs.size()); }
int TF_NumOutputs(TF_OpKernelContext* ctx) { return static_cast<int>(ctx->outputs.size()); }

void TF_GetInput(TF_OpKernelContext* ctx, int index, TF_Tensor** tensor, TF_Status* status) {
  if (static_cast<size_t>(index) >= ctx->inputs.size()) {
    *status = absl::OutOfRangeError(
        absl::StrCat("the kernel asked for input ", index, " of ", ctx->inputs.size()));
    return;
  }
  if (ctx->kernel.inputs[index].is_reference()) [[unlikely]]
    return TF_GetInputTensorFromVariable(ctx, index, true, false, false, nullptr, tensor, status);
  *status = absl::OkStatus();
  *tensor = NewHandle(*ctx->inputs[index]);
}

void TF_GetSerializedResourceHandleProto(TF_OpKernelContext* ctx, int index, TF_Buffer* serialized,
                                         TF_Status* status) {
  const tenon::internal::VariableState* variable = ctx->Variable(index);
  *status = variable != nullptr ? absl::OkStatus() : ctx->status;
  if (variable == nullptr) return;
  tenon::proto::ResourceHandleProto handle;
  handle.set_device(ctx->kernel.full_device_name);
  handle.set_container(variable->container);
  handle.set_name(variable->name);
  auto& contents = *handle.add_dtypes_and_shapes();
  contents.set_dtype(static_cast<tenon::proto::DataType>(variable->value_dtype));
  contents.mutable_shape()->set_unknown_rank(true);

  const size_t length = handle.ByteSizeLong();
  auto* bytes = new uint8_t[length];
  handle.SerializeWithCachedSizesToArray(bytes);
  *serialized = {bytes, length, [](void* data, size_t) { delete[] static_cast<uint8_t*>(data); }};
}

TF_DataType TF_ExpectedOutputDataType(TF_OpKernelContext* ctx, int index) {
  const auto port = ctx->Output(index);
  return port.ok() ? (*port)->abi_dtype() : tenon::ToAbi(DType::kInvalid);
}

// As in TensorFlow, the op's definition decides the dtype.
TF_Tensor* TF_AllocateOutput(TF_OpKernelContext* ctx, int index, TF_DataType /*dtype*/,
                             const int64_t* dims, int rank, size_t /*bytes*/, TF_Status* status) {
  return NewHandle(AllocateOutput(*ctx, index, dims, rank), status);
}

void TF_SetOutput(TF_OpKernelContext* ctx, int index, const TF_Tensor* tensor, TF_Status* status) {
  *status = SetOutput(*ctx, index, tensor->tensor);
}

TF_Tensor* TF_AllocateTemp(TF_OpKernelContext* ctx, TF_DataType dtype, const int64_t* dims,
                           int rank, TF_AllocatorAttributes* attributes, TF_Status* status) {
  if (attributes != nullptr && attributes->struct_size == 0) {
    *status = InvalidArgument("TF_AllocatorAttributes.struct_size is 0");
    return nullptr;
  }
  const bool on_host = attributes != nullptr && attributes->on_host != 0;
  return NewHandle(Allocate(on_host ? tenon::kHost : &ctx->kernel.device, dtype, dims, rank),
                   status);
}

void TF_OpKernelContext_Failure(TF_OpKernelContext* ctx, TF_Status* status) {
  ctx->Fail(status->ToAbsl());
}
