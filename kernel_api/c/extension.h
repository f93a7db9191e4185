/* What Tenon's host offers beyond TensorFlow's ABI. A plugin must work without it. */
#pragma once

#include "tenon/kernel_api/c/variables.h"

TN_BEGIN_C

/* Queues result <- op(current, value). `result` has `current`'s buffer if nothing else shares it,
 * and otherwise a new one. Unlike TensorFlow's functors, it only borrows the handles, for the call.
 */
typedef void (*TN_UpdateFunctor)(TF_OpKernelContext* ctx, const TF_Tensor* current,
                                 const TF_Tensor* value, const TF_Tensor* result, void* user_data);

/* A tensor's elements, for as long as the kernel runs and for the work that it queues. */
typedef struct TN_Buffer {
  void* data; /* Meaningless if there are none. */
  int64_t size;
} TN_Buffer;

/* memcpy_htod has finished with its source when it returns, so the host need not wait. */
#define TN_TRAIT_UPLOAD_CONSUMES_SOURCE 1u
/* An open device works in the child of a fork, whatever other threads were doing with it. Without
 * this trait the host refuses it there. */
#define TN_TRAIT_SURVIVES_FORK 2u
/* memcpy_dtod takes a destination on another of the plugin's devices, as in TensorFlow: the host
 * makes the source's stream depend on the destination's, copies on the source's, and waits for it.
 * Without this trait the host copies between devices through its own memory. */
#define TN_TRAIT_COPIES_BETWEEN_DEVICES 4u

/* Append-only: check TN_API_HAS before using a member that the first version lacked. */
typedef struct TN_Api {
  size_t struct_size;

  /* For kernels. Errors go to both the context and `status`. */

  /* Sets an output to a snapshot of a variable. It shares the buffer, unless the variable is
   * copy-on-read. */
  void (*TN_ReadVariable)(TF_OpKernelContext* ctx, int variable, int output, TN_CopyFunctor copy,
                          TF_Status* status);
  /* Updates a variable in one pass, whether or not its buffer is shared. */
  void (*TN_AssignUpdateVariable)(TF_OpKernelContext* ctx, int variable, int value,
                                  TN_UpdateFunctor update, void* user_data, TF_Status* status);
  /* TF_AssignVariable for `count` consecutive variables and values: all of them or none. */
  void (*TN_AssignVariables)(TF_OpKernelContext* ctx, int first_variable, int first_value,
                             int count, bool validate_shape, TN_CopyFunctor copy,
                             TF_Status* status);

  /* For SE_InitPlugin and TF_InitKernel. Text is copied. */

  /* Declares TN_TRAIT_* bits. */
  void (*TN_DeclareTraits)(uint64_t traits);
  /* Tells the user something about the plugin, such as why a device is left out. */
  void (*TN_AddNote)(const char* text);
  /* Offers a running count for each device. `read` is called from any thread. */
  void (*TN_AddCounter)(const char* name, uint64_t (*read)(const SP_Device* device));

  /* For any thread, at any time. Text is copied. */

  /* Null unless the user has asked for a trace. Times are CLOCK_MONOTONIC's, in nanoseconds. A null
   * `track` is the calling thread's. Spans on one track must nest. */
  void (*TN_AddToTrace)(const char* track, const char* name, int64_t begin, int64_t end);

  /* For kernels, as above. */

  /* Readies an elementwise update of the first `variables` inputs, with no handles. Variable i must
   * match operand i % `operands`, and the operands start at input `first_operand`. Fills `buffers`
   * with the variables', which nothing shares, and then the operands'. */
  void (*TN_GetDenseBuffers)(TF_OpKernelContext* ctx, int variables, int first_operand,
                             int operands, TN_CopyFunctor copy, TN_Buffer* buffers,
                             TF_Status* status);

  /* For SE_InitPlugin and TF_InitKernel. */

  /* Offers conformance a way to test device loss. `inject` queues work that fails, or sets `status`
   * to TF_UNIMPLEMENTED. No other program calls it. */
  void (*TN_SetFailureInjector)(void (*inject)(const SP_Device* device, TF_Status* status));
} TN_Api;
#define TN_API_STRUCT_SIZE TF_OFFSET_OF_END(TN_Api, TN_SetFailureInjector)
#define TN_API_HAS(api, member) ((api) && (api)->struct_size >= TF_OFFSET_OF_END(TN_Api, member))

/* The table lives as long as the process. */
TN_EXPORT const TN_Api* TN_GetApi(void);

TN_END_C
