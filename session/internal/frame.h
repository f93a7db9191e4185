// The state of one call of one program: the tensors on their way from instruction to instruction.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "absl/container/fixed_array.h"
#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "tenon/host/internal/trace.h"
#include "tenon/session/internal/plan.h"

namespace tenon::session {

class Frame {
 public:
  explicit Frame(const Program& program)
      : program_(program),
        slots_(program.slot_count),
        has_run_(program.instructions.size(), false) {}

  // Whether the instruction is to run. Either way, it has used its inputs.
  bool TakeInputs(size_t position, Values& values) {
    for (; !spent_.empty(); spent_.pop_back()) spent_.back()->copies.clear();
    const Instruction& instruction = program_.instructions[position];
    size_t dead = 0;
    values.clear();
    for (const Instruction::Input& input : instruction.inputs) {
      AnyTensor& value = values.emplace_back();
      if (input.slot == Instruction::kNoSlot) continue;
      Slot& slot = slots_[input.slot];
      value = input.is_last_use ? std::move(slot.value) : slot.value;
      if (input.is_last_use && !slot.copies.empty()) spent_.push_back(&slot);
      dead += value.has_value() ? 0 : 1;
    }
    if (instruction.role == Role::kMerge) return has_run_[position] = dead < values.size();
    for (const int control : instruction.controls) dead += has_run_[control] ? 0 : 1;
    return has_run_[position] = dead == 0 || instruction.role == Role::kReturn;
  }

  // Puts an input that has been taken where the instruction wants it. Later ones share that copy.
  absl::Status Transfer(const Instruction& instruction, size_t input, AnyTensor& value,
                        Device* to) {
    if (value.device() == to) return absl::OkStatus();
    Slot& slot = slots_[instruction.inputs[input].slot];
    if (const auto copy = std::ranges::find(slot.copies, to, &AnyTensor::device);
        copy != slot.copies.end()) {
      value = *copy;
      return absl::OkStatus();
    }
    // Not so after its last use, nor if it was read from the variable that the slot holds.
    const bool is_used_again = value.storage() == slot.value.storage();
    const internal::TraceSpan span = internal::TraceCopy(
        to == kHost ? "the kernel wants it in host memory" : "the kernel wants it on the device",
        value.bytes(),
        [&] { return absl::StrCat("input ", input, " of ", Describe(*instruction.node)); });
    TN_ASSIGN_OR_RETURN(value, value.To(to));
    if (is_used_again) slot.copies.push_back(value);
    return absl::OkStatus();
  }

  void Put(const Instruction::Output& output, AnyTensor value) {
    if (output.slot != Instruction::kNoSlot) slots_[output.slot].value = std::move(value);
  }

  absl::Status PutOutputs(const Instruction& instruction, Values& values) {
    for (const Instruction::Output& output : instruction.outputs) {
      if (std::cmp_greater_equal(output.index, values.size())) [[unlikely]]
        return InvalidArgument("it has no output ", output.index);
      Put(output, std::move(values[output.index]));
    }
    return absl::OkStatus();
  }

  // Whether there is another iteration.
  bool EndIteration(const Instruction::Loop& loop) {
    bool goes_on = false;
    for (const auto& [from, to] : loop.carried) {
      slots_[to].value = std::move(slots_[from].value);
      goes_on |= slots_[to].value.has_value();
    }
    for (const int position : loop.first_time_only) has_run_[position] = false;
    if (goes_on) return true;
    for (const int slot : loop.constant_slots) slots_[slot] = Slot();
    return false;
  }

 private:
  struct Slot {
    AnyTensor value;
    absl::InlinedVector<AnyTensor, 1> copies;  // Wherever else instructions have wanted it.
  };

  const Program& program_;
  absl::FixedArray<Slot, 8> slots_;
  absl::FixedArray<bool, 32> has_run_;
  absl::InlinedVector<Slot*, 2> spent_;  // Their copies last only for the running instruction.
};

}  // namespace tenon::session
