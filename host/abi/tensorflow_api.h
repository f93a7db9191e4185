// The part of TensorFlow's C API that the host serves only for plugins built against TensorFlow's
// headers. Tenon's own plugins have no use for it. unserved.cc has the functions that fail by name.
#pragma once

#include "tenon/kernel_api/c/kernels.h"
#include "tenon/kernel_api/c/ops.h"

// The device types of tensorflow/core/framework/types.h.
namespace tensorflow {
extern const char* const DEVICE_DEFAULT;
extern const char* const DEVICE_CPU;
extern const char* const DEVICE_GPU;
extern const char* const DEVICE_TPU;
extern const char* const DEVICE_TPU_SYSTEM;
}  // namespace tensorflow

extern "C" {

// The process

// The version whose ABI this is.
const char* TF_Version();
uint64_t TF_NowNanos();
uint64_t TF_NowMicros();
uint64_t TF_NowSeconds();

// The registry. It includes what the plugin that this thread is loading has registered so far.

// A serialized OpList, which the caller deletes.
TF_Buffer* TF_GetAllOpList();
// Both return a serialized KernelList, which the caller deletes.
TF_Buffer* TF_GetAllRegisteredKernels(TF_Status* status);
TF_Buffer* TF_GetRegisteredKernelsForOp(const char* op_name, TF_Status* status);
// An op with a resource argument is stateful. An unknown op is NOT_FOUND.
int TF_OpIsStateful(const char* op_name, TF_Status* status);

// Logging, to standard error. TF_CPP_MIN_LOG_LEVEL and TF_CPP_MAX_VLOG_LEVEL apply.

enum TF_LogLevel { TF_INFO, TF_WARNING, TF_ERROR, TF_FATAL };

// Does not return from TF_FATAL, since the caller counts on that.
void TF_Log(TF_LogLevel level, const char* format, ...);
void TF_VLog(int level, const char* format, ...);
// Silent, as in a release build.
void TF_DVLog(int level, const char* format, ...);

// Statuses and buffers

using TSL_PayloadVisitor = void (*)(const char* key, const char* value, void* argument);

// Only an error has payloads, and setting the status drops them.
void TF_SetPayload(TF_Status* status, const char* key, const char* value);
void TF_ForEachPayload(const TF_Status* status, TSL_PayloadVisitor visit, void* argument);
void TF_SetStatusFromIOError(TF_Status* status, int error_number, const char* context);

// Copies the bytes.
TF_Buffer* TF_NewBufferFromString(const void* data, size_t length);
TF_Buffer TF_GetBuffer(TF_Buffer* buffer);

// Strings

struct TF_TString;
enum TF_TString_Type { TF_TSTR_SMALL, TF_TSTR_LARGE, TF_TSTR_OFFSET, TF_TSTR_VIEW };

void TF_StringInit(TF_TString* string);
void TF_StringCopy(TF_TString* string, const char* data, size_t size);
// The bytes must outlive the string.
void TF_StringAssignView(TF_TString* string, const char* data, size_t size);
const char* TF_StringGetDataPointer(const TF_TString* string);
TF_TString_Type TF_StringGetType(const TF_TString* string);
size_t TF_StringGetSize(const TF_TString* string);
size_t TF_StringGetCapacity(const TF_TString* string);
// Leaves the string empty.
void TF_StringDealloc(TF_TString* string);

// Tensors

// Both give a tensor in host memory, or null if it does not fit in `bytes`.
TF_Tensor* TF_AllocateTensor(TF_DataType dtype, const int64_t* dims, int rank, size_t bytes);
// Calls `release` when the last user of `data` has gone. Calls it at once on failure, or after
// copying `data` that does not have the default alignment.
TF_Tensor* TF_NewTensor(TF_DataType dtype, const int64_t* dims, int rank, void* data, size_t bytes,
                        void (*release)(void* data, size_t bytes, void* argument), void* argument);
// Points the handle `to` at a new host tensor with the value of the serialized TensorProto `from`.
void TF_TensorFromProto(const TF_Buffer* from, TF_Tensor* to, TF_Status* status);
// Returns the handle if nothing else can see its buffer, and otherwise null.
TF_Tensor* TF_TensorMaybeMove(TF_Tensor* tensor);
// Points the handle `to` at `from`'s buffer, which must be of just that size.
void TF_TensorBitcastFrom(const TF_Tensor* from, TF_DataType dtype, TF_Tensor* to,
                          const int64_t* dims, int rank, TF_Status* status);
// Changes this handle alone, unless the shape needs more bytes than it has.
void TF_SetShape(TF_Tensor* tensor, const int64_t* dims, int rank);
size_t TF_TensorDefaultAlignment();
bool TF_TensorIsAligned(const TF_Tensor* tensor);

// Registration

// Hints for graph rewriting, which the host does not do.
void TF_OpDefinitionBuilderSetIsCommutative(TF_OpDefinitionBuilder* builder, bool value);
void TF_OpDefinitionBuilderSetIsAggregate(TF_OpDefinitionBuilder* builder, bool value);
void TF_OpDefinitionBuilderSetAllowsUninitializedInput(TF_OpDefinitionBuilder* builder, bool value);
void TF_OpDefinitionBuilderDeprecated(TF_OpDefinitionBuilder* builder, int version,
                                      const char* explanation);

struct TF_AsyncOpKernelDoneCallback;

// The op keeps its thread and its locks until the kernel runs the callback, on any thread.
TF_KernelBuilder* TF_NewAsyncKernelBuilder(const char* op_name, const char* device_type,
                                           void* (*create)(TF_OpKernelConstruction*),
                                           void (*compute)(void*, TF_OpKernelContext*,
                                                           TF_AsyncOpKernelDoneCallback*),
                                           void (*destroy)(void*));
void TF_RunAsyncOpKernelDoneCallback(TF_AsyncOpKernelDoneCallback* done);
// Only a graph can ask for a label, so a kernel that has one is never chosen.
void TF_KernelBuilder_Label(TF_KernelBuilder* builder, const char* label);
// Takes only the callbacks from `builder`, unless the null-terminated KernelDef is null.
void TF_RegisterKernelBuilderWithKernelDef(const char* serialized_definition,
                                           const char* kernel_name, TF_KernelBuilder* builder,
                                           TF_Status* status);

// Construction. A kernel has the name of its node in a session, and otherwise that of its op.

TF_StringView TF_OpKernelConstruction_GetName(TF_OpKernelConstruction* ctx);
// A serialized NodeDef, which the caller deletes.
TF_Buffer* TF_OpKernelConstruction_GetNodeDef(TF_OpKernelConstruction* ctx, TF_Status* status);
void TF_OpKernelConstruction_GetAttrInt32List(TF_OpKernelConstruction* ctx, const char* name,
                                              int32_t* values, int capacity, TF_Status* status);
void TF_OpKernelConstruction_GetAttrBoolList(TF_OpKernelConstruction* ctx, const char* name,
                                             TF_Bool* values, int capacity, TF_Status* status);
// Copies the strings into `storage`, and points `values` at them.
void TF_OpKernelConstruction_GetAttrStringList(TF_OpKernelConstruction* ctx, const char* name,
                                               char** values, size_t* lengths, int capacity,
                                               void* storage, size_t storage_size,
                                               TF_Status* status);
// `rank` must be the shape's.
void TF_OpKernelConstruction_GetAttrTensorShape(TF_OpKernelConstruction* ctx, const char* name,
                                                int64_t* dims, size_t rank, TF_Status* status);

// A kernel's inputs and outputs

struct TF_InputRange_Args {
  size_t struct_size;
  void* priv;
  int start;
  int stop;  // One past the last.
  TF_Status* status;
};

void TF_InputRange(TF_OpKernelContext* ctx, const char* name, TF_InputRange_Args* range);
// The argument must be one tensor.
void TF_GetInputByName(TF_OpKernelContext* ctx, const char* name, TF_Tensor** tensor,
                       TF_Status* status);
TF_DataType TF_InputDatatype(TF_OpKernelContext* ctx, int index);
// The name of the input's argument.
TF_StringView TF_GetOpKernelRequestedInput(TF_OpKernelContext* ctx, size_t index);
bool TF_IsHostMemoryInput(TF_OpKernelContext* ctx, int index, TF_Status* status);
bool TF_IsHostMemoryOutput(TF_OpKernelContext* ctx, int index, TF_Status* status);
// A new handle to an output that has been set.
TF_Tensor* TF_GetMutableOutput(TF_OpKernelContext* ctx, int index, TF_Status* status);
// Always allocates, since inputs belong to the op's caller.
TF_Tensor* TF_ForwardInputOrAllocateOutput(TF_OpKernelContext* ctx, const int* candidates,
                                           int candidate_count, int index, const int64_t* dims,
                                           int rank, int* forwarded, TF_Status* status);

// Temporary variables. One lasts as long as a reference to it, so its name is only for messages.

// Makes output 0 refer to a new variable, whose value `allocate` puts in the handle that it is
// lent.
void TF_TemporaryVariable(TF_OpKernelContext* ctx, TF_DataType dtype, const int64_t* dims, int rank,
                          TF_StringView* name,
                          void (*allocate)(TF_OpKernelContext*, TF_Tensor*, TF_DataType,
                                           const int64_t*, int, TF_Status*),
                          TF_Status* status);
// Moves the value of the variable that an input refers to into output 0.
void TF_DestroyTemporaryVariable(TF_OpKernelContext* ctx, int input, TF_StringView* name,
                                 TF_Status* status);

// A kernel's surroundings. Every op runs in frame and iteration 0, with no functions and the
// default configuration. One run of a session is one step, and so is each op outside a session.

TF_StringView TF_GetOpKernelName(TF_OpKernelContext* ctx);
// As in "/job:localhost/replica:0/task:0/device:XPU:0".
TF_StringView TF_GetDeviceName(TF_OpKernelContext* ctx);
TF_StringView TF_GetResourceMgrDefaultContainerName(TF_OpKernelContext* ctx);
int64_t TF_StepId(TF_OpKernelContext* ctx);
int64_t TF_GetStepId(TF_OpKernelContext* ctx);
uint64_t TF_GetFrameId(TF_OpKernelContext* ctx);
int64_t TF_GetIterId(TF_OpKernelContext* ctx);
int TF_GetGraphDefVersion(TF_OpKernelContext* ctx);
void TF_GetSerializedFunctionDefLibrary(TF_OpKernelContext* ctx, TF_Buffer* serialized,
                                        TF_Status* status);
void TF_GetSerializedConfigProto(TF_OpKernelContext* ctx, TF_Buffer* serialized, TF_Status* status);
void TF_IncNumDeferredOps(TF_OpKernelContext* ctx);
void TF_DecNumDeferredOps(TF_OpKernelContext* ctx);

}  // extern "C"
