#include "tenon/host/validation/shadow.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <map>
#include <optional>
#include <stdexcept>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "tenon/host/validation/transfers.h"
#include "tenon/reference/compare.h"
#include "tenon/reference/optimizers.h"
#include "tenon/reference/slice.h"
#include "tenon/reference/sparse.h"
#include "tenon/reference/step_check.h"

namespace tenon::validation {
namespace {

using internal::Kernel;
using reference::Array;
using reference::Combine;
using reference::Type;

absl::StatusOr<Array> ValueOf(const AnyTensor& input) {
  const AnyTensor& tensor =
      input.dtype() == DType::kResource ? internal::VariableState::Of(input).value : input;
  if (!tensor.has_value()) return Array();
  Array array(static_cast<Type>(tensor.dtype()), {tensor.shape().begin(), tensor.shape().end()});
  const DeviceRange range = {static_cast<const std::byte*>(tensor.data()), tensor.bytes()};
  if (tensor.device() == kHost || range.bytes == 0) {
    std::copy_n(range.address, range.bytes, array.bytes().begin());
    return array;
  }
  TN_ASSIGN_OR_RETURN(const Bytes bytes, Fetch(tensor.device()->driver(), {&range, 1}));
  std::ranges::copy(bytes, array.bytes().begin());
  return array;
}

std::vector<int64_t> IndicesIn(const Array& array, double lowest = -1) {
  std::vector<int64_t> indices(array.size());
  for (int64_t i = 0; i < array.size(); ++i)
    indices[i] = static_cast<int64_t>(std::clamp(array.Get(i), lowest, 0x1p62));
  return indices;
}

// The number of items in a list form, or else 1. Removes the suffix "List" from `op`.
size_t ConsumeListSuffix(const Kernel& kernel, std::string_view& op) {
  return absl::ConsumeSuffix(&op, "List") && kernel.attributes.contains("N")
             ? kernel.attributes.at("N").i()
             : 1;
}

// Takes the part of an op's name that says how it combines. Any other is a plain update.
Combine CombineNamed(std::string_view name) {
  static constexpr std::pair<std::string_view, Combine> kNames[] = {
      {"Add", Combine::kAdd}, {"Sub", Combine::kSub}, {"Mul", Combine::kMul},
      {"Div", Combine::kDiv}, {"Min", Combine::kMin}, {"Max", Combine::kMax}};
  const auto* found =
      std::ranges::find(kNames, name, [](const auto& entry) { return entry.first; });
  return found != std::end(kNames) ? found->second : Combine::kUpdate;
}

// A reference form has the results of its resource form.
std::string GetResourceOpName(const Kernel& kernel) {
  const std::string& name = kernel.op.name();
  if (kernel.inputs.empty() || !kernel.inputs[0].is_reference()) return name;
  return name.starts_with("Assign") ? absl::StrCat(name, "VariableOp")
                                    : absl::StrCat("Resource", name);
}

// What one op should leave behind.
class Expectation {
 public:
  Expectation(const Kernel& kernel, std::vector<Array> inputs)
      : values(std::move(inputs)), kernel_(kernel) {}

  // False if the reference lacks the op. It throws if the reference refuses the inputs.
  bool Compute() {
    const std::string resource_op = GetResourceOpName(kernel_);
    std::string_view op = resource_op;
    const size_t count = ConsumeListSuffix(kernel_, op);
    if (absl::ConsumePrefix(&op, "Assign") && absl::ConsumeSuffix(&op, "VariableOp")) {
      for (size_t i = 0; i < count; ++i)
        values[i] = op.empty() ? values[count + i]
                               : reference::Apply(CombineNamed(op), values[i], values[count + i]);
    } else if (absl::ConsumePrefix(&op, "ResourceScatter")) {
      Scatter(op);
    } else if (op == "ResourceStridedSliceAssign") {
      AssignSlice();
    } else if (op == "ResourceGather") {
      output = reference::Gather(values[0], values[1].shape(), IndicesIn(values[1]),
                                 static_cast<int>(kernel_.attributes.at("batch_dims").i()));
    } else if (op == "ResourceGatherNd") {
      output = reference::GatherNd(values[0], values[1].shape(), IndicesIn(values[1]));
    } else if (op == "ReadVariableOp") {
      output = values[0];
    } else if (op == "ResourceCountUpTo") {
      output = std::exchange(values[0], reference::Apply(Combine::kAdd, values[0],
                                                         Array::Scalar(values[0].type(), 1)));
    } else {
      return false;
    }
    return true;
  }

  std::vector<Array> values;  // Of the inputs.
  std::optional<Array> output;
  double roundings = 0;  // How far an element may be off, in units of its dtype's tolerance.

 private:
  void AllowRoundingOf(const std::vector<int64_t>& rows) {
    absl::flat_hash_map<int64_t, double> repeats;
    for (const int64_t row : rows) roundings = std::max(roundings, ++repeats[row]);
  }

  void Scatter(std::string_view rule) {
    const bool is_nd = absl::ConsumePrefix(&rule, "Nd");
    const Combine combine = CombineNamed(rule);
    const std::vector<int64_t> indices = IndicesIn(values[1]);
    if (combine == Combine::kMul || combine == Combine::kDiv) AllowRoundingOf(indices);
    if (!is_nd) return reference::Scatter(combine, values[0], indices, values[2]);
    reference::Shape shape = values[1].shape();
    if (shape.size() == 1 && values[2].shape().size() == values[0].shape().size())
      shape.push_back(1);
    reference::ScatterNd(combine, values[0], shape, indices, values[2]);
  }

  void AssignSlice() {
    const auto get_vector = [&](int input) { return IndicesIn(values[input], -0x1p62); };
    const auto get_mask = [&](const char* name) { return kernel_.attributes.at(name).i(); };
    reference::AssignSlice(
        values[0],
        {get_vector(1), get_vector(2), get_vector(3), get_mask("begin_mask"), get_mask("end_mask"),
         get_mask("ellipsis_mask"), get_mask("new_axis_mask"), get_mask("shrink_axis_mask")},
        values[4]);
  }

  const Kernel& kernel_;
};

double LargestIn(const Array& array) {
  double largest = 0;
  for (int64_t i = 0; i < array.size(); ++i) {
    if (std::isfinite(array.Get(i))) largest = std::max(largest, std::abs(array.Get(i)));
  }
  return largest;
}

// Real data is of any size and may cancel, so the error allowed goes by the array's largest
// element.
reference::Tolerance ToleranceFor(const Array& before, const Array& expected, double roundings) {
  const Type type = expected.type();
  const bool is_wide = type == Type::kDouble || type == Type::kComplex128;
  const double unit = type == Type::kHalf       ? 0x1p-10
                      : type == Type::kBfloat16 ? 0x1p-7
                      : is_wide                 ? 1e-11
                                                : 1e-4;
  const double subnormal = type == Type::kHalf ? 0x1p-14 : is_wide ? 0x1p-1022 : 0x1p-126;
  if (roundings == 0) return {.absolute = 2 * subnormal};
  return {.relative = roundings * unit,
          .absolute =
              roundings * unit * std::max(LargestIn(before), LargestIn(expected)) + 2 * subnormal};
}

// Each function below returns the end of a sentence that starts with "differs from the reference",
// or empty text. It throws std::invalid_argument if the reference refuses the inputs.

absl::StatusOr<std::string> CheckOptimizerOp(const TF_OpKernelContext& ctx,
                                             const std::vector<Array>& inputs) {
  const std::string resource_op = GetResourceOpName(ctx.kernel);
  std::string_view op = resource_op;
  const size_t item_count = ConsumeListSuffix(ctx.kernel, op);
  const reference::Optimizer& optimizer = reference::FindOptimizer(op);
  reference::Flags flags;
  for (const reference::Flag& flag : optimizer.flags)
    flags[flag.name] = ctx.kernel.attributes.at(flag.name).b();
  const reference::Arithmetic arithmetic = ctx.kernel.device.driver().platform().fetched_extension
                                               ? reference::Arithmetic::kTenon
                                               : reference::Arithmetic::kTensorFlow;

  for (size_t item = 0; item < item_count; ++item) {
    reference::Inputs before;
    reference::Inputs after;
    std::map<std::string, const AnyTensor*> handles;
    size_t first_index = 0;
    for (const reference::Input& input :
         op == optimizer.sparse_op ? optimizer.sparse_inputs : optimizer.dense_inputs) {
      using enum reference::Role;
      const bool is_listed = input.role == kVariable || input.role == kGradient;
      const size_t index = first_index + (is_listed ? item : 0);
      first_index += is_listed ? item_count : 1;
      before[input.name] = inputs[index];
      if (input.role != kVariable) continue;
      handles[input.name] = ctx.inputs[index];
      TN_ASSIGN_OR_RETURN(after[input.name], ValueOf(*ctx.inputs[index]));
    }
    if (const auto mismatch = reference::CheckStep(optimizer, flags, before, after, arithmetic)) {
      return absl::StrCat(" in ",
                          internal::VariableState::Of(*handles[mismatch->variable]).Describe(),
                          ": ", mismatch->message);
    }
  }
  return "";
}

absl::StatusOr<std::string> CheckOtherOp(const TF_OpKernelContext& ctx,
                                         const std::vector<Array>& inputs) {
  Expectation expected(ctx.kernel, inputs);
  if (!expected.Compute()) return "";
  if (expected.output.has_value() && ctx.outputs[0].has_value()) {
    TN_ASSIGN_OR_RETURN(const Array actual, ValueOf(ctx.outputs[0]));
    if (const auto difference = reference::DiffBits(*expected.output, actual))
      return absl::StrCat(" in its output: ", *difference);
  }
  for (size_t i = 0; i < ctx.inputs.size(); ++i) {
    if (ctx.inputs[i]->dtype() != DType::kResource) continue;
    TN_ASSIGN_OR_RETURN(const Array actual, ValueOf(*ctx.inputs[i]));
    if (const auto difference = reference::DiffWithin(
            expected.values[i], actual,
            ToleranceFor(inputs[i], expected.values[i], expected.roundings))) {
      return absl::StrCat(" in ", internal::VariableState::Of(*ctx.inputs[i]).Describe(), ": ",
                          *difference);
    }
  }
  return "";
}

}  // namespace

absl::Status Shadow::Start(const TF_OpKernelContext& ctx) {
  for (const AnyTensor* input : ctx.inputs) {
    TN_ASSIGN_OR_RETURN(inputs_.emplace_back(), ValueOf(*input));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> Shadow::Finish(const TF_OpKernelContext& ctx) {
  static std::atomic<uint64_t> ops_so_far = 0;
  const std::string prefix =
      absl::StrCat("op number ", ++ops_so_far, " differs from the reference");
  if (!internal::IsBuiltin(ctx.kernel.op)) return "";
  const std::string op = GetResourceOpName(ctx.kernel);
  const bool is_optimizer =
      op.starts_with("ResourceApply") || op.starts_with("ResourceSparseApply");
  try {
    TN_ASSIGN_OR_RETURN(const std::string difference,
                        (is_optimizer ? CheckOptimizerOp : CheckOtherOp)(ctx, inputs_));
    return difference.empty() ? difference : prefix + difference;
  } catch (const std::invalid_argument& refusal) {
    return absl::StrCat(prefix, ", which refuses it: ", refusal.what());
  }
}

}  // namespace tenon::validation
