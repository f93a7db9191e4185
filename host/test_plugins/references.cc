// A plugin with kernels for TensorFlow 1's reference variables, of float32. So that a test can tell
// its Assign from AssignVariableOp, it refuses the value 13.
#include <cstring>
#include <initializer_list>

#include "tenon/examples/scalar/backend.h"
#include "tenon/host/abi/tensorflow_api.h"
#include "tenon/kernel_api/plugin.h"

namespace {

using tenon::plugin::host;

constexpr char kType[] = "REFERENCES";

float* ElementsOf(const TF_Tensor* tensor) { return static_cast<float*>(TF_TensorData(tensor)); }

void Copy(TF_OpKernelContext* /*ctx*/, TF_Tensor* source, TF_Tensor* dest) {
  std::memcpy(TF_TensorData(dest), TF_TensorData(source), TF_TensorByteSize(source));
  TF_DeleteTensor(source);
  TF_DeleteTensor(dest);
}

template <void (*kCompute)(TF_OpKernelContext*, TF_Status*)>
void Run(void* /*state*/, TF_OpKernelContext* ctx) {
  TF_Status* status = TF_NewStatus();
  kCompute(ctx, status);
  if (TF_GetCode(status) != TF_OK) TF_OpKernelContext_Failure(ctx, status);
  TF_DeleteStatus(status);
}

// Serves both kinds of variable, as plugins for TensorFlow do.
void Assign(TF_OpKernelContext* ctx, TF_Status* status) {
  if (!host.TF_IsRefInput(ctx, 0, status)) return TF_AssignVariable(ctx, 0, 1, false, Copy, status);
  TF_Tensor* value = nullptr;
  TF_GetInput(ctx, 1, &value, status);
  const bool is_unlucky = ElementsOf(value)[0] == 13;
  TF_DeleteTensor(value);
  if (is_unlucky) return TF_SetStatus(status, TF_OUT_OF_RANGE, "unlucky");
  host.TF_AssignRefVariable(ctx, 0, 0, 1, true, true, Copy, status);
}

void AssignAdd(TF_OpKernelContext* ctx, TF_Status* status) {
  if (TF_InputDatatype(ctx, 0) != TN_REFERENCE_TO + TF_FLOAT)
    return TF_SetStatus(status, TF_INTERNAL, "input 0 is not a reference to float32");
  const int inputs[] = {0};
  TF_VariableInputLockHolder* holder = nullptr;
  TF_MaybeLockVariableInputMutexesInOrder(ctx, true, false, inputs, 1, nullptr, &holder, status);
  TF_Tensor* variable = nullptr;
  TF_GetInputTensorFromVariable(ctx, 0, true, false, false, nullptr, &variable, status);
  if (variable != nullptr) {
    TF_Tensor* value = nullptr;
    TF_GetInput(ctx, 1, &value, status);
    for (int64_t i = 0; i < TF_TensorElementCount(variable); ++i)
      ElementsOf(variable)[i] += ElementsOf(value)[i];
    TF_DeleteTensor(value);
    TF_DeleteTensor(variable);
    host.TF_OpKernelContext_ForwardRefInputToRefOutput(ctx, 0, 0);
  }
  TF_ReleaseVariableInputLockHolder(holder);
}

void AllocateZeros(TF_OpKernelContext* ctx, TF_Tensor* tensor, TF_DataType dtype,
                   const int64_t* dims, int rank, TF_Status* status) {
  TF_Tensor* fresh = TF_AllocateTemp(ctx, dtype, dims, rank, nullptr, status);
  std::memset(TF_TensorData(fresh), 0, TF_TensorByteSize(fresh));
  TF_TensorBitcastFrom(fresh, dtype, tensor, dims, rank, status);
  TF_DeleteTensor(fresh);
}

void Temporary(TF_OpKernelContext* ctx, TF_Status* status) {
  const int64_t dims[] = {2};
  TF_StringView name = {"sum", 3};
  TF_TemporaryVariable(ctx, TF_FLOAT, dims, 1, &name, AllocateZeros, status);
}

void DestroyTemporary(TF_OpKernelContext* ctx, TF_Status* status) {
  TF_StringView name = {"sum", 3};
  TF_DestroyTemporaryVariable(ctx, 0, &name, status);
}

// Outputs the length of the node's name, and the step's ID.
void DescribeRun(TF_OpKernelContext* ctx, TF_Status* status) {
  const int64_t size = 2;
  TF_Tensor* output = TF_AllocateOutput(ctx, 0, TF_FLOAT, &size, 1, size * sizeof(float), status);
  ElementsOf(output)[0] = static_cast<float>(TF_GetOpKernelName(ctx).len);
  ElementsOf(output)[1] = static_cast<float>(TF_StepId(ctx));
  TF_DeleteTensor(output);
}

}  // namespace

void SE_InitPlugin(SE_PlatformRegistrationParams* params, TF_Status* /*status*/) {
  tenon::plugin::internal::InitPlugin<scalar::Platform<>>(kType, __builtin_return_address(0),
                                                          *params);
}

void TF_InitKernel() {
  TF_Status* status = TF_NewStatus();
  TF_OpDefinitionBuilder* op = TF_NewOpDefinitionBuilder("TemporaryPair");
  TF_OpDefinitionBuilderAddOutput(op, "ref: Ref(float)");
  TF_RegisterOpDefinition(op, status);
  op = TF_NewOpDefinitionBuilder("DestroyTemporaryPair");
  TF_OpDefinitionBuilderAddInput(op, "ref: Ref(float)");
  TF_OpDefinitionBuilderAddOutput(op, "value: float");
  TF_RegisterOpDefinition(op, status);
  op = TF_NewOpDefinitionBuilder("DescribeRun");
  TF_OpDefinitionBuilderAddOutput(op, "description: float");
  TF_RegisterOpDefinition(op, status);

  for (const auto& [name, compute] : {std::pair{"AssignVariableOp", &Run<Assign>},
                                      {"Assign", &Run<Assign>},
                                      {"AssignAdd", &Run<AssignAdd>},
                                      {"DescribeRun", &Run<DescribeRun>},
                                      {"TemporaryPair", &Run<Temporary>},
                                      {"DestroyTemporaryPair", &Run<DestroyTemporary>}})
    TF_RegisterKernelBuilder(name, TF_NewKernelBuilder(name, kType, nullptr, compute, nullptr),
                             status);
  TF_DeleteStatus(status);
}
