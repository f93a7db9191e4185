// `tenon conform`, with cases for Lion as well: conform PLUGIN... [FLAGS]
#include <cmath>
#include <cstdint>

#include "tenon/testing/cases/cases.h"
#include "tenon/testing/own_ops/own_op.h"
#include "tenon/testing/runner/main.h"

namespace {

using tenon::reference::Inputs;
using tenon::reference::Role;

double Blend(Inputs& in, const char* beta, int64_t i) {
  return std::lerp(in["grad"].Get(i), in["m"].Get(i), in[beta].Get(0));
}

void ApplyLion(Inputs& in) {
  for (int64_t i = 0; i < in["var"].size(); ++i) {
    in["var"].Set(i, in["var"].Get(i) - std::copysign(in["lr"].Get(0), Blend(in, "beta1", i)));
    in["m"].Set(i, Blend(in, "beta2", i));
  }
}

// Next to zero, either sign would be right.
void AvoidZero(Inputs& in) {
  for (int64_t i = 0; i < in["var"].size(); ++i) {
    if (std::abs(Blend(in, "beta1", i)) < 1e-3) in["m"].Set(i, 1);
  }
}

}  // namespace

int main(int argc, char** argv) {
  tenon::conformance::Suite suite = tenon::conformance::StandardSuite();
  AddOwnOp(suite, {.name = "ResourceApplyLion",
                   .inputs = {{"var", Role::kVariable, -2, 2},
                              {"m", Role::kVariable, -0.5, 0.5},
                              {"lr", Role::kScalar, 0.1, 0.5},
                              {"beta1", Role::kScalar, 0.5, 0.9},
                              {"beta2", Role::kScalar, 0.9, 0.99},
                              {"grad", Role::kGradient, -1, 1}},
                   .reference = ApplyLion,
                   .condition = AvoidZero});
  return Main(suite, argc, argv);
}
