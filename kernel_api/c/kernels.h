/* Kernels: registering one, reading its attributes, and running it. */
#pragma once

#include "tenon/kernel_api/c/base.h"
#include "tenon/kernel_api/c/status.h"
#include "tenon/kernel_api/c/stream_executor.h"
#include "tenon/kernel_api/c/tensor.h"

#if !TN_USE_TENSORFLOW_HEADERS
TN_BEGIN_C

typedef struct TF_KernelBuilder TF_KernelBuilder;
typedef struct TF_OpKernelConstruction TF_OpKernelConstruction; /* Valid during `create`. */
typedef struct TF_OpKernelContext TF_OpKernelContext;           /* Valid during `compute`. */

/* Registration */

/* `create` runs once for a device and a set of attributes; its result goes to `compute`, which may
 * run on several threads at once, and lastly to `destroy`. Only `compute` is required. */
TN_EXPORT TF_KernelBuilder* TF_NewKernelBuilder(const char* op_name, const char* device_type,
                                                void* (*create)(TF_OpKernelConstruction*),
                                                void (*compute)(void*, TF_OpKernelContext*),
                                                void (*destroy)(void*));
/* The kernel serves only calls whose attribute `attr_name` is `dtype`. */
TN_EXPORT void TF_KernelBuilder_TypeConstraint(TF_KernelBuilder* builder, const char* attr_name,
                                               TF_DataType dtype, TF_Status* status);
/* The named input or output is in host memory. Such an input is valid only during `compute`. */
TN_EXPORT void TF_KernelBuilder_HostMemory(TF_KernelBuilder* builder, const char* arg_name);
/* Of the kernels that match a call, the highest wins. The default is 0. */
TN_EXPORT void TF_KernelBuilder_Priority(TF_KernelBuilder* builder, int32_t priority);
/* Takes the builder, whether or not it succeeds. */
TN_EXPORT void TF_RegisterKernelBuilder(const char* kernel_name, TF_KernelBuilder* builder,
                                        TF_Status* status);
/* For a builder that will not be registered. */
TN_EXPORT void TF_DeleteKernelBuilder(TF_KernelBuilder* builder);

/* Attributes */

TN_EXPORT bool TF_OpKernelConstruction_HasAttr(TF_OpKernelConstruction* ctx, const char* name,
                                               TF_Status* status);
/* `list_size` is -1 unless the attribute is a list. `total_size` is the bytes in a string or list
 * of strings, the rank of a shape, and otherwise -1. */
TN_EXPORT void TF_OpKernelConstruction_GetAttrSize(TF_OpKernelConstruction* ctx, const char* name,
                                                   int32_t* list_size, int32_t* total_size,
                                                   TF_Status* status);
TN_EXPORT void TF_OpKernelConstruction_GetAttrType(TF_OpKernelConstruction* ctx, const char* name,
                                                   TF_DataType* value, TF_Status* status);
TN_EXPORT void TF_OpKernelConstruction_GetAttrInt32(TF_OpKernelConstruction* ctx, const char* name,
                                                    int32_t* value, TF_Status* status);
TN_EXPORT void TF_OpKernelConstruction_GetAttrInt64(TF_OpKernelConstruction* ctx, const char* name,
                                                    int64_t* value, TF_Status* status);
TN_EXPORT void TF_OpKernelConstruction_GetAttrFloat(TF_OpKernelConstruction* ctx, const char* name,
                                                    float* value, TF_Status* status);
TN_EXPORT void TF_OpKernelConstruction_GetAttrBool(TF_OpKernelConstruction* ctx, const char* name,
                                                   TF_Bool* value, TF_Status* status);
/* Copies at most `capacity` bytes, and adds no null. */
TN_EXPORT void TF_OpKernelConstruction_GetAttrString(TF_OpKernelConstruction* ctx, const char* name,
                                                     char* value, size_t capacity,
                                                     TF_Status* status);
/* Each copies at most `capacity` items. */
TN_EXPORT void TF_OpKernelConstruction_GetAttrTypeList(TF_OpKernelConstruction* ctx,
                                                       const char* name, TF_DataType* values,
                                                       int capacity, TF_Status* status);
TN_EXPORT void TF_OpKernelConstruction_GetAttrInt64List(TF_OpKernelConstruction* ctx,
                                                        const char* name, int64_t* values,
                                                        int capacity, TF_Status* status);
TN_EXPORT void TF_OpKernelConstruction_GetAttrFloatList(TF_OpKernelConstruction* ctx,
                                                        const char* name, float* values,
                                                        int capacity, TF_Status* status);
/* Fails the construction with a copy of `status`. `destroy` still runs. */
TN_EXPORT void TF_OpKernelConstruction_Failure(TF_OpKernelConstruction* ctx, TF_Status* status);

/* Running */

/* The stream to queue the op's work on. */
TN_EXPORT SP_Stream TF_GetStream(TF_OpKernelContext* ctx, TF_Status* status);
/* The ordinal of the op's device. */
TN_EXPORT int TF_GetDeviceId(TF_OpKernelContext* ctx);
/* Each item of a list argument counts as one input or output. */
TN_EXPORT int TF_NumInputs(TF_OpKernelContext* ctx);
TN_EXPORT int TF_NumOutputs(TF_OpKernelContext* ctx);
/* Inputs are read-only. */
TN_EXPORT void TF_GetInput(TF_OpKernelContext* ctx, int index, TF_Tensor** tensor,
                           TF_Status* status);
/* Fills an empty buffer with the ResourceHandleProto of a variable input. */
TN_EXPORT void TF_GetSerializedResourceHandleProto(TF_OpKernelContext* ctx, int index,
                                                   TF_Buffer* serialized, TF_Status* status);
TN_EXPORT TF_DataType TF_ExpectedOutputDataType(TF_OpKernelContext* ctx, int index);
/* Sets an output to fresh memory of `bytes` bytes, and returns a handle to it. */
TN_EXPORT TF_Tensor* TF_AllocateOutput(TF_OpKernelContext* ctx, int index, TF_DataType dtype,
                                       const int64_t* dims, int rank, size_t bytes,
                                       TF_Status* status);
/* Sets an output to share `tensor`'s buffer. The caller keeps its handle. */
TN_EXPORT void TF_SetOutput(TF_OpKernelContext* ctx, int index, const TF_Tensor* tensor,
                            TF_Status* status);
/* Returns scratch memory. */
TN_EXPORT TF_Tensor* TF_AllocateTemp(TF_OpKernelContext* ctx, TF_DataType dtype,
                                     const int64_t* dims, int rank,
                                     TF_AllocatorAttributes* attributes, TF_Status* status);
/* Fails the op with a copy of `status`; the first failure stands. A kernel or functor that fails
 * must not have written to a variable. */
TN_EXPORT void TF_OpKernelContext_Failure(TF_OpKernelContext* ctx, TF_Status* status);

TN_END_C
#endif /* !TN_USE_TENSORFLOW_HEADERS */
