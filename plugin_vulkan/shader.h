// Compiled rule sets.
#pragma once

#include <cstdint>
#include <span>

#include "tenon/kernel_api/dtype.h"

namespace tenon::vulkan {

// The SPIR-V for every rule of a set, on one dtype.
struct Shader {
  DType dtype;
  std::span<const uint32_t> code;
};

// Defined for each rule set by tenon_vulkan_rules, in rules.bzl.
template <class Rules>
std::span<const Shader> ShadersOf();

// One rule of a shader. It has no code if its set was not compiled for the dtype.
struct Routine {
  Shader shader;
  int rule;
  int slots;
};

}  // namespace tenon::vulkan
