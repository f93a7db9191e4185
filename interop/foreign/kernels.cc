// The float kernels of a plugin that knows only TensorFlow's headers.
#include "tensorflow/c/kernels.h"

#include <cstring>

#include <memory>
#include <string>
#include <vector>

#include "device.h"
#include "tensorflow/c/kernels_experimental.h"

namespace {

template <auto kDelete>
struct Deleter {
  void operator()(auto* handle) const { kDelete(handle); }
};
using Tensor = std::unique_ptr<TF_Tensor, Deleter<TF_DeleteTensor>>;
using Status = std::unique_ptr<TF_Status, Deleter<TF_DeleteStatus>>;
using Lock =
    std::unique_ptr<TF_VariableInputLockHolder, Deleter<TF_ReleaseVariableInputLockHolder>>;

float* Floats(const Tensor& tensor) {
  return static_cast<float*>(ToHost(TF_TensorData(tensor.get())));
}

int64_t Size(const Tensor& tensor) { return TF_TensorElementCount(tensor.get()); }

std::vector<int64_t> Dims(const Tensor& tensor) {
  std::vector<int64_t> dims(TF_NumDims(tensor.get()));
  for (size_t i = 0; i < dims.size(); ++i) dims[i] = TF_Dim(tensor.get(), i);
  return dims;
}

std::string Describe(const Tensor& tensor) {
  std::string text;
  for (const int64_t extent : Dims(tensor))
    text += (text.empty() ? "" : ",") + std::to_string(extent);
  return "[" + text + "]";
}

// Whether the status is an error, which then fails the op.
bool Failed(TF_OpKernelContext* ctx, const Status& status) {
  if (TF_GetCode(status.get()) == TF_OK) return false;
  TF_OpKernelContext_Failure(ctx, status.get());
  return true;
}

void Refuse(TF_OpKernelContext* ctx, const std::string& message) {
  const Status status(TF_NewStatus());
  TF_SetStatus(status.get(), TF_INVALID_ARGUMENT, message.c_str());
  Failed(ctx, status);
}

Tensor Input(TF_OpKernelContext* ctx, const char* name) {
  const Status status(TF_NewStatus());
  TF_Tensor* tensor = nullptr;
  TF_GetInputByName(ctx, name, &tensor, status.get());
  Failed(ctx, status);
  return Tensor(tensor);
}

void Copy(TF_OpKernelContext*, TF_Tensor* from, TF_Tensor* to) {
  const Tensor source(from);
  const Tensor dest(to);
  if (Size(source) > 0) std::memcpy(Floats(dest), Floats(source), TF_TensorByteSize(from));
}

void Accumulate(TF_OpKernelContext*, TF_Tensor* into, TF_Tensor* from, int sign) {
  const Tensor variable(into);
  const Tensor value(from);
  float* sums = Floats(variable);
  const float* terms = Floats(value);
  for (int64_t i = 0, size = Size(variable); i < size; ++i)
    sums[i] = sign > 0 ? sums[i] + terms[i] : sums[i] - terms[i];
}

// The kernel's state is null unless the attribute is true.
template <const char* kName>
void* ReadFlag(TF_OpKernelConstruction* ctx) {
  const Status status(TF_NewStatus());
  TF_Bool value = false;
  TF_OpKernelConstruction_GetAttrBool(ctx, kName, &value, status.get());
  if (TF_GetCode(status.get()) != TF_OK) TF_OpKernelConstruction_Failure(ctx, status.get());
  return value ? const_cast<char*>(kName) : nullptr;
}

constexpr char kValidateShape[] = "validate_shape";
constexpr char kUseLocking[] = "use_locking";

void Assign(void* validate_shape, TF_OpKernelContext* ctx) {
  const Status status(TF_NewStatus());
  TF_AssignVariable(ctx, 0, 1, validate_shape != nullptr, Copy, status.get());
  Failed(ctx, status);
}

template <int kSign>
void Update(void*, TF_OpKernelContext* ctx) {
  const Status status(TF_NewStatus());
  TF_AssignUpdateVariable(ctx, 0, 1, kSign, false, Copy, Accumulate, status.get());
  Failed(ctx, status);
}

void GradientDescent(void* use_locking, TF_OpKernelContext* ctx) {
  const Status status(TF_NewStatus());
  const int input = 0;
  const bool exclusive = use_locking != nullptr;
  TF_VariableInputLockHolder* holder = nullptr;
  TF_MaybeLockVariableInputMutexesInOrder(ctx, exclusive, false, &input, 1, Copy, &holder,
                                          status.get());
  const Lock lock(holder);
  if (Failed(ctx, status)) return;
  TF_Tensor* handle = nullptr;
  TF_GetInputTensorFromVariable(ctx, input, exclusive, false, false, Copy, &handle, status.get());
  const Tensor var(handle);
  if (Failed(ctx, status)) return;

  const Tensor alpha = Input(ctx, "alpha");
  const Tensor delta = Input(ctx, "delta");
  if (!alpha || !delta) return;
  if (!Dims(alpha).empty()) return Refuse(ctx, "alpha is not a scalar: " + Describe(alpha));
  if (Dims(var) != Dims(delta))
    return Refuse(ctx, "var is " + Describe(var) + ", delta is " + Describe(delta));
  float* values = Floats(var);
  const float* steps = Floats(delta);
  const float rate = *Floats(alpha);
  for (int64_t i = 0, size = Size(var); i < size; ++i) values[i] -= rate * steps[i];
}

// An op that Tenon does not define.
void Negate(void*, TF_OpKernelContext* ctx) {
  const Status status(TF_NewStatus());
  const Tensor x = Input(ctx, "x");
  if (!x) return;
  const std::vector<int64_t> dims = Dims(x);
  const Tensor y(TF_ForwardInputOrAllocateOutput(ctx, nullptr, 0, 0, dims.data(), dims.size(),
                                                 nullptr, status.get()));
  if (Failed(ctx, status)) return;
  for (int64_t i = 0; i < Size(x); ++i) Floats(y)[i] = -Floats(x)[i];
}

void Register(const char* op, const char* dtype_attribute, const char* variable,
              void* (*create)(TF_OpKernelConstruction*),
              void (*compute)(void*, TF_OpKernelContext*)) {
  const Status status(TF_NewStatus());
  TF_KernelBuilder* builder = TF_NewKernelBuilder(op, kDeviceType, create, compute, nullptr);
  TF_KernelBuilder_TypeConstraint(builder, dtype_attribute, TF_FLOAT, status.get());
  if (variable != nullptr) TF_KernelBuilder_HostMemory(builder, variable);
  TF_RegisterKernelBuilder(op, builder, status.get());
}

}  // namespace

void TF_InitKernel() {
  Register("AssignVariableOp", "dtype", "resource", ReadFlag<kValidateShape>, Assign);
  Register("AssignAddVariableOp", "dtype", "resource", nullptr, Update<1>);
  Register("AssignSubVariableOp", "dtype", "resource", nullptr, Update<-1>);
  Register("ResourceApplyGradientDescent", "T", "var", ReadFlag<kUseLocking>, GradientDescent);
  Register("Neg", "T", nullptr, nullptr, Negate);
}
