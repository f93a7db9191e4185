#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tenon/host/internal/builtin_ops.h"

namespace tenon::internal {
namespace {

enum class Forms { kDense, kDenseAndSparse };
using enum Forms;

struct Optimizer {
  std::string_view name;
  Forms forms;
  std::string_view variables;
  std::string_view others;  // The inputs after the variables.
  std::string_view flag;
  std::string_view summary;
  std::string_view note;
  bool is_tenon_only = false;
};

constexpr std::string_view kNesterov = "use_nesterov: bool = false";
constexpr std::string_view kUpdateSlots = "update_slots: bool = true";
constexpr std::string_view kMultiplyLinear = "multiply_linear_by_lr: bool = false";

constexpr Optimizer kOptimizers[] = {
    {"GradientDescent", kDense, "var", "alpha delta", "", "Gradient descent at the rate `alpha`."},
    {"ProximalGradientDescent", kDenseAndSparse, "var", "alpha l1 l2 delta", "",
     "Gradient descent, then L1 and L2 shrinkage.", "An `l1` below 0 acts as 0."},
    {"Momentum", kDenseAndSparse, "var accum", "lr grad momentum", kNesterov,
     "Momentum that accumulates gradients."},
    {"KerasMomentum", kDenseAndSparse, "var accum", "lr grad momentum", kNesterov,
     "Momentum that accumulates steps."},
    {"Adam", kDense, "var m v", "beta1_power beta2_power lr beta1 beta2 epsilon grad", kNesterov,
     "Adam."},
    {"AdamW", kDense, "var m v", "beta1_power beta2_power lr beta1 beta2 epsilon weight_decay grad",
     "", "`var -= var * lr * weight_decay`, then Adam, in one pass.", "TensorFlow has no such op.",
     /*is_tenon_only=*/true},
    {"AdamWithAmsgrad", kDense, "var m v vhat",
     "beta1_power beta2_power lr beta1 beta2 epsilon grad", "",
     "Adam that divides by the largest `v` so far."},
    {"AdaMax", kDense, "var m v", "beta1_power lr beta1 beta2 epsilon grad", "",
     "Adam on the infinity norm."},
    {"Adadelta", kDenseAndSparse, "var accum accum_update", "lr rho epsilon grad", "", "Adadelta.",
     "The step is scaled by `lr`, which TensorFlow's docs leave out."},
    {"Adagrad", kDenseAndSparse, "var accum", "lr grad", kUpdateSlots, "Adagrad."},
    {"AdagradV2", kDenseAndSparse, "var accum", "lr epsilon grad", kUpdateSlots,
     "Adagrad with `epsilon` added to the divisor.",
     "The sparse form adds it too, though TensorFlow's docs leave it out."},
    {"AdagradDA", kDenseAndSparse, "var gradient_accumulator gradient_squared_accumulator",
     "grad lr l1 l2 global_step", "", "Adagrad with dual averaging.", "An `l1` below 0 acts as 0."},
    {"ProximalAdagrad", kDenseAndSparse, "var accum", "lr l1 l2 grad", "",
     "Adagrad, then L1 and L2 shrinkage.",
     "The shrinkage goes by `lr / sqrt(accum)`, where TensorFlow's docs say `lr`. It needs `lr > "
     "0`, `l1 >= 0` and `l2 >= 0`."},
    {"RMSProp", kDenseAndSparse, "var ms mom", "lr rho momentum epsilon grad", "", "RMSProp.",
     "The sparse form updates every listed row, even one whose gradient is zero."},
    {"CenteredRMSProp", kDenseAndSparse, "var mg ms mom", "lr rho momentum epsilon grad", "",
     "RMSProp on the gradient's variance.",
     "The sparse form is centered too, though TensorFlow's docs end in plain RMSProp."},
    {"Ftrl", kDenseAndSparse, "var accum linear", "grad lr l1 l2 lr_power", kMultiplyLinear,
     "FTRL-Proximal.",
     "The sparse form needs `lr > 0` (or 0, with `multiply_linear_by_lr`), `l1 >= 0`, `l2 >= 0` "
     "and `lr_power <= 0`. Where the quadratic term is 0 it gives 0 as the dense form does, and "
     "TensorFlow's sparse kernel gives NaN. A NaN gradient makes `var` NaN, as in Keras, where "
     "TensorFlow's dense kernel gives 0."},
    {"FtrlV2", kDenseAndSparse, "var accum linear", "grad lr l1 l2 l2_shrinkage lr_power",
     kMultiplyLinear, "FTRL-Proximal with L2 shrinkage.",
     "Unlike in TensorFlow's docs, the change in scale is subtracted from `linear`, and `accum` "
     "takes the gradient without shrinkage. The sparse form has Ftrl's limits, and needs "
     "`l2_shrinkage >= 0`."},
    {"AddSign", kDense, "var m", "lr alpha sign_decay beta grad", "",
     "Adds to the rate where the gradient agrees with its updated average."},
    {"PowerSign", kDense, "var m", "lr logbase sign_decay beta grad", "",
     "Scales the rate where the gradient agrees with its updated average."},
};

enum class Form { kSingle, kList, kSparse };

// A list form's scalars have their own dtype, since bfloat16 rounds a decay of 0.999 to 1.
OpSpec Describe(const Optimizer& optimizer, Form form) {
  const std::string_view repeat = form == Form::kList ? "N * " : "";
  OpSpec op = {.attributes = {"T: numbertype"},
               .is_tenon_only = optimizer.is_tenon_only || form == Form::kList};
  for (const std::string_view name : absl::StrSplit(optimizer.variables, ' '))
    op.inputs.push_back(absl::StrCat(name, ": ", repeat, "resource"));
  for (const std::string_view name : absl::StrSplit(optimizer.others, ' ')) {
    if (name == "global_step") {
      op.inputs.emplace_back("global_step: int64");
    } else if (name != "grad" && name != "delta") {
      op.inputs.push_back(absl::StrCat(name, form == Form::kList ? ": S" : ": T"));
    } else if (form == Form::kSparse) {
      op.inputs.insert(op.inputs.end(), {"grad: T", "indices: Tindices"});
    } else {
      op.inputs.push_back(absl::StrCat(name, ": ", repeat, "T"));
    }
  }

  const std::string single = absl::StrCat("ResourceApply", optimizer.name);
  switch (form) {
    case Form::kSingle:
      op.name = single;
      op.summary = optimizer.summary;
      op.description = optimizer.note;
      break;
    case Form::kList:
      op.name = absl::StrCat(single, "List");
      op.summary = absl::StrCat(single, " for N variables: all of them or none.");
      op.attributes.insert(op.attributes.end(),
                           {"S: {half, bfloat16, float, double}", "N: int >= 1"});
      break;
    case Form::kSparse:
      op.name = absl::StrCat("ResourceSparseApply", optimizer.name);
      op.summary = absl::StrCat(single, " on the listed rows, in order.");
      op.attributes.emplace_back("Tindices: {int32, int64}");
      break;
  }
  op.attributes.emplace_back("use_locking: bool = false");
  if (!optimizer.flag.empty()) op.attributes.emplace_back(optimizer.flag);
  return op;
}

}  // namespace

std::vector<OpSpec> OptimizerOps() {
  std::vector<OpSpec> ops;
  for (const Optimizer& optimizer : kOptimizers) {
    ops.push_back(Describe(optimizer, Form::kSingle));
    ops.push_back(Describe(optimizer, Form::kList));
    if (optimizer.forms == kDenseAndSparse) ops.push_back(Describe(optimizer, Form::kSparse));
  }
  return ops;
}

}  // namespace tenon::internal
