// Defining ops and registering kernels, from TF_InitKernel.
#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tenon/kernel_api/context.h"
#include "tenon/kernel_api/host.h"
#include "tenon/kernel_api/status.h"

namespace tenon::plugin {

// An op that the host does not know, in specs such as "grad: T" and "T: {half, float}".
struct OpSpec {
  std::string name;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> attributes;
};

inline Status DefineOp(const OpSpec& op) {
  TF_OpDefinitionBuilder* builder = host.TF_NewOpDefinitionBuilder(op.name.c_str());
  for (const std::string& spec : op.inputs)
    host.TF_OpDefinitionBuilderAddInput(builder, spec.c_str());
  for (const std::string& spec : op.outputs)
    host.TF_OpDefinitionBuilderAddOutput(builder, spec.c_str());
  for (const std::string& spec : op.attributes)
    host.TF_OpDefinitionBuilderAddAttr(builder, spec.c_str());
  host.TF_OpDefinitionBuilderSetShapeInferenceFunction(
      builder, host.TF_ShapeInferenceContextSetUnknownShape);
  const HostStatus status;
  host.TF_RegisterOpDefinition(builder, status.get());
  return status.Take();
}

// The calls that a kernel serves, and where it wants their arguments.
struct KernelSpec {
  std::string op;
  const char* device_type;
  std::vector<std::pair<const char*, DType>> constraints;
  std::vector<std::string> host_memory;
  int priority = 0;  // Of the kernels that match a call, the highest wins.
};

// A kernel is made once for a set of attributes, then run, perhaps on several threads at once.
template <class K>
concept Kernel = requires(const K& kernel, const Context& ctx) {
  { kernel.Run(ctx) } -> std::same_as<Status>;
};

template <Kernel K, Result<K> (*kCreate)(const Attributes&) = K::Create>
Status RegisterKernel(const KernelSpec& spec) {
  constexpr auto create = [](TF_OpKernelConstruction* handle) -> void* {
    K* kernel = nullptr;
    const Status status = CatchAll([&] {
      TN_ASSIGN_OR_RETURN(K made, kCreate(Attributes(handle)));
      kernel = new K(std::move(made));
      return Status();
    });
    if (!status.ok()) host.TF_OpKernelConstruction_Failure(handle, HostStatus(status).get());
    return kernel;
  };
  constexpr auto compute = [](void* kernel, TF_OpKernelContext* handle) {
    const Context ctx(handle);
    const Status status = CatchAll([&] { return static_cast<const K*>(kernel)->Run(ctx); });
    if (!status.ok()) ctx.Fail(status);
  };
  constexpr auto destroy = [](void* kernel) { delete static_cast<K*>(kernel); };

  std::unique_ptr<TF_KernelBuilder, void (*)(TF_KernelBuilder*)> builder(
      host.TF_NewKernelBuilder(spec.op.c_str(), spec.device_type, create, compute, destroy),
      host.TF_DeleteKernelBuilder);
  const HostStatus status;
  for (const auto& [attribute, dtype] : spec.constraints) {
    host.TF_KernelBuilder_TypeConstraint(builder.get(), attribute, ToAbi(dtype), status.get());
    TN_RETURN_IF_ERROR(status.Take());
  }
  for (const std::string& name : spec.host_memory)
    host.TF_KernelBuilder_HostMemory(builder.get(), name.c_str());
  host.TF_KernelBuilder_Priority(builder.get(), spec.priority);
  host.TF_RegisterKernelBuilder(spec.op.c_str(), builder.release(), status.get());
  return status.Take();
}

}  // namespace tenon::plugin
