// Mistakes in the functors and kernels that read, assign and update whole variables.
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>

#include "tenon/testing/faulty/kernels.h"
#include "tenon/variable_ops/assign.h"

namespace faulty {
namespace {

using UpdateKernel = AssignUpdateKernel<Backend>;

// Copy functors. The host calls them only for a variable that is copy-on-read.

using Copy = Status (*)(const Context&, const Tensor& source, const MutableTensor& dest);

Status CopyBytes(const Context& ctx, const Tensor& source, const MutableTensor& dest,
                 size_t bytes) {
  if (bytes == 0) return {};
  return ctx.device<Backend>().Copy(dest.mutable_data(), source.data(), bytes);
}

// Passes the element count where bytes are wanted.
Status CopyElementCount(const Context& ctx, const Tensor& source, const MutableTensor& dest) {
  return CopyBytes(ctx, source, dest, source.size());
}

// Its table of element sizes stops at 4.
Status CopyNarrowElements(const Context& ctx, const Tensor& source, const MutableTensor& dest) {
  return CopyBytes(ctx, source, dest, source.size() * std::min<size_t>(SizeOf(source.dtype()), 4));
}

// Reuses the cast shader, whose loads and stores convert.
Status CopyThroughFloat(const Context& ctx, const Tensor& source, const MutableTensor& dest) {
  const auto* from = static_cast<const Half*>(source.data());
  auto* to = static_cast<Half*>(dest.mutable_data());
  return ctx.device<Backend>().Launch([from, to, count = source.size()] {
    for (int64_t i = 0; i < count; ++i)
      Translate(to)[i] = Half(static_cast<float>(Translate(from)[i]));
  });
}

// Has a short cut for small tensors, left over from a device with unified memory.
Status CopySmallOnHost(const Context& ctx, const Tensor& source, const MutableTensor& dest) {
  if (source.bytes() == 0 || source.bytes() > 64) return CopyOn(ctx)(source, dest);
  TN_RETURN_IF_ERROR(ctx.device<Backend>().Synchronize());
  std::memcpy(dest.mutable_data(), source.data(), source.bytes());
  return {};
}

// Gives up without a word if there is no staging buffer.
Status CopyUnlessOutOfMemory(const Context& ctx, const Tensor& source, const MutableTensor& dest) {
  Result<MutableTensor> staging = ctx.AllocateTemp(source.dtype(), source.dims());
  if (!staging.ok()) return {};
  TN_RETURN_IF_ERROR(CopyOn(ctx)(source, *staging));
  return CopyOn(ctx)(*staging, dest);
}

template <Copy kCopy>
Status ReadWith(const ReadKernel& /*kernel*/, const Context& ctx) {
  return ReadVariable(ctx, std::bind_front(kCopy, std::cref(ctx)));
}

template <Copy kCopy>
Status AssignWith(const AssignKernel& kernel, const Context& ctx) {
  return AssignVariables(ctx, 1, kernel.dtype, kernel.shape_change,
                         std::bind_front(kCopy, std::cref(ctx)));
}

// Reads and assigns.

// The functor takes its source for a borrowed handle.
Status ReadLeakingSource(const ReadKernel& /*kernel*/, const Context& ctx) {
  const auto copy = [](TF_OpKernelContext* handle, TF_Tensor* source, TF_Tensor* dest) {
    const Context inner(handle);
    const MutableTensor owned(dest);
    if (owned.bytes() == 0) return;
    const Status status = inner.device<Backend>().Copy(owned.mutable_data(),
                                                       host.TF_TensorData(source), owned.bytes());
    if (!status.ok()) inner.Fail(status);
  };
  host.extension->TN_ReadVariable(ctx.handle(), 0, 0, copy, ctx.status().get());
  return ctx.status().Take();
}

// Returns early on failure, past the line that deletes the status.
Status AssignLeakingStatus(const AssignKernel& kernel, const Context& ctx) {
  TF_Status* status = host.TF_NewStatus();
  host.TF_AssignVariable(ctx.handle(), 0, 1, kernel.shape_change == ShapeChange::kRefused, RawCopy,
                         status);
  if (host.TF_GetCode(status) != TF_OK) return {host.TF_GetCode(status), host.TF_Message(status)};
  host.TF_DeleteStatus(status);
  return {};
}

// Was written before the op had the attribute.
Status AssignAnyShape(const AssignKernel& kernel, const Context& ctx) {
  return AssignVariables(ctx, 1, kernel.dtype, ShapeChange::kAllowed, CopyOn(ctx));
}

// Updates.

// Queues result <- current + value.
Status Add(const UpdateKernel& kernel, const Context& ctx, const Tensor& current,
           const Tensor& value, const void* result) {
  const Segment segment = {
      {const_cast<void*>(result)}, current.data(), value.data(), value.size() * kernel.rule.width};
  if (segment.count == 0) return {};
  return ctx.device<Backend>().Map(kernel.rule.routine, kNoScalars, {&segment, 1});
}

// Saves a float32 shader by negating the value where it lies, and adding it.
Status NegateAndAdd(const UpdateKernel& kernel, const Context& ctx, const Tensor& current,
                    const Tensor& value, const MutableTensor& result) {
  auto* values = static_cast<float*>(const_cast<void*>(value.data()));
  TN_RETURN_IF_ERROR(ctx.device<Backend>().Launch([values, count = value.size()] {
    for (float& element : std::span(Translate(values), count)) element = -element;
  }));
  return Add(kernel, ctx, current, value, result.data());
}

// Has only an in-place shader, and runs it before the copy rather than after.
Status AddThenCopy(const UpdateKernel& kernel, const Context& ctx, const Tensor& current,
                   const Tensor& value, const MutableTensor& result) {
  TN_RETURN_IF_ERROR(Add(kernel, ctx, current, value, current.data()));
  return result.data() == current.data() ? Status() : CopyOn(ctx)(current, result);
}

// Asks for the memory of an overflow flag when the variable has already changed.
Status AddThenAllocate(const UpdateKernel& kernel, const Context& ctx, const Tensor& current,
                       const Tensor& value, const MutableTensor& result) {
  TN_RETURN_IF_ERROR(Add(kernel, ctx, current, value, result.data()));
  return ctx.AllocateTemp(DType::kInt32, {}).status();
}

template <auto kUpdate>
Status UpdateWith(const UpdateKernel& kernel, const Context& ctx) {
  return UpdateVariable(ctx, kernel.rule.dtype, CopyOn(ctx),
                        std::bind_front(kUpdate, std::cref(kernel), std::cref(ctx)));
}

// Registration.

template <auto kRun>
Status OverrideRead(DTypeSet dtypes = kAllDTypes) {
  if (!HostIsTenon()) return {};
  return Override<Variant<ReadKernel, ReadKernel::Create, kRun>>("ReadVariableOp", dtypes);
}

template <auto kRun>
Status OverrideAssign(DTypeSet dtypes = kAllDTypes) {
  return Override<Variant<AssignKernel, AssignKernel::Create, kRun>>("AssignVariableOp", dtypes);
}

template <Copy kCopy>
Status OverrideCopies(DTypeSet dtypes = kAllDTypes) {
  TN_RETURN_IF_ERROR(OverrideRead<ReadWith<kCopy>>(dtypes));
  return OverrideAssign<AssignWith<kCopy>>(dtypes);
}

template <auto kUpdate>
Status OverrideUpdate(const char* op, DTypeSet dtypes = kNumericDTypes) {
  return Override<
      Variant<UpdateKernel, UpdateKernel::Create<Arithmetic::kAdd>, UpdateWith<kUpdate>>>(op,
                                                                                          dtypes);
}

}  // namespace

Status RegisterDenseFault() {
  if (Is("read-functor")) return OverrideRead<ReadWith<CopyElementCount>>();
  if (Is("assign-functor")) return OverrideAssign<AssignWith<CopyNarrowElements>>();
  if (Is("nan-payload-lost")) return OverrideCopies<CopyThroughFloat>({DType::kHalf});
  if (Is("functor-touches-device")) return OverrideCopies<CopySmallOnHost>();
  if (Is("copy-failure-swallowed")) return OverrideCopies<CopyUnlessOutOfMemory>();
  if (Is("handle-leaked")) return OverrideRead<ReadLeakingSource>();
  if (Is("status-leaked")) return OverrideAssign<AssignLeakingStatus>();
  if (Is("validate-shape-ignored")) return OverrideAssign<AssignAnyShape>();
  if (Is("writes-input"))
    return OverrideUpdate<NegateAndAdd>("AssignSubVariableOp", {DType::kFloat});
  if (Is("writes-shared")) return OverrideUpdate<AddThenCopy>("AssignAddVariableOp");
  if (Is("fails-after-write")) return OverrideUpdate<AddThenAllocate>("AssignAddVariableOp");
  // Two source files both register float32, and neither looks at the status.
  if (Is("kernel-twice")) {
    (void)RegisterKernel<AssignKernel>(
        {"AssignVariableOp", kDeviceType, {{"dtype", DType::kFloat}}, {"resource"}});
  }
  return {};
}

}  // namespace faulty
