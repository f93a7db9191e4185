// Turns one step of an optimizer into calls of ops.
#include <algorithm>
#include <cmath>
#include <deque>
#include <mutex>
#include <utility>

#include "absl/strings/str_format.h"
#include "tenon/host/internal/call.h"
#include "tenon/host/internal/device_driver.h"
#include "tenon/host/internal/errors.h"
#include "tenon/host/internal/fork.h"
#include "tenon/host/internal/registry.h"
#include "tenon/host/internal/sparse_gradient.h"
#include "tenon/host/internal/variable_state.h"
#include "tenon/host/op.h"
#include "tenon/host/optimizer.h"

namespace tenon {
namespace {

using internal::InvalidArgument;
using internal::VariableState;

// Rounding can turn a decay into 1 or a rate into 0, which silently ends training.
absl::Status CheckSurvivesRounding(std::string_view name, double value, DType dtype) {
  if (dtype == DType::kDouble) return absl::OkStatus();
  auto rounded = static_cast<float>(value);
  if (dtype == DType::kHalf) rounded = static_cast<float>(Half(rounded));
  if (dtype == DType::kBFloat16) rounded = static_cast<float>(BFloat16(rounded));
  const bool vanishes = rounded == 0 && value != 0 && !name.ends_with("_power");
  if (!vanishes && std::isfinite(rounded) && (rounded != 1 || value >= 1)) return absl::OkStatus();
  return internal::FailedPrecondition(name, " is ", absl::StrFormat("%.10g", value),
                                      ", which this op's ", NameOf(dtype), " rounds to ", rounded);
}

}  // namespace

// The calls of one step. All that can fail on bad input happens before the first of them runs.
class Optimizer::Plan {
 public:
  explicit Plan(Optimizer& optimizer)
      : optimizer_(optimizer),
        recipe_(optimizer.recipe_),
        gradients_(optimizer.variables_.size()) {}

  absl::Status Add(size_t index, const AnyTensor& gradient) {
    const AnyVariable& variable = optimizer_.variables_[index];
    TN_RETURN_IF_ERROR(CheckGradient(index, gradient, optimizer_.shapes_[index]));
    gradients_[index] = &gradient;
    dense_groups_[{&variable.device(), gradient.dtype()}].push_back(index);
    return absl::OkStatus();
  }

  absl::Status Add(size_t index, const SparseGradient& gradient) {
    const AnyVariable& variable = optimizer_.variables_[index];
    Shape shape = optimizer_.shapes_[index];
    if (shape.empty())
      return InvalidArgument(variable.Describe(), " is a scalar, so its gradient cannot be sparse");
    const int64_t row_count = std::exchange(shape.front(), std::ssize(gradient.rows));
    TN_RETURN_IF_ERROR(CheckGradient(index, gradient.values, shape));
    for (const int64_t row : gradient.rows) {
      if (row < 0 || row >= row_count)
        return InvalidArgument(variable.Describe(), " has ", row_count,
                               " rows, its gradient lists row ", row);
    }
    if (recipe_.sparse_op.empty()) {
      TN_ASSIGN_OR_RETURN(const AnyTensor* dense,
                          Keep(internal::Densify(gradient, row_count, variable.device())));
      return Add(index, *dense);
    }
    TN_ASSIGN_OR_RETURN(const SparseGradient summed,
                        internal::Coalesce(gradient, variable.device()));
    TN_ASSIGN_OR_RETURN(gradients_[index], Keep(summed.values));
    TN_ASSIGN_OR_RETURN(
        indices_, Keep(Tensor<int64_t>::Create(kHost, {std::ssize(summed.rows)}, summed.rows)));
    return AddCall(recipe_.sparse_op, {&index, 1});
  }

  absl::Status Run(std::span<const GradientView> gradients) {
    if (gradients.size() != gradients_.size()) {
      return InvalidArgument("there are ", gradients_.size(), " variables, and ", gradients.size(),
                             " gradients");
    }
    for (size_t i = 0; i < gradients.size(); ++i) {
      const auto add = [&](const auto* form) {
        return form != nullptr ? Add(i, *form) : InvalidArgument("gradient ", i, " is null");
      };
      TN_RETURN_IF_ERROR(std::visit(add, gradients[i]));
    }

    internal::VariableLocks locks(internal::LockMode::kExclusive);
    locks.Reserve(gradients.size() * (1 + optimizer_.slots_.size()));
    TN_RETURN_IF_ERROR(ForEachVariable([&](VariableState& state, const Shape&) {
      locks.Add(state);
      return absl::OkStatus();
    }));
    TN_RETURN_IF_ERROR(locks.Acquire());
    TN_RETURN_IF_ERROR(ForEachVariable([](VariableState& state, const Shape& shape) {
      return state.CanWriteInPlace(shape) ? absl::OkStatus() : MakeWritable(state, shape);
    }));
    for (const auto& [kind, indices] : dense_groups_)
      TN_RETURN_IF_ERROR(AddDenseCalls(*kind.first, kind.second, indices));
    for (const Op& op : ops_) TN_RETURN_IF_ERROR(op.kernel().device.driver().health());
    for (const internal::Call& call : calls_) TN_RETURN_IF_ERROR(call.Compute({}));
    const std::lock_guard lock(Mutex());
    ++optimizer_.step_count_;
    return absl::OkStatus();
  }

 private:
  absl::Status CheckGradient(size_t index, const AnyTensor& gradient, const Shape& wanted) const {
    const AnyVariable& variable = optimizer_.variables_[index];
    if (gradient.dtype() == VariableState::Of(variable.handle()).value_dtype &&
        internal::IsSameShape(gradient.shape(), wanted))
      return absl::OkStatus();
    return InvalidArgument(variable.Describe(), " needs a gradient of ",
                           tenon::Describe(variable.dtype(), wanted), ", not ",
                           gradient.Describe());
  }

  static absl::Status MakeWritable(VariableState& state, const Shape& shape) {
    TN_RETURN_IF_ERROR(state.CheckInitialized());
    if (internal::IsSameShape(state.value.shape(), shape)) return state.Unshare();
    return InvalidArgument(state.Describe(), " is now ", state.value.Describe(),
                           ", the optimizer was made for ",
                           tenon::Describe(state.value_dtype, shape));
  }

  template <class Visit>
  absl::Status ForEachVariable(Visit visit) const {
    const auto visit_all = [&](const std::vector<AnyVariable>& variables) {
      for (size_t i = 0; i < variables.size(); ++i)
        TN_RETURN_IF_ERROR(visit(VariableState::Of(variables[i].handle()), optimizer_.shapes_[i]));
      return absl::OkStatus();
    };
    for (const auto& [name, variables] : optimizer_.slots_)
      TN_RETURN_IF_ERROR(visit_all(variables));
    return visit_all(optimizer_.variables_);
  }

  absl::StatusOr<const AnyTensor*> Keep(absl::StatusOr<AnyTensor> tensor) {
    TN_RETURN_IF_ERROR(tensor.status());
    return &kept_.emplace_back(*std::move(tensor));
  }

  absl::Status AddDenseCalls(Device& device, DType dtype, std::span<const size_t> indices) {
    std::string_view op = recipe_.dense_op;
    if (op == "ResourceApplyAdamW" && !CheckSupported(op, device, dtype).ok()) {
      for (const size_t index : indices)
        TN_RETURN_IF_ERROR(AddWeightDecay(optimizer_.variables_[index]));
      op = "ResourceApplyAdam";
    }
    if (const std::string list = absl::StrCat(op, "List"); CheckSupported(list, device, dtype).ok())
      return AddCall(list, indices);
    for (const size_t& index : indices) TN_RETURN_IF_ERROR(AddCall(op, {&index, 1}));
    return absl::OkStatus();
  }

  // Descends along the variable itself.
  absl::Status AddWeightDecay(const AnyVariable& variable) {
    const double rate = Scalar("lr") * Scalar("weight_decay");
    TN_RETURN_IF_ERROR(CheckSurvivesRounding("lr * weight_decay", rate, variable.dtype()));
    TN_ASSIGN_OR_RETURN(const AnyTensor* alpha,
                        Keep(AnyTensor::Full(kHost, variable.dtype(), {}, rate)));
    TN_ASSIGN_OR_RETURN(const AnyTensor* delta,
                        Keep(internal::Duplicate(VariableState::Of(variable.handle()).value)));
    return Prepare("ResourceApplyGradientDescent", variable.device(), {{"T", variable.dtype()}},
                   {&variable.handle(), alpha, delta});
  }

  double Scalar(std::string_view name) const {
    if (name == "beta1_power" || name == "beta2_power") {
      return std::pow(Scalar(name.substr(0, name.find('_'))),
                      static_cast<double>(optimizer_.step_count_) + 1);
    }
    return recipe_.scalars.find(name == "alpha" ? "lr" : name)->second;
  }

  // Finds each of the op's inputs by its name.
  absl::Status AddCall(std::string_view op_name, std::span<const size_t> indices) {
    TN_ASSIGN_OR_RETURN(const proto::OpDef* op, internal::FindOp(op_name));
    const AnyVariable& first = optimizer_.variables_[indices.front()];
    const bool is_list = op_name.ends_with("List");
    const DType scalar_dtype = is_list ? DType::kDouble : first.dtype();
    // A list form's scalars are rounded only to the dtype that it computes in.
    const DType narrowest = is_list && SizeOf(first.dtype()) == 2 ? DType::kFloat : first.dtype();
    Attributes attributes = recipe_.attributes;
    attributes["T"] = first.dtype();
    if (is_list) attributes.insert({{"S", scalar_dtype}, {"N", std::ssize(indices)}});

    std::vector<const AnyTensor*> inputs;
    inputs.reserve(op->input_arg_size() + indices.size() * (2 + optimizer_.slots_.size()));
    for (const auto& argument : op->input_arg()) {
      const std::string& name = argument.name();
      if (argument.type() == proto::DT_RESOURCE) {
        const std::vector<AnyVariable>& variables =
            name == "var" ? optimizer_.variables_ : optimizer_.slots_.at(name);
        for (const size_t index : indices) inputs.push_back(&variables[index].handle());
      } else if (name == "grad" || name == "delta") {
        for (const size_t index : indices) inputs.push_back(gradients_[index]);
      } else if (name == "indices") {
        inputs.push_back(indices_);
        attributes["Tindices"] = DType::kInt64;
      } else {
        TN_RETURN_IF_ERROR(internal::WithinOp(
            op_name, first.device(), CheckSurvivesRounding(name, Scalar(name), narrowest)));
        TN_ASSIGN_OR_RETURN(inputs.emplace_back(),
                            Keep(AnyTensor::Full(kHost, scalar_dtype, {}, Scalar(name))));
      }
    }
    return Prepare(op_name, first.device(), attributes, inputs);
  }

  absl::Status Prepare(std::string_view name, Device& device, const Attributes& attributes,
                       const std::vector<const AnyTensor*>& inputs) {
    TN_ASSIGN_OR_RETURN(Op op, Op::Create(name, device, attributes));
    return calls_.emplace_back(ops_.emplace_back(std::move(op)).kernel()).Prepare(inputs);
  }

  Optimizer& optimizer_;
  const Recipe& recipe_;
  std::vector<const AnyTensor*> gradients_;
  const AnyTensor* indices_ = nullptr;  // Of the sparse gradient being added.
  std::map<std::pair<Device*, DType>, std::vector<size_t>> dense_groups_;
  std::deque<AnyTensor> kept_;
  std::vector<Op> ops_;
  std::deque<internal::Call> calls_;
};

absl::Status Optimizer::Step(std::span<const GradientView> gradients) {
  return Plan(*this).Run(gradients);
}

absl::Status Optimizer::Step(std::span<const Gradient> gradients) {
  std::vector<GradientView> views(gradients.size());
  std::ranges::transform(gradients, views.begin(), ViewOf);
  return Step(views);
}

absl::Status Optimizer::Step(std::span<const AnyTensor> gradients) {
  std::vector<GradientView> views(gradients.size());
  std::ranges::transform(gradients, views.begin(), [](const AnyTensor& dense) { return &dense; });
  return Step(views);
}

}  // namespace tenon
