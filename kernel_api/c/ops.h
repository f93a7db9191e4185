/* Defining a new op. docs/kernel-api.md gives the grammar of the specs. */
#pragma once

#include "tenon/kernel_api/c/base.h"
#include "tenon/kernel_api/c/status.h"

#if !TN_USE_TENSORFLOW_HEADERS
TN_BEGIN_C

typedef struct TF_OpDefinitionBuilder TF_OpDefinitionBuilder;
typedef struct TF_ShapeInferenceContext TF_ShapeInferenceContext;

TN_EXPORT TF_OpDefinitionBuilder* TF_NewOpDefinitionBuilder(const char* op_name);

/* Specs look like "T: {half, float}" and "grad: T". A bad one fails the registration. */
TN_EXPORT void TF_OpDefinitionBuilderAddAttr(TF_OpDefinitionBuilder* builder, const char* spec);
TN_EXPORT void TF_OpDefinitionBuilderAddInput(TF_OpDefinitionBuilder* builder, const char* spec);
TN_EXPORT void TF_OpDefinitionBuilderAddOutput(TF_OpDefinitionBuilder* builder, const char* spec);
TN_EXPORT void TF_OpDefinitionBuilderSetIsStateful(TF_OpDefinitionBuilder* builder, bool stateful);

/* TensorFlow needs a shape function to build graphs. Tenon's host never calls it. */
TN_EXPORT void TF_OpDefinitionBuilderSetShapeInferenceFunction(
    TF_OpDefinitionBuilder* builder,
    void (*infer)(TF_ShapeInferenceContext* ctx, TF_Status* status));
/* A shape function that leaves every output's shape unknown. */
TN_EXPORT void TF_ShapeInferenceContextSetUnknownShape(TF_ShapeInferenceContext* ctx,
                                                       TF_Status* status);

/* Takes the builder, whether or not it succeeds. */
TN_EXPORT void TF_RegisterOpDefinition(TF_OpDefinitionBuilder* builder, TF_Status* status);
/* For a builder that will not be registered. */
TN_EXPORT void TF_DeleteOpDefinitionBuilder(TF_OpDefinitionBuilder* builder);

TN_END_C
#endif /* !TN_USE_TENSORFLOW_HEADERS */
