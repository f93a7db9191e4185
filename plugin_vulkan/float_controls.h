// Asks a driver for IEEE 754 arithmetic.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace tenon::vulkan {

// Unless a shader says otherwise, Vulkan lets a driver round towards zero, ignore the sign of zero,
// and assume that no value is infinite or NaN. A shader may only say what the device supports.
struct FloatControls {
  uint32_t width = 0;  // In bits.
  bool preserve_special_values = false;
  bool round_to_even = false;
};

// Adds the controls to a compute shader's SPIR-V. They cannot be specialization constants.
std::vector<uint32_t> WithFloatControls(std::span<const uint32_t> code,
                                        const FloatControls& controls);

}  // namespace tenon::vulkan
