#include "tenon/testing/own_ops/own_op.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <map>

#include "tenon/tools/test_support.h"

namespace tenon::conformance {
namespace {

using Catch::Matchers::ContainsSubstring;
using reference::Inputs;
using reference::Role;

std::map<std::string, Outcome> OutcomesOf(const OwnOp& op) {
  Suite suite;
  AddOwnOp(suite, op);
  std::map<std::string, Outcome> outcomes;
  for (const Case& test : suite.cases())
    outcomes[test.topic] = RunCase(test, TestDevice("SCALAR"), Profile::kTenon, kDefaultSeed);
  return outcomes;
}

TEST_CASE("Variables are compared with the reference") {
  double sign = -1;
  const OwnOp op = {.name = "ResourceApplyGradientDescent",
                    .dtypes = {DType::kFloat},
                    .inputs = {{"var", Role::kVariable, -1, 1},
                               {"alpha", Role::kScalar, 0.1, 0.5},
                               {"delta", Role::kGradient, -1, 1}},
                    .reference = [&](Inputs& a) {
                      for (int64_t i = 0; i < a["var"].size(); ++i)
                        a["var"].Set(
                            i, a["var"].Get(i) + sign * a["alpha"].Get(0) * a["delta"].Get(i));
                    }};
  const std::map<std::string, Outcome> right = OutcomesOf(op);
  CHECK(right.size() == 4);
  for (const auto& [topic, outcome] : right) CHECK(outcome.standing == Standing::kPassed);

  sign = 1;
  const Outcome wrong = OutcomesOf(op).at("shapes");
  CHECK(wrong.rule == Rule::kArithmetic);
  CHECK_THAT(wrong.message, ContainsSubstring("'var'") && ContainsSubstring("expected"));
}

TEST_CASE("Outputs are compared with the reference") {
  OwnOp op = {.name = "ReadVariableOp",
              .dtypes = {DType::kFloat},
              .inputs = {{"var", Role::kVariable, 1, 2}},
              .outputs = {"value"},
              .attributes = {{"dtype", DType::kFloat}},
              .reference = [](Inputs& a) { a["value"] = a["var"]; }};
  CHECK(OutcomesOf(op).at("shapes").standing == Standing::kPassed);

  op.reference = [](Inputs& a) { a["value"] = Array(a["var"].type(), a["var"].shape()); };
  CHECK_THAT(OutcomesOf(op).at("shapes").message, ContainsSubstring("'value'"));
}

}  // namespace
}  // namespace tenon::conformance
