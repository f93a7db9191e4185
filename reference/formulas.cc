#include "tenon/reference/formulas.h"

#include <algorithm>
#include <cmath>

namespace tenon::reference::formulas {
namespace {

// Interval's functions, for doubles.
double Abs(double x) { return std::abs(x); }
double Sign(double x) { return x == 0 || std::isnan(x) ? x : std::copysign(1.0, x); }
double Sqrt(double x) { return std::sqrt(x); }
double Exp(double x) { return std::exp(x); }
double Expm1(double x) { return std::expm1(x); }
double Log1p(double x) { return std::log1p(x); }
double Pow(double base, double exponent) { return std::pow(base, exponent); }
double Max(double a, double b) { return std::max(a, b); }
double AllowEither(double preferred, double /*alternative*/) { return preferred; }
double SelectIfGreater(double a, double b, double if_true, double if_false) {
  return a > b ? if_true : if_false;
}

// For a scalar input, whose interval is one number unless it is subnormal.
double GetScalar(double x) { return x; }
double GetScalar(const Interval& x) { return x.high(); }

// a * b / c. Kernels differ in the order, and so in which intermediate underflows or overflows.
template <class Real>
Real MultiplyAndDivide(const Real& a, const Real& b, const Real& c) {
  return AllowEither(a * b / c, AllowEither(a * (b / c), a / c * b));
}

// A moving average, as a weighted sum.
template <class Real>
Real Blend(const Real& average, const Real& sample, const Real& decay) {
  return average * decay + sample * (1 - decay);
}

// A moving average, in either of the arrangements that kernels use.
template <class Real>
Real UpdateAverage(const Real& average, const Real& sample, const Real& decay) {
  return AllowEither(average + (sample - average) * (1 - decay), Blend(average, sample, decay));
}

// Moves `value` toward zero by `amount`, and no further. TensorFlow may return 0 for NaN.
template <class Real>
Real Shrink(const Operands<Real>& x, const Real& value, const Real& amount) {
  const Real result = Sign(value) * Max(Abs(value) - amount, Real(0));
  if (!x.allows_tensorflow_results) return result;
  return AllowEither(result, SelectIfGreater(Abs(value), amount, result, Real(0)));
}

// An l1 that is not positive is ignored.
template <class Real>
Real ApplyL1(const Operands<Real>& x, const Real& value, const Real& scale) {
  return SelectIfGreater(x.l1, Real(0), Shrink(x, value, x.l1 * scale), value);
}

template <class Real>
void ApplyProximalStep(Operands<Real>& x, const Real& rate) {
  x.var = ApplyL1(x, x.var - rate * x.grad, rate) / (1 + x.l2 * rate);
}

// Updates both moments, and returns the learning rate corrected for their bias.
template <class Real>
Real AdvanceAdam(Operands<Real>& x) {
  x.m = UpdateAverage(x.m, x.grad, x.beta1);
  x.v = UpdateAverage(x.v, x.grad * x.grad, x.beta2);
  return MultiplyAndDivide(x.lr, Sqrt(1 - x.beta2_power), 1 - x.beta1_power);
}

template <class Real>
void ApplyRMSPropStep(Operands<Real>& x, const Real& mean_square) {
  x.mom = x.mom * x.momentum + MultiplyAndDivide(x.lr, x.grad, Sqrt(mean_square));
  x.var -= x.mom;
}

template <class Real>
Real ComputeFtrlScale(const Operands<Real>& x, const Real& accum) {
  const Real power = Pow(accum, -x.lr_power);
  if (GetScalar(x.lr_power) != -0.5) return power;
  return x.allows_tensorflow_results ? AllowEither(Sqrt(accum), power) : Sqrt(accum);
}

// scale - old_scale, where `square` has been added to `old_accum`. TensorFlow subtracts them, which
// cancels if `square` is much smaller than `old_accum`. A scale of 0 or infinity cannot cancel.
template <class Real>
Real ComputeScaleGrowth(const Operands<Real>& x, const Real& old_accum, const Real& square,
                        const Real& scale) {
  const Real old_scale = ComputeFtrlScale(x, old_accum);
  const Real difference = scale - old_scale;
  const Real growth =
      GetScalar(x.lr_power) == -0.5
          ? SelectIfGreater(2 * scale, scale, square / (scale + old_scale), difference)
          : SelectIfGreater(old_accum / 8, square,
                            old_scale * Expm1(-x.lr_power * Log1p(square / old_accum)), difference);
  return x.allows_tensorflow_results ? AllowEither(growth, difference) : growth;
}

// Updates m. Returns 1 if the gradient agrees with it in sign, -1 if it opposes it, or else 0.
template <class Real>
Real AdvanceSign(Operands<Real>& x) {
  x.m = Blend(x.m, x.grad, x.beta);
  return Sign(x.grad) * Sign(x.m);
}

template <class Real>
void ApplyGradientDescent(Operands<Real>& x) {
  x.var -= x.alpha * x.grad;
}

template <class Real>
void ApplyProximalGradientDescent(Operands<Real>& x) {
  ApplyProximalStep(x, x.alpha);
}

template <class Real>
void ApplyMomentum(Operands<Real>& x) {
  x.accum = x.accum * x.momentum + x.grad;
  x.var -= x.use_nesterov ? AllowEither(x.lr * (x.accum * x.momentum + x.grad),
                                        x.lr * x.grad + x.accum * x.momentum * x.lr)
                          : x.lr * x.accum;
}

template <class Real>
void ApplyKerasMomentum(Operands<Real>& x) {
  x.accum = x.accum * x.momentum - x.lr * x.grad;
  x.var += x.use_nesterov ? x.accum * x.momentum - x.lr * x.grad : x.accum;
}

template <class Real>
void ApplyAdam(Operands<Real>& x) {
  const Real rate = AdvanceAdam(x);
  const Real direction = x.use_nesterov ? Blend(x.m, x.grad, x.beta1) : x.m;
  x.var -= MultiplyAndDivide(rate, direction, Sqrt(x.v) + x.epsilon);
}

template <class Real>
void ApplyAdamW(Operands<Real>& x) {
  const Real decay = x.lr * x.weight_decay;
  x.var = AllowEither(x.var - x.var * decay, x.var * (1 - decay));
  ApplyAdam(x);
}

template <class Real>
void ApplyAdamWithAmsgrad(Operands<Real>& x) {
  const Real rate = AdvanceAdam(x);
  x.vhat = Max(x.vhat, x.v);
  x.var -= MultiplyAndDivide(rate, x.m, Sqrt(x.vhat) + x.epsilon);
}

template <class Real>
void ApplyAdaMax(Operands<Real>& x) {
  x.m = UpdateAverage(x.m, x.grad, x.beta1);
  x.v = Max(x.beta2 * x.v, Abs(x.grad));
  x.var -= MultiplyAndDivide(x.lr / (1 - x.beta1_power), x.m, x.v + x.epsilon);
}

template <class Real>
void ApplyAdadelta(Operands<Real>& x) {
  x.accum = Blend(x.accum, x.grad * x.grad, x.rho);
  const Real update =
      MultiplyAndDivide(Sqrt(x.accum_update + x.epsilon), x.grad, Sqrt(x.accum + x.epsilon));
  x.accum_update = Blend(x.accum_update, update * update, x.rho);
  x.var -= x.lr * update;  // TensorFlow's docs leave out lr.
}

template <class Real>
void ApplyAdagrad(Operands<Real>& x) {
  if (x.update_slots) x.accum += x.grad * x.grad;
  x.var -= MultiplyAndDivide(x.lr, x.grad, Sqrt(x.accum) + x.epsilon);
}

template <class Real>
void ApplyAdagradDA(Operands<Real>& x) {
  // TensorFlow's dense kernel passes the step through float, whatever the type.
  const Real step = AllowEither(x.global_step, Real(static_cast<float>(GetScalar(x.global_step))));
  x.gradient_accumulator += x.grad;
  x.gradient_squared_accumulator += x.grad * x.grad;
  const Real sum = ApplyL1(x, x.gradient_accumulator, step);
  const Real root = Sqrt(x.gradient_squared_accumulator);
  x.var = MultiplyAndDivide(-x.lr, sum, x.l2 * (step * x.lr) + root);
  // TensorFlow's sparse kernel divides both terms by the step.
  if (x.allows_tensorflow_results)
    x.var = AllowEither(x.var, -(sum / step) / (x.l2 + root / (step * x.lr)));
}

template <class Real>
void ApplyProximalAdagrad(Operands<Real>& x) {
  x.accum += x.grad * x.grad;
  ApplyProximalStep(x, x.lr / Sqrt(x.accum));  // TensorFlow's docs scale l1 and l2 by plain lr.
}

template <class Real>
void ApplyRMSProp(Operands<Real>& x) {
  x.ms = UpdateAverage(x.ms, x.grad * x.grad, x.rho);
  ApplyRMSPropStep(x, x.ms + x.epsilon);
}

template <class Real>
void ApplyCenteredRMSProp(Operands<Real>& x) {
  x.ms = UpdateAverage(x.ms, x.grad * x.grad, x.rho);
  x.mg = UpdateAverage(x.mg, x.grad, x.rho);
  ApplyRMSPropStep(x, AllowEither(x.ms - x.mg * x.mg + x.epsilon, x.ms + x.epsilon - x.mg * x.mg));
}

// l2_shrinkage affects `linear`, and not `accum`.
template <class Real>
void ApplyFtrl(Operands<Real>& x) {
  const Real old_accum = x.accum;
  x.accum += x.grad * x.grad;
  const Real scale = ComputeFtrlScale(x, x.accum);
  const Real growth = ComputeScaleGrowth(x, old_accum, x.grad * x.grad, scale);
  Real grad = x.grad + 2 * x.l2_shrinkage * x.var;
  // A kernel may omit a term of 0, which is NaN if `var` is infinite.
  if (GetScalar(x.l2_shrinkage) == 0) grad = AllowEither(grad, x.grad);
  x.linear += x.multiply_linear_by_lr ? grad * x.lr - growth * x.var
                                      : grad - MultiplyAndDivide(growth, x.var, x.lr);

  const Real threshold = x.multiply_linear_by_lr ? x.l1 * x.lr : x.l1;
  const Real quadratic =
      x.multiply_linear_by_lr ? scale + 2 * x.l2 * x.lr : scale / x.lr + 2 * x.l2;
  const Real excess = Shrink(x, x.linear, threshold);
  const Real quotient = -excess / quadratic;
  // Within the threshold `excess` is 0, or NaN if `linear` is.
  x.var = SelectIfGreater(Abs(x.linear), threshold, quotient, 0 * Abs(excess));
  // TensorFlow's sparse kernel divides there too, and so gives NaN if `quadratic` is 0.
  if (x.allows_tensorflow_results) x.var = AllowEither(x.var, quotient);
}

template <class Real>
void ApplyAddSign(Operands<Real>& x) {
  const Real agreement = AdvanceSign(x);
  x.var -= x.lr * (x.alpha + x.sign_decay * agreement) * x.grad;
}

template <class Real>
void ApplyPowerSign(Operands<Real>& x) {
  const Real agreement = AdvanceSign(x);
  x.var -= x.lr * Exp(x.logbase * x.sign_decay * agreement) * x.grad;
}

}  // namespace

const Formula kGradientDescent = {ApplyGradientDescent, ApplyGradientDescent};
const Formula kProximalGradientDescent = {ApplyProximalGradientDescent,
                                          ApplyProximalGradientDescent};
const Formula kMomentum = {ApplyMomentum, ApplyMomentum};
const Formula kKerasMomentum = {ApplyKerasMomentum, ApplyKerasMomentum};
const Formula kAdam = {ApplyAdam, ApplyAdam};
const Formula kAdamW = {ApplyAdamW, ApplyAdamW};
const Formula kAdamWithAmsgrad = {ApplyAdamWithAmsgrad, ApplyAdamWithAmsgrad};
const Formula kAdaMax = {ApplyAdaMax, ApplyAdaMax};
const Formula kAdadelta = {ApplyAdadelta, ApplyAdadelta};
const Formula kAdagrad = {ApplyAdagrad, ApplyAdagrad};
const Formula kAdagradDA = {ApplyAdagradDA, ApplyAdagradDA};
const Formula kProximalAdagrad = {ApplyProximalAdagrad, ApplyProximalAdagrad};
const Formula kRMSProp = {ApplyRMSProp, ApplyRMSProp};
const Formula kCenteredRMSProp = {ApplyCenteredRMSProp, ApplyCenteredRMSProp};
const Formula kFtrl = {ApplyFtrl, ApplyFtrl};
const Formula kAddSign = {ApplyAddSign, ApplyAddSign};
const Formula kPowerSign = {ApplyPowerSign, ApplyPowerSign};

}  // namespace tenon::reference::formulas
