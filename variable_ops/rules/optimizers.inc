// The optimizers' formulas. Each serves the dense, sparse and list forms of its op.

T Larger(T a, T b) { return Select(Greater(b, a), b, a); }

// Moves `x` towards zero by `amount`, but not past it.
T Shrink(T x, T amount) { return Sign(x) * Larger(Abs(x) - amount, Splat(S(0))); }

// One step of an exponential moving average.
void Track(Ref average, T value, S decay) { average += (value - average) * (S(1) - decay); }

void GradientDescent(Ref var, T delta, S alpha) { var -= delta * alpha; }

void ProximalStep(Ref var, T grad, T rate, S l1, S l2) {
  var -= grad * rate;
  if (l1 > S(0)) var = Shrink(var, rate * l1);
  var /= rate * l2 + S(1);
}

void ProximalGradientDescent(Ref var, T delta, S alpha, S l1, S l2) {
  ProximalStep(var, delta, Splat(alpha), l1, l2);
}

void Momentum(Ref var, Ref accum, T grad, S lr, S momentum, S use_nesterov) {
  accum = accum * momentum + grad;
  if (use_nesterov != S(0)) {
    var -= grad * lr + accum * momentum * lr;
  } else {
    var -= accum * lr;
  }
}

void KerasMomentum(Ref var, Ref accum, T grad, S lr, S momentum, S use_nesterov) {
  accum = accum * momentum - grad * lr;
  if (use_nesterov != S(0)) {
    var += accum * momentum - grad * lr;
  } else {
    var += accum;
  }
}

// Adam's learning rate, corrected for the averages' start at zero.
T AdamRate(S beta1_power, S beta2_power, S lr) {
  return Sqrt(Splat(S(1) - beta2_power)) * lr / (S(1) - beta1_power);
}

void Adam(Ref var, Ref m, Ref v, T grad, S beta1_power, S beta2_power, S lr, S beta1, S beta2,
          S epsilon, S use_nesterov) {
  Track(m, grad, beta1);
  Track(v, grad * grad, beta2);
  T direction = m;
  if (use_nesterov != S(0)) direction = grad * (S(1) - beta1) + m * beta1;
  var -= direction * AdamRate(beta1_power, beta2_power, lr) / (Sqrt(v) + epsilon);
}

void AdamW(Ref var, Ref m, Ref v, T grad, S beta1_power, S beta2_power, S lr, S beta1, S beta2,
           S epsilon, S weight_decay) {
  var -= var * (lr * weight_decay);
  Adam(var, m, v, grad, beta1_power, beta2_power, lr, beta1, beta2, epsilon, S(0));
}

void AdamWithAmsgrad(Ref var, Ref m, Ref v, Ref vhat, T grad, S beta1_power, S beta2_power, S lr,
                     S beta1, S beta2, S epsilon) {
  Track(m, grad, beta1);
  Track(v, grad * grad, beta2);
  vhat = Larger(vhat, v);
  var -= m * AdamRate(beta1_power, beta2_power, lr) / (Sqrt(vhat) + epsilon);
}

void AdaMax(Ref var, Ref m, Ref v, T grad, S beta1_power, S lr, S beta1, S beta2, S epsilon) {
  Track(m, grad, beta1);
  v = Larger(v * beta2, Abs(grad));
  var -= m / (v + epsilon) * (lr / (S(1) - beta1_power));
}

void Adadelta(Ref var, Ref accum, Ref accum_update, T grad, S lr, S rho, S epsilon) {
  accum = accum * rho + grad * grad * (S(1) - rho);
  T update = Sqrt(accum_update + epsilon) / Sqrt(accum + epsilon) * grad;
  var -= update * lr;
  accum_update = accum_update * rho + update * update * (S(1) - rho);
}

void AdagradV2(Ref var, Ref accum, T grad, S lr, S epsilon, S update_slots) {
  if (update_slots != S(0)) accum += grad * grad;
  var -= grad * lr / (Sqrt(accum) + epsilon);
}

void Adagrad(Ref var, Ref accum, T grad, S lr, S update_slots) {
  AdagradV2(var, accum, grad, lr, S(0), update_slots);
}

void AdagradDA(Ref var, Ref sum, Ref square_sum, T grad, S lr, S l1, S l2, S global_step) {
  sum += grad;
  square_sum += grad * grad;
  T pull = sum;
  if (l1 > S(0)) pull = Shrink(sum, Splat(global_step * l1));
  var = pull * -lr / (Sqrt(square_sum) + l2 * (global_step * lr));
}

void ProximalAdagrad(Ref var, Ref accum, T grad, S lr, S l1, S l2) {
  accum += grad * grad;
  ProximalStep(var, grad, Splat(lr) / Sqrt(accum), l1, l2);
}

void RMSProp(Ref var, Ref ms, Ref mom, T grad, S lr, S rho, S momentum, S epsilon) {
  Track(ms, grad * grad, rho);
  mom = mom * momentum + grad * lr / Sqrt(ms + epsilon);
  var -= mom;
}

void CenteredRMSProp(Ref var, Ref mg, Ref ms, Ref mom, T grad, S lr, S rho, S momentum, S epsilon) {
  Track(ms, grad * grad, rho);
  Track(mg, grad, rho);
  mom = mom * momentum + grad * lr / Sqrt(ms - mg * mg + epsilon);
  var -= mom;
}

// The usual power is a square root, which is some twenty times faster.
T FtrlScale(T accum, S lr_power) {
  if (lr_power == S(-0.5)) return Sqrt(accum);
  return Pow(accum, -lr_power);
}

// Returns scale - old_scale, where `square` has been added to `old_accum`. A subtraction would
// cancel if `square` is small, and Ftrl divides that error by its learning rate.
T ComputeScaleGrowth(T old_accum, T square, T scale, S lr_power) {
  T old_scale = FtrlScale(old_accum, lr_power);
  if (lr_power == S(-0.5)) {
    // The condition excludes a scale of 0, and an infinite one, which must not leave `var` at 0.
    return Select(Greater(scale + scale, scale), square / (scale + old_scale), scale - old_scale);
  }
  // The binomial series of (1 + ratio)^-lr_power - 1, to float64's precision for a ratio below 1/8.
  T ratio = square / old_accum;
  T series = Splat(S(0));
  for (int term = 16; term > 0; --term) {
    series = (series + S(1)) * ratio * ((S(1 - term) - lr_power) / S(term));
  }
  return Select(Greater(old_accum * S(0.125), square), old_scale * series, scale - old_scale);
}

void FtrlV2(Ref var, Ref accum, Ref linear, T grad, S lr, S l1, S l2, S l2_shrinkage, S lr_power,
            S multiply_linear_by_lr) {
  T old_accum = accum;
  accum += grad * grad;
  T scale = FtrlScale(accum, lr_power);
  T growth = ComputeScaleGrowth(old_accum, grad * grad, scale, lr_power);
  T push = grad + var * (S(2) * l2_shrinkage);
  if (multiply_linear_by_lr != S(0)) {
    linear += push * lr - growth * var;
    l1 *= lr;
    l2 *= lr;
  } else {
    linear += push - growth * (S(1) / lr) * var;
    scale *= S(1) / lr;
  }
  // If |linear| <= l1 the result is 0, even for a quadratic term of 0. Shrink propagates NaN.
  T quadratic = Select(Greater(Abs(linear), Splat(l1)), scale + S(2) * l2, Splat(S(1)));
  var = (Splat(S(0)) - Shrink(linear, Splat(l1))) / quadratic;
}

void Ftrl(Ref var, Ref accum, Ref linear, T grad, S lr, S l1, S l2, S lr_power,
          S multiply_linear_by_lr) {
  FtrlV2(var, accum, linear, grad, lr, l1, l2, S(0), lr_power, multiply_linear_by_lr);
}

// Updates the average `m`, and returns 1 where the gradient agrees with it and -1 where it does
// not.
T Agreement(Ref m, T grad, S beta) {
  m = m * beta + grad * (S(1) - beta);
  return Sign(grad) * Sign(m);
}

void AddSign(Ref var, Ref m, T grad, S lr, S alpha, S sign_decay, S beta) {
  var -= (Agreement(m, grad, beta) * sign_decay + alpha) * lr * grad;
}

void PowerSign(Ref var, Ref m, T grad, S lr, S logbase, S sign_decay, S beta) {
  var -= Exp(Agreement(m, grad, beta) * (logbase * sign_decay)) * lr * grad;
}
