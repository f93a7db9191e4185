// The optimizers. Their defaults are Keras's, and their formulas those of the ops named below.
//
//   TN_ASSIGN_OR_RETURN(Adam adam, Adam::Create({weights, bias}, {.learning_rate = 0.01}));
//   TN_RETURN_IF_ERROR(adam.Step({weights_gradient, bias_gradient}));
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "tenon/host/optimizer.h"

namespace tenon {

// ResourceApplyMomentum, or ResourceApplyGradientDescent without momentum.
struct SgdOptions {
  double learning_rate = 0.01;
  double momentum = 0;
  bool nesterov = false;
};

// ResourceApplyAdam. As in TensorFlow, a sparse gradient still moves every row.
struct AdamOptions {
  double learning_rate = 0.001;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-7;
};

// ResourceApplyAdamW. A sparse gradient still moves every row.
struct AdamWOptions {
  double learning_rate = 0.001;
  double weight_decay = 0.004;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-7;
};

// ResourceApplyAdagradV2.
struct AdagradOptions {
  double learning_rate = 0.001;
  double initial_accumulator = 0.1;
  double epsilon = 1e-7;
};

// ResourceApplyRMSProp, or ResourceApplyCenteredRMSProp.
struct RMSPropOptions {
  double learning_rate = 0.001;
  double rho = 0.9;
  double momentum = 0;
  double epsilon = 1e-7;
  bool centered = false;
};

// ResourceApplyFtrlV2.
struct FtrlOptions {
  double learning_rate = 0.001;
  double learning_rate_power = -0.5;
  double initial_accumulator = 0.1;
  double l1 = 0;
  double l2 = 0;
  double l2_shrinkage = 0;
};

template <class Options>
class OptimizerWith : public Optimizer {
 public:
  // The variables must be initialized, and keep their shapes.
  static absl::StatusOr<OptimizerWith> Create(const std::vector<AnyVariable>& variables,
                                              const Options& options = {});

 private:
  OptimizerWith() = default;
};

using Sgd = OptimizerWith<SgdOptions>;
using Adam = OptimizerWith<AdamOptions>;
using AdamW = OptimizerWith<AdamWOptions>;
using Adagrad = OptimizerWith<AdagradOptions>;
using RMSProp = OptimizerWith<RMSPropOptions>;
using Ftrl = OptimizerWith<FtrlOptions>;

}  // namespace tenon
