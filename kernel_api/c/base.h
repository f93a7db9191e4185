/* Definitions that every part of the C ABI uses.
 *
 * The ABI is TensorFlow's PluggableDevice ABI: names, values, signatures and layouts match it.
 * A struct that starts with `struct_size` only ever grows at its end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define TN_BEGIN_C extern "C" {
#define TN_END_C }
#else
#define TN_BEGIN_C
#define TN_END_C
#endif

#define TN_EXPORT __attribute__((visibility("default")))

/* One source file cannot hold two declarations of the ABI. So if TensorFlow's headers are on the
 * include path, these headers use its declarations, and the two sets mix in any order. Define
 * TN_USE_TENSORFLOW_HEADERS as 0 to ignore TensorFlow's. */
#ifndef TN_USE_TENSORFLOW_HEADERS
#if __has_include("tensorflow/c/experimental/stream_executor/stream_executor.h") && \
                  __has_include("tensorflow/c/kernels_experimental.h")
#define TN_USE_TENSORFLOW_HEADERS 1
#else
#define TN_USE_TENSORFLOW_HEADERS 0
#endif
#endif

#if TN_USE_TENSORFLOW_HEADERS

#include "tensorflow/c/experimental/stream_executor/stream_executor.h"
#include "tensorflow/c/kernels.h"
#include "tensorflow/c/kernels_experimental.h"
#include "tensorflow/c/ops.h"

#else

/* The size of a struct up to and including MEMBER, without trailing padding. */
#define TF_OFFSET_OF_END(TYPE, MEMBER) \
  (offsetof(TYPE, MEMBER) + sizeof(__typeof__(((TYPE*)0)->MEMBER)))

TN_BEGIN_C

typedef unsigned char TF_Bool;

/* Text that the callee still owns. It need not end in a null. */
typedef struct TF_StringView {
  const char* data;
  size_t len;
} TF_StringView;

/* Bytes, and the function that frees them (null if none is needed). */
typedef struct TF_Buffer {
  const void* data;
  size_t length;
  void (*data_deallocator)(void* data, size_t length);
} TF_Buffer;

/* Returns an empty buffer for the host to fill. */
TN_EXPORT TF_Buffer* TF_NewBuffer(void);
TN_EXPORT void TF_DeleteBuffer(TF_Buffer* buffer);

TN_END_C
#endif /* TN_USE_TENSORFLOW_HEADERS */
