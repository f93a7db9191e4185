/* The outcome of a call: a code and a message. */
#pragma once

#include "tenon/kernel_api/c/base.h"

#if !TN_USE_TENSORFLOW_HEADERS
TN_BEGIN_C

typedef enum TSL_Code {
  TF_OK = 0,
  TF_CANCELLED = 1,
  TF_UNKNOWN = 2,
  TF_INVALID_ARGUMENT = 3,
  TF_DEADLINE_EXCEEDED = 4,
  TF_NOT_FOUND = 5,
  TF_ALREADY_EXISTS = 6,
  TF_PERMISSION_DENIED = 7,
  TF_RESOURCE_EXHAUSTED = 8,
  TF_FAILED_PRECONDITION = 9,
  TF_ABORTED = 10,
  TF_OUT_OF_RANGE = 11,
  TF_UNIMPLEMENTED = 12,
  TF_INTERNAL = 13,
  TF_UNAVAILABLE = 14,
  TF_DATA_LOSS = 15,
  TF_UNAUTHENTICATED = 16
} TF_Code;

typedef struct TSL_Status TF_Status;

/* Returns a status that is OK. The caller deletes it. */
TN_EXPORT TF_Status* TF_NewStatus(void);
TN_EXPORT void TF_DeleteStatus(TF_Status* status);

/* Copies `message`, which is dropped if `code` is TF_OK. */
TN_EXPORT void TF_SetStatus(TF_Status* status, TF_Code code, const char* message);
TN_EXPORT TF_Code TF_GetCode(const TF_Status* status);

/* Valid until the status is next set or deleted. */
TN_EXPORT const char* TF_Message(const TF_Status* status);

TN_END_C
#endif /* !TN_USE_TENSORFLOW_HEADERS */
