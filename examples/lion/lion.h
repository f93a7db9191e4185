// A new optimizer for every backend, from one formula and one table entry. It gives the ops
// ResourceApplyLion, ResourceApplyLionList and ResourceSparseApplyLion.
#pragma once

#include "tenon/variable_ops/rules/rule.h"

namespace lion {

#define TN_RULE_SET Rules
#define TN_FORMULAS "tenon/examples/lion/lion.inc"
#define TN_TABLE "tenon/examples/lion/lion_table.inc"
#include "tenon/variable_ops/rules/define_rule_set.inc"

}  // namespace lion
