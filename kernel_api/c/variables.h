/* Variables. The host supplies storage, locks and copy-on-write; the plugin supplies functors.
 *
 * A functor runs on the kernel's thread with the variable locked, for empty tensors too. It owns
 * every handle it is given, may return before its queued work is done, and fails through
 * TF_OpKernelContext_Failure.
 *
 * TensorFlow puts most errors of these functions on the context and leaves `status` OK. Tenon's
 * host sets both. docs/kernel-api.md lists the other differences. */
#pragma once

#include "tenon/kernel_api/c/kernels.h"

TN_BEGIN_C

/* Queues dest <- source. */
typedef void (*TN_CopyFunctor)(TF_OpKernelContext* ctx, TF_Tensor* source, TF_Tensor* dest);

/* Queues tensor <- op(tensor, value). */
typedef void (*TN_InPlaceUpdateFunctor)(TF_OpKernelContext* ctx, TF_Tensor* tensor,
                                        TF_Tensor* value, int op);

#if !TN_USE_TENSORFLOW_HEADERS

/* Gives the variable at input `variable` the tensor at input `value`. They share the buffer,
 * unless the variable is copy-on-read. */
TN_EXPORT void TF_AssignVariable(TF_OpKernelContext* ctx, int variable, int value,
                                 bool validate_shape, TN_CopyFunctor copy, TF_Status* status);

/* Updates a variable in place, after copying it if its buffer is shared. `op` is only passed on. */
TN_EXPORT void TF_AssignUpdateVariable(TF_OpKernelContext* ctx, int variable, int value, int op,
                                       int is_variant, TN_CopyFunctor copy,
                                       TN_InPlaceUpdateFunctor update, TF_Status* status);

typedef struct TF_VariableInputLockHolder TF_VariableInputLockHolder;

/* Locks the variables at `inputs`, which must be the op's first. To write, set `exclusive`.
 * `sparse` makes them copy-on-read. */
TN_EXPORT void TF_MaybeLockVariableInputMutexesInOrder(TF_OpKernelContext* ctx, bool exclusive,
                                                       bool sparse, const int* inputs, size_t count,
                                                       TN_CopyFunctor copy,
                                                       TF_VariableInputLockHolder** holder,
                                                       TF_Status* status);

/* Returns a locked variable's tensor, unshared if it is to be written. `sparse` must be as it was
 * for the lock. On failure `*tensor` is left alone. */
TN_EXPORT void TF_GetInputTensorFromVariable(TF_OpKernelContext* ctx, int input, bool lock_held,
                                             bool is_variant, bool sparse, TN_CopyFunctor copy,
                                             TF_Tensor** tensor, TF_Status* status);

/* Accepts null. Delete the variables' handles first. */
TN_EXPORT void TF_ReleaseVariableInputLockHolder(TF_VariableInputLockHolder* holder);

/* References. An op's argument of type Ref(T) is a variable of TensorFlow 1. In Tenon's host it is
 * any variable's handle. The two functions for locked variables take one too. */

TN_EXPORT bool TF_IsRefInput(TF_OpKernelContext* ctx, int input, TF_Status* status);

/* Makes an output refer to the same variable as an input. Does nothing for a resource. */
TN_EXPORT void TF_OpKernelContext_ForwardRefInputToRefOutput(TF_OpKernelContext* ctx, int32_t input,
                                                             int32_t output);

/* Like TF_AssignVariable, and then forwards the reference to `output`. */
TN_EXPORT void TF_AssignRefVariable(TF_OpKernelContext* ctx, int variable, int output, int value,
                                    bool use_locking, bool validate_shape, TN_CopyFunctor copy,
                                    TF_Status* status);

#endif /* !TN_USE_TENSORFLOW_HEADERS */

TN_END_C
