#include "tenon/plugin_vulkan/float_controls.h"

namespace tenon::vulkan {
namespace {

// The numbers are the SPIR-V specification's.
constexpr int kHeaderWords = 5;
constexpr uint32_t kOpExecutionMode = 16;
constexpr uint32_t kOpCapability = 17;

struct Control {
  uint32_t capability;
  uint32_t execution_mode;
};
constexpr Control kSignedZeroInfNanPreserve = {4466, 4461};
constexpr Control kRoundingModeRte = {4467, 4462};

// An instruction's first word holds its length above its opcode.
constexpr uint32_t Instruction(uint32_t opcode, uint32_t words) { return words << 16 | opcode; }
constexpr uint32_t OpcodeOf(uint32_t instruction) { return instruction & 0xFFFF; }
constexpr uint32_t WordsIn(uint32_t instruction) { return instruction >> 16; }

void Add(const Control& control, uint32_t width, std::vector<uint32_t>& code) {
  // A compute shader has an execution mode already, for the size of its workgroups.
  auto mode = code.begin() + kHeaderWords;
  while (OpcodeOf(*mode) != kOpExecutionMode) mode += WordsIn(*mode);
  const uint32_t entry_point = mode[1];
  code.insert(mode, {Instruction(kOpExecutionMode, 4), entry_point, control.execution_mode, width});
  code.insert(code.begin() + kHeaderWords, {Instruction(kOpCapability, 2), control.capability});
}

}  // namespace

std::vector<uint32_t> WithFloatControls(std::span<const uint32_t> code,
                                        const FloatControls& controls) {
  std::vector<uint32_t> result(code.begin(), code.end());
  if (controls.preserve_special_values) Add(kSignedZeroInfNanPreserve, controls.width, result);
  if (controls.round_to_even) Add(kRoundingModeRte, controls.width, result);
  return result;
}

}  // namespace tenon::vulkan
