/* Tensors: a dtype, a shape, and a share in a dense row-major buffer. */
#pragma once

#include "tenon/kernel_api/c/base.h"

#if TN_USE_TENSORFLOW_HEADERS
enum { TN_REFERENCE_TO = 100 };
#else
TN_BEGIN_C

typedef enum TF_DataType {
  TF_FLOAT = 1,
  TF_DOUBLE = 2,
  TF_INT32 = 3,
  TF_UINT8 = 4,
  TF_INT16 = 5,
  TF_INT8 = 6,
  TF_STRING = 7,
  TF_COMPLEX64 = 8,
  TF_INT64 = 9,
  TF_BOOL = 10,
  TF_QINT8 = 11,
  TF_QUINT8 = 12,
  TF_QINT32 = 13,
  TF_BFLOAT16 = 14,
  TF_QINT16 = 15,
  TF_QUINT16 = 16,
  TF_UINT16 = 17,
  TF_COMPLEX128 = 18,
  TF_HALF = 19,
  TF_RESOURCE = 20,
  TF_VARIANT = 21,
  TF_UINT32 = 22,
  TF_UINT64 = 23,
  TF_FLOAT8_E5M2 = 24,
  TF_FLOAT8_E4M3FN = 25,
  TF_FLOAT8_E4M3FNUZ = 26,
  TF_FLOAT8_E4M3B11FNUZ = 27,
  TF_FLOAT8_E5M2FNUZ = 28,
  TF_INT4 = 29,
  TF_UINT4 = 30,
  TN_REFERENCE_TO = 100 /* Added to a dtype, for a reference to a variable of it. */
} TF_DataType;

/* Bytes in one element, or 0 if elements are not plain bytes. */
TN_EXPORT size_t TF_DataTypeSize(TF_DataType dtype);

typedef struct TF_AllocatorAttributes {
  size_t struct_size;
  TF_Bool on_host; /* Host memory, not the device's. */
} TF_AllocatorAttributes;
#define TF_ALLOCATOR_ATTRIBUTES_STRUCT_SIZE TF_OFFSET_OF_END(TF_AllocatorAttributes, on_host)

/* A handle. Whoever receives one deletes it. Until then it counts as sharing the buffer, so a
 * leaked handle costs a variable one copy and the buffer's memory. */
typedef struct TF_Tensor TF_Tensor;

/* Accepts null. Work already queued on the stream may go on using the buffer. */
TN_EXPORT void TF_DeleteTensor(TF_Tensor* tensor);

TN_EXPORT TF_DataType TF_TensorType(const TF_Tensor* tensor);
TN_EXPORT int TF_NumDims(const TF_Tensor* tensor);
TN_EXPORT int64_t TF_Dim(const TF_Tensor* tensor, int index);
TN_EXPORT int64_t TF_TensorElementCount(const TF_Tensor* tensor);
TN_EXPORT size_t TF_TensorByteSize(const TF_Tensor* tensor);

/* A device address, unless the tensor is in host memory. It may point inside an allocation, is
 * aligned only to the element size, and means nothing if the tensor is empty. */
TN_EXPORT void* TF_TensorData(const TF_Tensor* tensor);

TN_END_C
#endif /* TN_USE_TENSORFLOW_HEADERS */
