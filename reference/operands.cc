#include "tenon/reference/operands.h"

#include <stdexcept>
#include <string>

#include "tenon/reference/interval.h"

namespace tenon::reference {

template <class Real>
Real& Operands<Real>::Number(std::string_view name) {
  if (name == "var") return var;
  if (name == "accum") return accum;
  if (name == "accum_update") return accum_update;
  if (name == "gradient_accumulator") return gradient_accumulator;
  if (name == "gradient_squared_accumulator") return gradient_squared_accumulator;
  if (name == "linear") return linear;
  if (name == "m") return m;
  if (name == "mg") return mg;
  if (name == "mom") return mom;
  if (name == "ms") return ms;
  if (name == "v") return v;
  if (name == "vhat") return vhat;
  if (name == "grad" || name == "delta") return grad;
  if (name == "alpha") return alpha;
  if (name == "beta") return beta;
  if (name == "beta1") return beta1;
  if (name == "beta1_power") return beta1_power;
  if (name == "beta2") return beta2;
  if (name == "beta2_power") return beta2_power;
  if (name == "epsilon") return epsilon;
  if (name == "global_step") return global_step;
  if (name == "l1") return l1;
  if (name == "l2") return l2;
  if (name == "l2_shrinkage") return l2_shrinkage;
  if (name == "logbase") return logbase;
  if (name == "lr") return lr;
  if (name == "lr_power") return lr_power;
  if (name == "momentum") return momentum;
  if (name == "rho") return rho;
  if (name == "sign_decay") return sign_decay;
  if (name == "weight_decay") return weight_decay;
  throw std::invalid_argument("no optimizer has an input named " + std::string(name));
}

template <class Real>
bool& Operands<Real>::Flag(std::string_view name) {
  if (name == "multiply_linear_by_lr") return multiply_linear_by_lr;
  if (name == "update_slots") return update_slots;
  if (name == "use_nesterov") return use_nesterov;
  throw std::invalid_argument("no optimizer has an attribute named " + std::string(name));
}

template struct Operands<double>;
template struct Operands<Interval>;

}  // namespace tenon::reference
