// What else a kernel's `compute` callback can ask: about its arguments, and where it runs.
#include <algorithm>
#include <string_view>

#include "tenon/host/abi/handles.h"
#include "tenon/host/abi/tensorflow_api.h"
#include "tenon/host/internal/context.h"
#include "tenon/host/internal/step_id.h"
#include "tenon/kernel_api/c/variables.h"

namespace {

using tenon::internal::InvalidArgument;
using Port = tenon::internal::Kernel::Port;

TF_StringView ViewOf(std::string_view text) { return {text.data(), text.size()}; }

// Null, with `status` set, if there is no such port.
const Port* PortAt(const std::vector<Port>& ports, const char* kind, int index, TF_Status* status) {
  const bool exists = static_cast<size_t>(index) < ports.size();
  *status = exists ? absl::OkStatus()
                   : absl::OutOfRangeError(absl::StrCat("the kernel asked for ", kind, " ", index,
                                                        " of ", ports.size()));
  return exists ? &ports[index] : nullptr;
}

}  // namespace

void TF_InputRange(TF_OpKernelContext* ctx, const char* name, TF_InputRange_Args* range) {
  int start = 0;
  for (const auto& argument : ctx->kernel.op.input_arg()) {
    const auto count =
        static_cast<int>(std::ranges::count(ctx->kernel.inputs, &argument.name(), &Port::name));
    if (argument.name() == name) {
      range->start = start;
      range->stop = start + count;
      *range->status = absl::OkStatus();
      return;
    }
    start += count;
  }
  range->start = range->stop = -1;
  *range->status = InvalidArgument("the op has no input '", name, "'");
}

void TF_GetInputByName(TF_OpKernelContext* ctx, const char* name, TF_Tensor** tensor,
                       TF_Status* status) {
  TF_InputRange_Args range = {.status = status};
  TF_InputRange(ctx, name, &range);
  if (status->code != TF_OK) return;
  if (range.stop == range.start + 1) return TF_GetInput(ctx, range.start, tensor, status);
  *status = InvalidArgument("the input '", name, "' is a list of ", range.stop - range.start);
}

TF_DataType TF_InputDatatype(TF_OpKernelContext* ctx, int index) {
  return ctx->Input(index) != nullptr ? ctx->kernel.inputs[index].abi_dtype()
                                      : tenon::ToAbi(tenon::DType::kInvalid);
}

TF_StringView TF_GetOpKernelRequestedInput(TF_OpKernelContext* ctx, size_t index) {
  return index < ctx->inputs.size() ? ViewOf(*ctx->kernel.inputs[index].name) : ViewOf("");
}

bool TF_IsRefInput(TF_OpKernelContext* ctx, int index, TF_Status* status) {
  const Port* port = PortAt(ctx->kernel.inputs, "input", index, status);
  return port != nullptr && port->is_reference();
}

bool TF_IsHostMemoryInput(TF_OpKernelContext* ctx, int index, TF_Status* status) {
  const Port* port = PortAt(ctx->kernel.inputs, "input", index, status);
  if (port == nullptr) return false;
  // A variable's port names its device, but the handle is not there.
  return port->device == tenon::kHost ||
         (port->dtype == tenon::DType::kResource && !port->is_reference());
}

bool TF_IsHostMemoryOutput(TF_OpKernelContext* ctx, int index, TF_Status* status) {
  const Port* port = PortAt(ctx->kernel.outputs, "output", index, status);
  return port != nullptr && port->device == tenon::kHost;
}

TF_Tensor* TF_GetMutableOutput(TF_OpKernelContext* ctx, int index, TF_Status* status) {
  const Port* port = PortAt(ctx->kernel.outputs, "output", index, status);
  if (port == nullptr) return nullptr;
  if (ctx->outputs[index].has_value()) return tenon::internal::NewHandle(ctx->outputs[index]);
  *status = tenon::internal::FailedPrecondition("the output '", *port->name, "' is not set");
  return nullptr;
}

TF_Tensor* TF_ForwardInputOrAllocateOutput(TF_OpKernelContext* ctx, const int* /*candidates*/,
                                           int /*candidate_count*/, int index, const int64_t* dims,
                                           int rank, int* forwarded, TF_Status* status) {
  if (forwarded != nullptr) *forwarded = -1;
  return TF_AllocateOutput(ctx, index, TF_ExpectedOutputDataType(ctx, index), dims, rank, 0,
                           status);
}

TF_StringView TF_GetOpKernelName(TF_OpKernelContext* ctx) { return ViewOf(ctx->kernel.node_name); }
TF_StringView TF_GetDeviceName(TF_OpKernelContext* ctx) {
  return ViewOf(ctx->kernel.full_device_name);
}
TF_StringView TF_GetResourceMgrDefaultContainerName(TF_OpKernelContext* /*ctx*/) {
  return ViewOf("localhost");
}

int64_t TF_StepId(TF_OpKernelContext* ctx) {
  if (ctx->step_id == 0) ctx->step_id = tenon::internal::GetStepId();
  return ctx->step_id;
}
int64_t TF_GetStepId(TF_OpKernelContext* ctx) { return TF_StepId(ctx); }
uint64_t TF_GetFrameId(TF_OpKernelContext* /*ctx*/) { return 0; }
int64_t TF_GetIterId(TF_OpKernelContext* /*ctx*/) { return 0; }
int TF_GetGraphDefVersion(TF_OpKernelContext* /*ctx*/) { return 2129; }  // TensorFlow 2.19's.

// An empty buffer is a message with no field set.
void TF_GetSerializedFunctionDefLibrary(TF_OpKernelContext* /*ctx*/, TF_Buffer* /*serialized*/,
                                        TF_Status* status) {
  *status = absl::OkStatus();
}
void TF_GetSerializedConfigProto(TF_OpKernelContext* /*ctx*/, TF_Buffer* /*serialized*/,
                                 TF_Status* status) {
  *status = absl::OkStatus();
}

// There is no step whose end could wait for these.
void TF_IncNumDeferredOps(TF_OpKernelContext* /*ctx*/) {}
void TF_DecNumDeferredOps(TF_OpKernelContext* /*ctx*/) {}
