// The functions of TensorFlow's plugin headers that need what the host lacks: graphs and
// variants. Each fails by name, through all the channels that its signature has.
#include <cstdint>

#include "tenon/host/abi/tensorflow_api.h"
#include "tenon/host/internal/context.h"
#include "tenon/host/internal/log.h"

namespace {

// Stands for a pointer that is never looked at.
using Any = const void*;

absl::Status Unserved(const char* function) {
  return absl::UnimplementedError(absl::StrCat(function, " is not available in Tenon's host"));
}

template <class Result = void>
Result Refuse(const char* function) {
  tenon::internal::Log(Unserved(function).message());
  return Result();
}

template <class Result = void>
Result Refuse(const char* function, TF_Status* status) {
  *status = Unserved(function);
  return Result();
}

// Fails the op too, since kernels written for TensorFlow often leave the status unread.
void Refuse(const char* function, TF_OpKernelContext* ctx, TF_Status* status) {
  ctx->Fail(Unserved(function));
  *status = Unserved(function);
}

}  // namespace

struct TF_RendezvousThunk {
  void* members[4];
};

extern "C" {

// Kernels

void TF_OpKernelConstruction_GetAttrTensor(Any, Any, Any, TF_Status* s) { Refuse(__func__, s); }
void TF_OpKernelConstruction_GetAttrTensorList(Any, Any, Any, int, TF_Status* s) {
  Refuse(__func__, s);
}
Any TF_OpKernelConstruction_GetAttrFunction(Any, Any, TF_Status* s) {
  return Refuse<Any>(__func__, s);
}
TF_RendezvousThunk TF_GetRendezvous(TF_OpKernelContext* ctx) {
  ctx->Fail(Unserved(__func__));
  return {};
}

// Variants

void TF_AddNVariant(TF_OpKernelContext* ctx, Any, TF_Status* s) { Refuse(__func__, ctx, s); }
void TF_ZerosLikeVariant(TF_OpKernelContext* ctx, Any, TF_Status* s) { Refuse(__func__, ctx, s); }

// Shape inference. The host calls no shape function, and no handle exists to delete.

Any TF_NewShapeHandle() { return Refuse<Any>(__func__); }
Any TF_NewDimensionHandle() { return Refuse<Any>(__func__); }
void TF_DeleteShapeHandle(Any) {}
void TF_DeleteDimensionHandle(Any) {}
int TF_DimensionHandleValueKnown(Any) { return Refuse<int>(__func__); }
int64_t TF_DimensionHandleValue(Any) { return Refuse<int64_t>(__func__); }
int64_t TF_ShapeInferenceContextNumInputs(Any) { return Refuse<int64_t>(__func__); }
int64_t TF_ShapeInferenceContextRank(Any, Any) { return Refuse<int64_t>(__func__); }
int TF_ShapeInferenceContextRankKnown(Any, Any) { return Refuse<int>(__func__); }
Any TF_ShapeInferenceContextScalar(Any) { return Refuse<Any>(__func__); }
Any TF_ShapeInferenceContextVectorFromSize(Any, size_t) { return Refuse<Any>(__func__); }
void TF_ShapeInferenceContextDim(Any, Any, int64_t, Any) { Refuse(__func__); }
void TF_ShapeInferenceContextGetInput(Any, int, Any, TF_Status* s) { Refuse(__func__, s); }
void TF_ShapeInferenceContextSetOutput(Any, int, Any, TF_Status* s) { Refuse(__func__, s); }
void TF_ShapeInferenceContext_GetAttrType(Any, Any, Any, TF_Status* s) { Refuse(__func__, s); }
void TF_ShapeInferenceContextWithRank(Any, Any, int64_t, Any, TF_Status* s) { Refuse(__func__, s); }
void TF_ShapeInferenceContextWithRankAtLeast(Any, Any, int64_t, Any, TF_Status* s) {
  Refuse(__func__, s);
}
void TF_ShapeInferenceContextWithRankAtMost(Any, Any, int64_t, Any, TF_Status* s) {
  Refuse(__func__, s);
}
void TF_ShapeInferenceContextSubshape(Any, Any, int64_t, int64_t, Any, TF_Status* s) {
  Refuse(__func__, s);
}
void TF_ShapeInferenceContextConcatenateShapes(Any, Any, Any, Any, TF_Status* s) {
  Refuse(__func__, s);
}

// Graph optimizers. The host does not call TF_InitGraph.

Any TF_NewGraphProperties(Any) { return Refuse<Any>(__func__); }
Any TF_NewFunctionLibraryDefinition(Any, TF_Status* s) { return Refuse<Any>(__func__, s); }
void TF_DeleteGraphProperties(Any) {}
void TF_DeleteFunctionLibraryDefinition(Any) {}
void TF_LookUpOpDef(Any, Any, Any, TF_Status* s) { Refuse(__func__, s); }
void TF_InferStatically(Any, TF_Bool, TF_Bool, TF_Bool, TF_Bool, TF_Status* s) {
  Refuse(__func__, s);
}
void TF_GetNodesToPreserveListSize(Any, Any, Any, TF_Status* s) { Refuse(__func__, s); }
void TF_GetNodesToPreserveList(Any, Any, Any, int, Any, size_t, TF_Status* s) {
  Refuse(__func__, s);
}
void TF_GetFetchNodesListSize(Any, Any, Any, TF_Status* s) { Refuse(__func__, s); }
void TF_GetFetchNodesList(Any, Any, Any, int, Any, size_t, TF_Status* s) { Refuse(__func__, s); }
void TF_GetInputPropertiesListSize(Any, Any, Any, TF_Status* s) { Refuse(__func__, s); }
void TF_GetOutputPropertiesListSize(Any, Any, Any, TF_Status* s) { Refuse(__func__, s); }
void TF_GetInputPropertiesList(Any, Any, Any, int, TF_Status* s) { Refuse(__func__, s); }
void TF_GetOutputPropertiesList(Any, Any, Any, int, TF_Status* s) { Refuse(__func__, s); }

}  // extern "C"
