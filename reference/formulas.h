// Each optimizer's step for one element. The formulas are those of TensorFlow 2.19's CPU kernels,
// except that Ftrl avoids a cancellation and propagates NaN.
#pragma once

#include "tenon/reference/interval.h"
#include "tenon/reference/operands.h"

namespace tenon::reference {

// Two instantiations of one function template.
struct Formula {
  void (*compute_value)(Operands<double>&);
  void (*compute_bounds)(Operands<Interval>&);
};

namespace formulas {

extern const Formula kGradientDescent;
extern const Formula kProximalGradientDescent;
extern const Formula kMomentum;
extern const Formula kKerasMomentum;
extern const Formula kAdam;
extern const Formula kAdamW;  // Tenon's own op.
extern const Formula kAdamWithAmsgrad;
extern const Formula kAdaMax;
extern const Formula kAdadelta;
extern const Formula kAdagrad;  // AdagradV2 as well, which adds epsilon.
extern const Formula kAdagradDA;
extern const Formula kProximalAdagrad;
extern const Formula kRMSProp;
extern const Formula kCenteredRMSProp;
extern const Formula kFtrl;  // FtrlV2 as well, which adds l2_shrinkage.
extern const Formula kAddSign;
extern const Formula kPowerSign;

}  // namespace formulas
}  // namespace tenon::reference
