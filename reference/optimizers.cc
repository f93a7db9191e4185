#include "tenon/reference/optimizers.h"

#include <algorithm>
#include <stdexcept>

#include "tenon/reference/fill.h"
#include "tenon/reference/formulas.h"
#include "tenon/reference/operands.h"

namespace tenon::reference {
namespace {

Array& Find(Inputs& inputs, std::string_view name) {
  const auto found = inputs.find(name);
  if (found == inputs.end()) throw std::invalid_argument("missing input " + std::string(name));
  return found->second;
}

void RequireSparseOp(const Optimizer& optimizer, const Shape& shape) {
  if (optimizer.sparse_op.empty()) {
    throw std::invalid_argument(optimizer.dense_op + " has no sparse form");
  }
  if (shape.empty()) throw std::invalid_argument("a scalar variable has no rows");
}

Shape WithRows(Shape shape, int64_t rows) {
  shape.front() = rows;
  return shape;
}

// What each input but the indices must be, in one call of an op.
struct Layout {
  Type TypeOf(const Input& input) const {
    return input.role == Role::kInt64Scalar ? Type::kInt64 : type;
  }

  Shape ShapeOf(const Input& input) const {
    if (input.role == Role::kVariable) return variable_shape;
    if (input.role == Role::kGradient) return gradient_shape;
    return {};
  }

  Type type;
  Shape variable_shape;
  Shape gradient_shape;
};

// Ties a formula's operands to one call's arrays, so that no name is looked up for each element.
class Stepper {
 public:
  Stepper(std::span<const Input> signature, const Layout& layout, Inputs& inputs) {
    for (const Input& input : signature) {
      if (input.role == Role::kIndices) continue;
      Array& array = Find(inputs, input.name);
      const bool is_type_valid =
          input.role == Role::kScalar || array.type() == layout.TypeOf(input);
      if (!is_type_valid || array.shape() != layout.ShapeOf(input)) {
        throw std::invalid_argument(input.name + " is " + array.Describe() + ", not " +
                                    std::string(Name(layout.TypeOf(input))) +
                                    ListText(layout.ShapeOf(input)));
      }
      double& operand = operands_.Number(input.name);
      if (input.role == Role::kVariable) {
        variables_.push_back({&array, &operand});
      } else if (input.role == Role::kGradient) {
        gradient_ = &array;
      } else {
        operand = array.Get(0);
      }
    }
  }

  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;

  void SetFlags(std::span<const Flag> known, const Flags& chosen) {
    for (const Flag& flag : known) operands_.Flag(flag.name) = flag.default_value;
    for (const auto& [name, value] : chosen) {
      if (std::ranges::find(known, name, &Flag::name) == known.end()) {
        throw std::invalid_argument("this optimizer has no attribute named " + name);
      }
      operands_.Flag(name) = value;
    }
  }

  void Step(const Formula& formula, int64_t element, int64_t gradient_element) {
    for (const Variable& variable : variables_) *variable.operand = variable.array->Get(element);
    operands_.grad = gradient_->Get(gradient_element);
    formula.compute_value(operands_);
    for (const Variable& variable : variables_) variable.array->Set(element, *variable.operand);
  }

 private:
  struct Variable {
    Array* array;
    double* operand;
  };

  Operands<double> operands_;
  std::vector<Variable> variables_;
  const Array* gradient_ = nullptr;
};

Inputs Draw(std::span<const Input> signature, const Layout& layout, uint64_t seed) {
  // Spaced out, so that neighbouring seeds share no array.
  uint64_t input_seed = seed * signature.size();
  Inputs inputs;
  for (const Input& input : signature) {
    if (input.role == Role::kIndices) continue;
    inputs[input.name] = RandomUniform(layout.TypeOf(input), layout.ShapeOf(input), input.low,
                                       input.high, input_seed++);
  }
  return inputs;
}

}  // namespace

void ApplyDense(const Optimizer& optimizer, Inputs& inputs, const Flags& flags) {
  const Array& var = Find(inputs, "var");
  Stepper stepper(optimizer.dense_inputs, {var.type(), var.shape(), var.shape()}, inputs);
  stepper.SetFlags(optimizer.flags, flags);
  for (int64_t i = 0; i < var.size(); ++i) stepper.Step(*optimizer.formula, i, i);
}

void ApplySparse(const Optimizer& optimizer, Inputs& inputs, const Flags& flags) {
  const Array& var = Find(inputs, "var");
  RequireSparseOp(optimizer, var.shape());
  const Array& indices = Find(inputs, "indices");
  for (int64_t i = 0; i < indices.size(); ++i) {
    if (indices.Get(i) < 0 || indices.Get(i) >= static_cast<double>(var.shape().front())) {
      throw std::invalid_argument(var.Describe() + " has no row " + indices.Text(i));
    }
  }

  const Layout layout = {var.type(), var.shape(), WithRows(var.shape(), indices.size())};
  Stepper stepper(optimizer.sparse_inputs, layout, inputs);
  stepper.SetFlags(optimizer.flags, flags);
  const int64_t width = ElementCount(WithRows(var.shape(), 1));
  for (int64_t i = 0; i < indices.size(); ++i) {
    const auto row = static_cast<int64_t>(indices.Get(i));
    for (int64_t column = 0; column < width; ++column) {
      stepper.Step(*optimizer.formula, row * width + column, i * width + column);
    }
  }
}

Inputs RandomDenseInputs(const Optimizer& optimizer, Type type, const Shape& shape, uint64_t seed) {
  return Draw(optimizer.dense_inputs, {type, shape, shape}, seed);
}

Inputs RandomSparseInputs(const Optimizer& optimizer, Type type, const Shape& shape,
                          const Array& indices, uint64_t seed) {
  RequireSparseOp(optimizer, shape);
  Inputs inputs =
      Draw(optimizer.sparse_inputs, {type, shape, WithRows(shape, indices.size())}, seed);
  inputs["indices"] = indices;
  return inputs;
}

}  // namespace tenon::reference
