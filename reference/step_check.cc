#include "tenon/reference/step_check.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <map>
#include <ranges>
#include <vector>

#include "tenon/reference/element.h"
#include "tenon/reference/formulas.h"

namespace tenon::reference {
namespace {

// The error of float32 is 8 units in the last place, which covers Vulkan's division and square
// root. That of float64 leaves room for a power that is computed in software.
constexpr Precision kHalfPrecision = {0x1p-10, 0x1p-14, 65504};
constexpr Precision kBfloat16Precision = {0x1p-7, 0x1p-126, 0x1.FEp127};
constexpr Precision kFloatPrecision = {0x1p-20, 0x1p-126, std::numeric_limits<float>::max()};
constexpr Precision kDoublePrecision = {0x1p-43, 0x1p-1022, std::numeric_limits<double>::max()};

const Precision& GetPrecision(Type type) {
  if (type == Type::kHalf) return kHalfPrecision;
  if (type == Type::kBfloat16) return kBfloat16Precision;
  return type == Type::kDouble ? kDoublePrecision : kFloatPrecision;
}

double RoundToType(double value, Type type) {
  return Dispatch(type, [&]<typename T>() { return ToDouble(FromDouble<T>(value)); });
}

class StepChecker {
 public:
  StepChecker(const Optimizer& optimizer, const Flags& flags, const Inputs& before,
              Arithmetic arithmetic)
      : optimizer_(optimizer),
        before_(before),
        is_sparse_(before.contains("indices")),
        type_(before.at("var").type()),
        precision_(arithmetic == Arithmetic::kTenon && SizeOf(type_) == 2 ? kFloatPrecision
                                                                          : GetPrecision(type_)),
        expected_(before) {
    // A kernel converts its scalars to the type that it computes in.
    const Type compute_type = type_ == Type::kDouble ? Type::kDouble : Type::kFloat;
    for (const Input& input : is_sparse_ ? optimizer.sparse_inputs : optimizer.dense_inputs) {
      if (input.role == Role::kVariable) variable_names_.push_back(input.name);
      if (input.role == Role::kGradient) gradient_ = &before.at(input.name);
      if (input.role != Role::kScalar && input.role != Role::kInt64Scalar) continue;
      const Array& scalar = before.at(input.name);
      if (input.role == Role::kScalar && scalar.shape().empty())
        expected_[input.name] = Array::Scalar(compute_type, scalar.Get(0));
      const Type stored_type = input.role == Role::kScalar ? scalar.type() : compute_type;
      scalars_.Number(input.name) = Load(expected_[input.name].Get(0), stored_type);
    }
    (is_sparse_ ? ApplySparse : ApplyDense)(optimizer, expected_, flags);

    for (const Flag& flag : optimizer.flags) scalars_.Flag(flag.name) = flag.default_value;
    for (const auto& [name, value] : flags) scalars_.Flag(name) = value;
    scalars_.allows_tensorflow_results = arithmetic == Arithmetic::kTensorFlow;
    if (!is_sparse_) return;
    const Array& indices = before.at("indices");
    for (int64_t i = 0; i < indices.size(); ++i)
      gradient_rows_.emplace(static_cast<int64_t>(indices.Get(i)), i);
  }

  std::optional<StepMismatch> CheckVariable(const std::string& name, const Array& actual) const {
    const Array& expected = expected_.at(name);
    if (actual.type() != expected.type() || actual.shape() != expected.shape())
      return StepMismatch{name,
                          "expected " + expected.Describe() + ", actual " + actual.Describe()};
    for (int64_t i = 0; i < expected.size(); ++i) {
      // The bounds are slow to compute, and most elements are within one operation's error.
      const double error = std::abs(actual.Get(i) - expected.Get(i));
      if (error < precision_.relative_error * std::abs(expected.Get(i)) || error == 0) continue;
      const Interval bounds = ComputeBounds(i).Number(name);
      if (bounds.Contains(actual.Get(i))) continue;
      return StepMismatch{name, expected.Describe() + " at " +
                                    ListText(UnravelIndex(i, expected.shape())) + ": expected " +
                                    expected.Text(i) + " within " + bounds.ToString() +
                                    ", actual " + actual.Text(i) + ", from" + DescribeInputs(i)};
    }
    return std::nullopt;
  }

  const std::vector<std::string>& variable_names() const { return variable_names_; }

 private:
  Interval Load(double value, Type stored_type) const {
    return Interval(value, &precision_)
        .AllowFlushToZero(std::max(precision_.min_normal, GetPrecision(stored_type).min_normal));
  }

  // The flat indices of the gradient's elements that update element `index`, in order.
  std::vector<int64_t> FindGradientIndices(int64_t index) const {
    if (!is_sparse_) return {index};
    const Array& var = before_.at("var");
    const int64_t row_size = var.size() / var.shape().front();
    std::vector<int64_t> indices;
    for (auto [entry, end] = gradient_rows_.equal_range(index / row_size); entry != end; ++entry)
      indices.push_back(entry->second * row_size + index % row_size);
    return indices;
  }

  Operands<Interval> ComputeBounds(int64_t index) const {
    Operands<Interval> operands = scalars_;
    for (const std::string& name : variable_names_)
      operands.Number(name) = Load(before_.at(name).Get(index), type_);
    for (const int64_t gradient_index : FindGradientIndices(index)) {
      operands.grad = Load(gradient_->Get(gradient_index), type_);
      optimizer_.formula->compute_bounds(operands);
      for (const std::string& name : variable_names_) {
        Interval& bounds = operands.Number(name);
        bounds = bounds.AllowFlushToZero(GetPrecision(type_).min_normal).MapBounds([&](double x) {
          return RoundToType(x, type_);
        });
      }
    }
    return operands;
  }

  std::string DescribeInputs(int64_t index) const {
    std::string text;
    for (const std::string& name : variable_names_)
      text += " " + name + "=" + before_.at(name).Text(index);
    const std::vector<int64_t> indices = FindGradientIndices(index);
    if (indices.size() == 1) return text + " grad=" + gradient_->Text(indices.front());
    return text + " and " + std::to_string(indices.size()) + " gradient rows";
  }

  const Optimizer& optimizer_;
  const Inputs& before_;
  const bool is_sparse_;
  const Type type_;
  const Precision& precision_;
  Inputs expected_;
  Operands<Interval> scalars_;
  std::vector<std::string> variable_names_;
  const Array* gradient_ = nullptr;
  std::multimap<int64_t, int64_t> gradient_rows_;  // By the variable's row.
};

}  // namespace

std::optional<StepMismatch> CheckStep(const Optimizer& optimizer, const Flags& flags,
                                      const Inputs& before, const Inputs& after,
                                      Arithmetic arithmetic) {
  const StepChecker checker(optimizer, flags, before, arithmetic);
  // Slots first, since an error in a slot also shows in `var`.
  const std::vector<std::string>& names = checker.variable_names();
  for (const std::string& name : std::views::reverse(names)) {
    if (auto mismatch = checker.CheckVariable(name, after.at(name))) return mismatch;
  }
  return std::nullopt;
}

}  // namespace tenon::reference
