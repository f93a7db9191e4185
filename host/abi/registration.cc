// The builders of ops and kernels.
#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "tenon/host/abi/tensorflow_api.h"
#include "tenon/host/internal/context.h"
#include "tenon/host/internal/errors.h"
#include "tenon/host/internal/op_spec.h"
#include "tenon/host/internal/registry.h"
#include "tenon/kernel_api/c/kernels.h"
#include "tenon/kernel_api/c/ops.h"
#include "tenon/kernel_api/status_macros.h"

using tenon::internal::KernelDef;
using tenon::internal::Registration;

struct TF_OpDefinitionBuilder : tenon::internal::OpSpec {};
struct TF_KernelBuilder : tenon::internal::KernelDef {};
// Not absl::Notification, which ThreadSanitizer cannot see.
struct TF_AsyncOpKernelDoneCallback {
  std::mutex mutex;
  std::condition_variable changed;
  bool has_run = false;
};

namespace {

std::string Text(const char* text) { return std::string(absl::NullSafeStringView(text)); }

absl::Status NotLoading() {
  return absl::FailedPreconditionError(
      "ops and kernels can be registered only from TF_InitKernel, on its thread");
}

// Registers one kernel for each combination of the dtypes that the constraints allow.
absl::Status AddSerializedKernel(const char* serialized_definition, KernelDef kernel,
                                 Registration& registration) {
  tenon::proto::KernelDef definition;
  if (!definition.ParseFromString(serialized_definition))
    return absl::InvalidArgumentError("serialized_definition is not a KernelDef message");
  kernel.op = definition.op();
  kernel.device_type = definition.device_type();
  kernel.constraints.clear();
  kernel.host_memory.assign(definition.host_memory_arg().begin(),
                            definition.host_memory_arg().end());
  kernel.label = definition.label();
  kernel.priority = definition.priority();
  std::vector<KernelDef> kernels = {kernel};
  for (const auto& constraint : definition.constraint()) {
    const auto& dtypes = constraint.allowed_values().list().type();
    if (dtypes.empty()) {
      return absl::UnimplementedError(
          absl::StrCat("the constraint on '", constraint.name(),
                       "' has no dtypes; the host supports no other kind"));
    }
    for (const KernelDef& partial_kernel : std::exchange(kernels, {})) {
      for (const int dtype : dtypes) {
        kernels.emplace_back(partial_kernel)
            .constraints.emplace_back(constraint.name(), static_cast<tenon::DType>(dtype));
      }
    }
  }
  for (KernelDef& expanded_kernel : kernels)
    TN_RETURN_IF_ERROR(registration.AddKernel(std::move(expanded_kernel)));
  return absl::OkStatus();
}

void ComputeAndWait(void* state, TF_OpKernelContext* ctx) {
  TF_StepId(ctx);  // Only this thread knows the step, and the kernel may ask from another.
  TF_AsyncOpKernelDoneCallback done;
  ctx->kernel.definition->compute_async(state, ctx, &done);
  std::unique_lock lock(done.mutex);
  done.changed.wait(lock, [&] { return done.has_run; });
}

}  // namespace

TF_OpDefinitionBuilder* TF_NewOpDefinitionBuilder(const char* op_name) {
  return new TF_OpDefinitionBuilder{{Text(op_name)}};
}
void TF_DeleteOpDefinitionBuilder(TF_OpDefinitionBuilder* builder) { delete builder; }

void TF_OpDefinitionBuilderAddAttr(TF_OpDefinitionBuilder* builder, const char* spec) {
  builder->attributes.push_back(Text(spec));
}
void TF_OpDefinitionBuilderAddInput(TF_OpDefinitionBuilder* builder, const char* spec) {
  builder->inputs.push_back(Text(spec));
}
void TF_OpDefinitionBuilderAddOutput(TF_OpDefinitionBuilder* builder, const char* spec) {
  builder->outputs.push_back(Text(spec));
}
void TF_OpDefinitionBuilderSetIsStateful(TF_OpDefinitionBuilder* builder, bool stateful) {
  builder->is_stateful = stateful;
}

void TF_OpDefinitionBuilderSetIsCommutative(TF_OpDefinitionBuilder*, bool) {}
void TF_OpDefinitionBuilderSetIsAggregate(TF_OpDefinitionBuilder*, bool) {}
void TF_OpDefinitionBuilderSetAllowsUninitializedInput(TF_OpDefinitionBuilder*, bool) {}
void TF_OpDefinitionBuilderDeprecated(TF_OpDefinitionBuilder*, int, const char*) {}

// Shapes are known only when an op runs, so these two have nothing to do.
void TF_OpDefinitionBuilderSetShapeInferenceFunction(TF_OpDefinitionBuilder* /*builder*/,
                                                     void (* /*infer*/)(TF_ShapeInferenceContext*,
                                                                        TF_Status*)) {}
void TF_ShapeInferenceContextSetUnknownShape(TF_ShapeInferenceContext* /*ctx*/, TF_Status* status) {
  *status = absl::OkStatus();
}

void TF_RegisterOpDefinition(TF_OpDefinitionBuilder* builder, TF_Status* status) {
  const std::unique_ptr<TF_OpDefinitionBuilder> spec(builder);
  Registration* registration = Registration::Current();
  *status = registration != nullptr ? registration->AddOp(*spec) : NotLoading();
}

TF_KernelBuilder* TF_NewKernelBuilder(const char* op_name, const char* device_type,
                                      void* (*create)(TF_OpKernelConstruction*),
                                      void (*compute)(void*, TF_OpKernelContext*),
                                      void (*destroy)(void*)) {
  return new TF_KernelBuilder{{.op = Text(op_name),
                               .device_type = Text(device_type),
                               .create = create,
                               .compute = compute,
                               .destroy = destroy}};
}

TF_KernelBuilder* TF_NewAsyncKernelBuilder(const char* op_name, const char* device_type,
                                           void* (*create)(TF_OpKernelConstruction*),
                                           void (*compute)(void*, TF_OpKernelContext*,
                                                           TF_AsyncOpKernelDoneCallback*),
                                           void (*destroy)(void*)) {
  TF_KernelBuilder* builder = TF_NewKernelBuilder(
      op_name, device_type, create, compute != nullptr ? ComputeAndWait : nullptr, destroy);
  builder->compute_async = compute;
  return builder;
}

void TF_RunAsyncOpKernelDoneCallback(TF_AsyncOpKernelDoneCallback* done) {
  const std::lock_guard lock(done->mutex);
  done->has_run = true;
  done->changed.notify_one();  // Under the lock, since the waiter then destroys `done`.
}

void TF_DeleteKernelBuilder(TF_KernelBuilder* builder) { delete builder; }

void TF_KernelBuilder_TypeConstraint(TF_KernelBuilder* builder, const char* attr_name,
                                     TF_DataType dtype, TF_Status* status) {
  builder->constraints.emplace_back(Text(attr_name), tenon::FromAbi(dtype));
  *status = absl::OkStatus();
}

void TF_KernelBuilder_HostMemory(TF_KernelBuilder* builder, const char* arg_name) {
  builder->host_memory.push_back(Text(arg_name));
}
void TF_KernelBuilder_Priority(TF_KernelBuilder* builder, int32_t priority) {
  builder->priority = priority;
}
void TF_KernelBuilder_Label(TF_KernelBuilder* builder, const char* label) {
  builder->label = Text(label);
}

void TF_RegisterKernelBuilder(const char* /*kernel_name*/, TF_KernelBuilder* builder,
                              TF_Status* status) {
  const std::unique_ptr<TF_KernelBuilder> kernel(builder);
  Registration* registration = Registration::Current();
  *status = registration != nullptr ? registration->AddKernel(*kernel) : NotLoading();
}

void TF_RegisterKernelBuilderWithKernelDef(const char* serialized_definition,
                                           const char* kernel_name, TF_KernelBuilder* builder,
                                           TF_Status* status) {
  if (serialized_definition == nullptr)
    return TF_RegisterKernelBuilder(kernel_name, builder, status);
  const std::unique_ptr<TF_KernelBuilder> callbacks(builder);
  Registration* registration = Registration::Current();
  *status = registration != nullptr
                ? AddSerializedKernel(serialized_definition, *callbacks, *registration)
                : NotLoading();
}
