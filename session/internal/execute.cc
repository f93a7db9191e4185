#include "tenon/session/internal/execute.h"

#include <time.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "tenon/host/internal/step_id.h"
#include "tenon/session/internal/frame.h"
#include "tenon/session/ops/elements.h"

namespace tenon::session {
namespace {

constexpr int64_t kMillisecondsBetweenPolls = 20;

// Cheap enough to read before every instruction.
int64_t CoarseMilliseconds() {
  timespec now = {};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

absl::Status ReadInPlace(AnyTensor& handle) {
  TN_ASSIGN_OR_RETURN(const AnyVariable variable, AnyVariable::FromHandle(handle));
  TN_ASSIGN_OR_RETURN(handle, variable.Read());
  return absl::OkStatus();
}

// As in TensorFlow: a scalar is true unless it is zero, and any other tensor unless it is empty.
absl::StatusOr<bool> IsTrue(const AnyTensor& condition) {
  if (!condition.shape().empty()) return condition.size() > 0;
  TN_ASSIGN_OR_RETURN(const AnyTensor on_host, condition.To(kHost));
  double value = 0;
  Load(on_host, 0, 1, &value);
  return value != 0;
}

absl::StatusOr<bool> IsTrueBool(const AnyTensor& condition) {
  if (condition.dtype() == DType::kBool && condition.shape().empty()) return IsTrue(condition);
  return InvalidArgument("its condition is ", condition.Describe(), ", not one bool");
}

[[gnu::noinline]] absl::Status RunHostOp(const Instruction& instruction, Frame& frame,
                                         Values& inputs) {
  for (size_t i = 0; instruction.needs_host_memory && i < inputs.size(); ++i)
    TN_RETURN_IF_ERROR(frame.Transfer(instruction, i, inputs[i], kHost));
  for (const Instruction::Output& output : instruction.outputs) {
    TN_ASSIGN_OR_RETURN(AnyTensor value, output.compute(inputs));
    frame.Put(output, std::move(value));
  }
  return absl::OkStatus();
}

absl::Status NewVariable(const Instruction& instruction, Values& values) {
  const Node& node = *instruction.node;
  TN_ASSIGN_OR_RETURN(
      const AnyVariable variable,
      AnyVariable::Uninitialized(*instruction.device, AttributeOr(node, "dtype", DType::kInvalid),
                                 node.name));
  if (instruction.role == Role::kStandIn) {
    TN_ASSIGN_OR_RETURN(const AnyTensor value, values[0].To(instruction.device));
    TN_RETURN_IF_ERROR(variable.Assign(value));
  }
  values = {variable.handle()};
  return absl::OkStatus();
}

absl::Status Merge(const Instruction& instruction, Values& values) {
  const auto chosen = std::ranges::find_if(values, &AnyTensor::has_value);
  const auto index = static_cast<int32_t>(chosen - values.begin());
  std::iter_swap(values.begin(), chosen);
  values.resize(2);
  if (std::ranges::count(instruction.outputs, 1, &Instruction::Output::index) > 0) {
    TN_ASSIGN_OR_RETURN(values[1], Tensor<int32_t>::Create(kHost, {}, {index}));
  }
  return absl::OkStatus();
}

// An instruction that calls no function. Kept out of line, and so off the stack during calls.
[[gnu::noinline]] absl::Status RunSimple(const Instruction& instruction, Frame& frame,
                                         std::span<AnyTensor> arguments, Values& values) {
  switch (instruction.role) {
    case Role::kArgument:
      values.clear();
      values.push_back(std::move(arguments[instruction.argument]));
      break;
    case Role::kVariable:
    case Role::kConstant:
      if (!instruction.constant.has_value()) return NewVariable(instruction, values);
      values.clear();
      values.push_back(instruction.constant);
      break;
    case Role::kStandIn:
      return NewVariable(instruction, values);
    case Role::kDeviceOp:
      return instruction.device_op->Run(values, [&](size_t input, Device* to) {
        return frame.Transfer(instruction, input, values[input], to);
      });
    case Role::kMerge:
      return Merge(instruction, values);
    case Role::kSwitch: {
      TN_ASSIGN_OR_RETURN(const bool side, IsTrueBool(values[1]));
      values.resize(2);
      values[1] = AnyTensor();
      if (side) std::swap(values[0], values[1]);
      break;
    }
    case Role::kAssert: {
      TN_ASSIGN_OR_RETURN(const bool holds, IsTrueBool(values[0]));
      if (!holds) return InvalidArgument("the assertion failed");
      values.clear();
      break;
    }
    default:  // The inputs are the outputs.
      break;
  }
  return absl::OkStatus();
}

absl::StatusOr<size_t> ChooseBranch(const Instruction& instruction, const AnyTensor& choice) {
  if (instruction.role == Role::kIf) {
    TN_ASSIGN_OR_RETURN(const bool is_true, IsTrue(choice));
    return is_true ? 0 : 1;
  }
  TN_ASSIGN_OR_RETURN(const AnyTensor on_host, choice.To(kHost));
  TN_ASSIGN_OR_RETURN(const int64_t index, IntegerIn(on_host));
  return std::min(static_cast<size_t>(index), instruction.callees.size() - 1);  // The default.
}

[[gnu::noinline]] absl::Status CheckResults(const Program& program, const Values& results) {
  for (size_t i = 0; i < results.size(); ++i) {
    if (!results[i].has_value() &&
        program.instructions.back().inputs[i].slot != Instruction::kNoSlot)
      return InvalidArgument("'", program.result_names[i], "' is on a branch that was not taken");
  }
  return absl::OkStatus();
}

class Runner {
 public:
  explicit Runner(const Interrupt& interrupt)
      : interrupt_(interrupt), last_poll_(interrupt ? CoarseMilliseconds() : 0) {}

  // Takes the arguments, and leaves the results in `values`.
  absl::Status Run(const Program& program, std::span<AnyTensor> arguments, Values& values,
                   int depth) {
    Frame frame(program);
    for (size_t position = 0;; ++position) {
      if (interrupt_) TN_RETURN_IF_ERROR(Poll());
      const Instruction& instruction = program.instructions[position];
      if (instruction.role == Role::kLoopEnd) {
        if (frame.EndIteration(*instruction.loop)) position = instruction.loop->first - 1;
        continue;
      }
      if (!frame.TakeInputs(position, values)) continue;
      if (instruction.role == Role::kFail) return instruction.error;

      absl::Status status = ReadVariables(instruction, values);
      if (instruction.role == Role::kReturn)
        return status.ok() ? CheckResults(program, values) : status;
      if (status.ok() && IsCall(instruction.role)) {
        TN_RETURN_IF_ERROR(Call(program, instruction, values, depth + 1));
        status = frame.PutOutputs(instruction, values);
      } else if (status.ok() && instruction.role == Role::kHostOp) {
        status = RunHostOp(instruction, frame, values);
      } else if (status.ok()) {
        status = RunSimple(instruction, frame, arguments, values);
        if (status.ok()) status = frame.PutOutputs(instruction, values);
      }
      if (!status.ok()) return Explain(*instruction.node, program.function, status);
    }
  }

 private:
  static absl::Status ReadVariables(const Instruction& instruction, Values& values) {
    for (size_t i = 0; i < values.size(); ++i) {
      if (instruction.inputs[i].reads_variable && IsHandle(values[i]))
        TN_RETURN_IF_ERROR(ReadInPlace(values[i]));
    }
    return absl::OkStatus();
  }

  absl::Status Poll() {
    if (CoarseMilliseconds() - last_poll_ < kMillisecondsBetweenPolls) return absl::OkStatus();
    TN_RETURN_IF_ERROR(interrupt_());
    last_poll_ = CoarseMilliseconds();
    return absl::OkStatus();
  }

  // An error inside a function names its own node, and is passed on as it is.
  absl::Status Call(const Program& caller, const Instruction& call, Values& values, int depth) {
    const auto blame = [&](const absl::Status& error) {
      return Explain(*call.node, caller.function, error);
    };
    if (depth > kMaxCallDepth) {
      return blame(absl::ResourceExhaustedError(
          absl::StrCat("functions call one another more than ", kMaxCallDepth, " deep")));
    }
    Values arguments = std::move(values);
    if (call.role == Role::kCall) return Run(*call.callees[0], arguments, values, depth);
    if (call.role != Role::kWhile) {
      const absl::StatusOr<size_t> branch = ChooseBranch(call, arguments[0]);
      if (!branch.ok()) return blame(branch.status());
      return Run(*call.callees[*branch], std::span(arguments).subspan(1), values, depth);
    }
    for (Values copy;; std::swap(arguments, values)) {
      copy = arguments;
      TN_RETURN_IF_ERROR(Run(*call.callees[0], copy, values, depth));
      copy.clear();
      absl::Status status = IsHandle(values[0]) ? ReadInPlace(values[0]) : absl::OkStatus();
      const absl::StatusOr<bool> goes_on = status.ok() ? IsTrue(values[0]) : std::move(status);
      if (!goes_on.ok()) return blame(goes_on.status());
      if (!*goes_on) break;
      TN_RETURN_IF_ERROR(Run(*call.callees[1], arguments, values, depth));
    }
    values = std::move(arguments);
    return absl::OkStatus();
  }

  const Interrupt& interrupt_;
  int64_t last_poll_;
};

}  // namespace

absl::StatusOr<Outputs> Execute(const Plan& plan, std::span<AnyTensor> feeds,
                                const Interrupt& interrupt) {
  const internal::ScopedStep step;
  Values values;
  TN_RETURN_IF_ERROR(Runner(interrupt).Run(plan.programs[0], feeds, values, 0));
  Outputs results(std::move_iterator(values.begin()), std::move_iterator(values.end()));
  std::vector<AnyVariable> variables;
  for (const AnyTensor& result : results) {
    if (!IsHandle(result)) continue;
    TN_ASSIGN_OR_RETURN(const AnyVariable variable, AnyVariable::FromHandle(result));
    variables.push_back(variable);
  }
  if (variables.empty()) return results;
  TN_ASSIGN_OR_RETURN(Outputs snapshot, Snapshot(variables));
  auto next = snapshot.begin();
  for (AnyTensor& result : results) {
    if (IsHandle(result)) result = std::move(*next++);
  }
  return results;
}

}  // namespace tenon::session
