#include "tenon/host/internal/call.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "tenon/host/internal/context.h"
#include "tenon/host/internal/device_driver.h"
#include "tenon/host/internal/errors.h"
#include "tenon/host/internal/observer.h"
#include "tenon/host/internal/out_of_memory.h"
#include "tenon/host/internal/trace.h"

namespace tenon::internal {
namespace {

bool IsVariable(const AnyTensor* input) { return input->dtype() == DType::kResource; }

// The dtype that a variable at this port must have, or kInvalid if any will do.
DType VariableDTypeFor(const Kernel& kernel, const Kernel::Port& port) {
  return port.is_reference() ? port.referent : kernel.variable_dtype;
}

bool IsReady(const Kernel& kernel, const Kernel::Port& port, const AnyTensor& input) {
  if (!input.has_value() || input.dtype() != port.dtype || input.device() != port.device)
    return false;
  if (port.dtype != DType::kResource) return true;
  const DType contents = VariableDTypeFor(kernel, port);
  return VariableState::Of(input).value_dtype == contents || contents == DType::kInvalid;
}

// The variable that an input goes with: in a list form, the one at the same place in its list.
const VariableState* PartnerOf(const Kernel& kernel, std::span<const AnyTensor* const> inputs,
                               size_t index) {
  size_t item = 0;
  while (item < index && kernel.inputs[index - item - 1].name == kernel.inputs[index].name) ++item;
  return IsVariable(inputs[item]) ? &VariableState::Of(*inputs[item]) : nullptr;
}

TraceEvent DescribeRun(const Kernel& kernel, std::span<const AnyTensor* const> inputs) {
  TraceEvent event = {"op", kernel.op.name(), {{"device", kernel.device.name()}}};
  if (const auto first = std::ranges::find_if(inputs, IsVariable); first != inputs.end()) {
    event.details.emplace_back("variable", VariableState::Of(**first).name);
    event.details.emplace_back("variables",
                               static_cast<size_t>(std::ranges::count_if(inputs, IsVariable)));
  }
  return event;
}

void RunKernel(TF_OpKernelContext& ctx) {
  if (ctx.kernel.definition == nullptr) return ctx.Fail(ctx.kernel.run_on_host(ctx));
  ctx.kernel.definition->compute(ctx.kernel.state, &ctx);
}

// Kept apart, since even an idle span costs the smallest ops a twentieth of their time.
[[gnu::cold, gnu::noinline]] void RunWatched(TF_OpKernelContext& ctx) {
  const TraceSpan span([&] { return DescribeRun(ctx.kernel, ctx.inputs); });
  if (observer == nullptr) return RunKernel(ctx);
  observer->RunKernel(ctx, [&] { RunKernel(ctx); });
}

}  // namespace

absl::Status Call::Prepare(std::span<const AnyTensor* const> inputs) {
  inputs_.reserve(inputs.size());
  for (const AnyTensor* input : inputs) inputs_.push_back(input);
  return Stage();
}

absl::Status Call::Prepare(std::span<const AnyTensor> inputs) {
  inputs_.reserve(inputs.size());
  for (const AnyTensor& input : inputs) inputs_.push_back(&input);
  return Stage();
}

absl::Status Call::Stage() {
  if (inputs_.size() != kernel_.inputs.size()) [[unlikely]] {
    return WithinOp(
        kernel_.op.name(), kernel_.device,
        InvalidArgument("it takes ", kernel_.inputs.size(), " inputs, not ", inputs_.size()));
  }
  const std::span ports = kernel_.inputs;
  const std::span inputs = inputs_;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (IsReady(kernel_, ports[i], *inputs[i])) [[likely]]
      continue;
    if (const absl::Status status = StageInput(i); !status.ok()) return Explain(status);
  }
  return absl::OkStatus();
}

absl::Status Call::StageInput(size_t index) {
  const Kernel::Port& port = kernel_.inputs[index];
  const AnyTensor& input = *inputs_[index];
  if (!input.has_value()) return InvalidArgument("the input '", *port.name, "' holds no value");
  if (input.dtype() != port.dtype) {
    const VariableState* partner = PartnerOf(kernel_, inputs_, index);
    if (partner == nullptr || partner->value_dtype != port.dtype) {
      return InvalidArgument("the input '", *port.name, "' is ", input.Describe(), ", it must be ",
                             NameOf(port.dtype));
    }
    return InvalidArgument(partner->Describe(), " is ", NameOf(port.dtype), ", the ", *port.name,
                           " is ", input.Describe());
  }
  if (input.device() != kHost && input.device() != &kernel_.device) {
    const std::string what = IsVariable(&input) ? VariableState::Of(input).Describe()
                                                : absl::StrCat("the input '", *port.name, "'");
    return InvalidArgument(what, " is on ", input.device()->name());
  }
  if (IsVariable(&input)) {
    const VariableState& variable = VariableState::Of(input);
    return InvalidArgument(variable.Describe(), " is ", NameOf(variable.value_dtype),
                           ", the op is for ", NameOf(VariableDTypeFor(kernel_, port)));
  }
  const TraceSpan span = TraceCopy(
      port.device == kHost ? "the kernel wants it in host memory"
                           : "the kernel wants it on the device",
      input.bytes(),
      [&] { return absl::StrCat("the input '", *port.name, "' of ", kernel_.op.name()); });
  absl::StatusOr<AnyTensor> staged = input.To(port.device);
  if (!staged.ok() && IsDeviceOutOfMemory(staged.status()) && IsAssignKernel(kernel_)) {
    has_unstaged_value_ = true;
    return absl::OkStatus();
  }
  TN_ASSIGN_OR_RETURN(staged_.emplace_front(), std::move(staged));
  inputs_[index] = &staged_.front();
  return absl::OkStatus();
}

absl::Status Call::Run(std::span<AnyTensor> outputs) const {
  VariableLocks locks(kernel_.lock_mode);
  for (const AnyTensor* input : inputs_) {
    if (IsVariable(input)) locks.Add(VariableState::Of(*input));
  }
  if (const absl::Status status = locks.Acquire(); !status.ok()) return Explain(status);
  return Compute(outputs);
}

absl::Status Call::Compute(std::span<AnyTensor> outputs) const {
  DeviceDriver& driver = kernel_.device.driver();
  TF_OpKernelContext ctx = {kernel_, inputs_, outputs, driver.health()};
  if (!ctx.status.ok()) [[unlikely]]
    return Explain(ctx.status);

  if (has_unstaged_value_) [[unlikely]]
    return Explain(AssignWithoutKernel(ctx));
  if (observer != nullptr || is_tracing) [[unlikely]] {
    RunWatched(ctx);
  } else {
    RunKernel(ctx);
  }
  for (size_t i = 0; i < outputs.size() && ctx.status.ok(); ++i) {
    if (!outputs[i].has_value())
      ctx.Fail(absl::InternalError(
          absl::StrCat("the kernel did not set its output '", *kernel_.outputs[i].name, "'")));
  }
  if (!ctx.status.ok()) [[unlikely]]
    return Explain(driver.Diagnose(RecoverFromOutOfMemory(ctx)));

  if (!ctx.made_sparse_access) return absl::OkStatus();
  for (size_t i = 0; i < inputs_.size(); ++i) {
    // TensorFlow ignores `sparse` for a reference.
    if (IsVariable(inputs_[i]) && !kernel_.inputs[i].is_reference())
      VariableState::Of(*inputs_[i]).copy_on_read.store(true, std::memory_order_relaxed);
  }
  return absl::OkStatus();
}

// Names the op and the device, and the variable too if the message does not.
absl::Status Call::Explain(const absl::Status& error) const {
  const auto variable = std::ranges::find_if(inputs_, IsVariable);
  const bool is_named =
      variable == inputs_.end() || absl::StrContains(error.message(), "variable '");
  return WithinOp(kernel_.op.name(), kernel_.device,
                  is_named ? error : Within(VariableState::Of(**variable).Describe(), error));
}

}  // namespace tenon::internal
