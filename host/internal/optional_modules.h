// The entry points that TensorFlow calls and Tenon's host has no use for. Each function calls one,
// if the library with the dlopen handle `image` exports it, and makes TensorFlow's checks.
#pragma once

#include "absl/status/status.h"

namespace tenon::internal {

absl::Status InitializeGraphOptimizer(void* image);  // TF_InitGraph
absl::Status InitializeProfiler(void* image);        // TF_InitProfiler

}  // namespace tenon::internal
