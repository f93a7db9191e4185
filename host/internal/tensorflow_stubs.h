// In-memory libraries that substitute for TensorFlow's, and the rules for which names are its.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace tenon::internal {

inline constexpr std::array kTensorFlowLibraries = {
    "libtensorflow_framework.so.2", "libtensorflow_cc.so.2", "libtensorflow.so.2",
    "_pywrap_tensorflow_internal.so", "lib_pywrap_tensorflow_common.so"};

// The soname of the library that exports the host's implementation of TensorFlow's C API. Unlike
// libtenon.so it has no dependencies, so it adds no protobuf or Abseil to a plugin's lookup scope.
inline constexpr char kApiLibrary[] = "libtenon_tensorflow_api.so";

// These four test only the name.
bool IsTensorFlowLibrary(std::string_view soname);
// Abseil or protobuf, which some builds of TensorFlow load as shared libraries.
bool IsTensorFlowDependency(std::string_view soname);
bool IsTensorFlowCApiSymbol(std::string_view name);
// The C API, or a C++ symbol of TensorFlow or of a library that it exports, such as Abseil.
bool IsTensorFlowSymbol(std::string_view name);

// The definition of `name` in libtenon.so or one of its dependencies, or null.
void* FindHostSymbol(const std::string& name);

// Loads kApiLibrary, and a stub that depends on it for each of kTensorFlowLibraries and
// `extra_sonames`. Fails if the real TensorFlow is loaded. Repeated calls are harmless.
absl::Status LoadTensorFlowStubs(std::span<const std::string> extra_sonames);

// Whether the library with this dlopen handle is, or depends on, the stub for `soname`.
bool DependsOnStub(void* handle, std::string_view soname);

}  // namespace tenon::internal
