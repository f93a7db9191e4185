#include "tenon/host/optimizers.h"

#include <cmath>
#include <string_view>
#include <utility>

#include "tenon/host/internal/errors.h"

namespace tenon {
namespace {

using Recipe = Optimizer::Recipe;

Recipe RecipeFor(const SgdOptions& options) {
  if (options.momentum == 0) {
    // Plain descent has no sparse op of its own.
    return {"ResourceApplyGradientDescent",
            "ResourceSparseApplyProximalGradientDescent",
            {},
            {{"l1", 0}, {"l2", 0}}};
  }
  return {"ResourceApplyMomentum",
          "ResourceSparseApplyMomentum",
          {{"accum", 0}},
          {{"momentum", options.momentum}},
          {{"use_nesterov", options.nesterov}}};
}

Recipe RecipeFor(const AdamOptions& options) {
  return {"ResourceApplyAdam",
          "",
          {{"m", 0}, {"v", 0}},
          {{"beta1", options.beta1}, {"beta2", options.beta2}, {"epsilon", options.epsilon}}};
}

Recipe RecipeFor(const AdamWOptions& options) {
  Recipe recipe =
      RecipeFor(AdamOptions{options.learning_rate, options.beta1, options.beta2, options.epsilon});
  recipe.dense_op = "ResourceApplyAdamW";
  recipe.scalars["weight_decay"] = options.weight_decay;
  return recipe;
}

Recipe RecipeFor(const AdagradOptions& options) {
  return {"ResourceApplyAdagradV2",
          "ResourceSparseApplyAdagradV2",
          {{"accum", options.initial_accumulator}},
          {{"epsilon", options.epsilon}}};
}

Recipe RecipeFor(const RMSPropOptions& options) {
  Recipe recipe = {
      "ResourceApplyRMSProp",
      "ResourceSparseApplyRMSProp",
      {{"ms", 0}, {"mom", 0}},
      {{"rho", options.rho}, {"momentum", options.momentum}, {"epsilon", options.epsilon}}};
  if (options.centered) {
    recipe.dense_op = "ResourceApplyCenteredRMSProp";
    recipe.sparse_op = "ResourceSparseApplyCenteredRMSProp";
    recipe.slots["mg"] = 0;
  }
  return recipe;
}

Recipe RecipeFor(const FtrlOptions& options) {
  return {"ResourceApplyFtrlV2",
          "ResourceSparseApplyFtrlV2",
          {{"accum", options.initial_accumulator}, {"linear", 0}},
          {{"l1", options.l1},
           {"l2", options.l2},
           {"l2_shrinkage", options.l2_shrinkage},
           {"lr_power", options.learning_rate_power}}};
}

absl::Status CheckRange(std::string_view name, double value) {
  const auto require = [&](bool holds, std::string_view wanted) {
    return holds && std::isfinite(value)
               ? absl::OkStatus()
               : internal::InvalidArgument(name, " is ", value, ", it must be ", wanted);
  };
  if (name == "lr_power") return require(value <= 0, "finite and at most 0");
  if (name == "beta1" || name == "beta2" || name == "rho")
    return require(value >= 0 && value < 1, "at least 0 and below 1");
  return require(value >= 0, "finite and at least 0");
}

}  // namespace

template <class Options>
absl::StatusOr<OptimizerWith<Options>> OptimizerWith<Options>::Create(
    const std::vector<AnyVariable>& variables, const Options& options) {
  Recipe recipe = RecipeFor(options);
  for (const auto& [name, value] : recipe.scalars) TN_RETURN_IF_ERROR(CheckRange(name, value));
  for (const auto& [name, value] : recipe.slots)
    TN_RETURN_IF_ERROR(CheckRange("initial_accumulator", value));
  recipe.scalars["lr"] = options.learning_rate;
  OptimizerWith optimizer;
  TN_RETURN_IF_ERROR(optimizer.Initialize(variables, std::move(recipe)));
  return optimizer;
}

template class OptimizerWith<SgdOptions>;
template class OptimizerWith<AdamOptions>;
template class OptimizerWith<AdamWOptions>;
template class OptimizerWith<AdagradOptions>;
template class OptimizerWith<RMSPropOptions>;
template class OptimizerWith<FtrlOptions>;

}  // namespace tenon
