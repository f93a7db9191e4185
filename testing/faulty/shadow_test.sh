#!/usr/bin/env bash
# TENON_VALIDATE=shadow must report a wrong result of each kind of op.
# Usage: shadow_test.sh TENON PLUGIN
set -euo pipefail
tenon=$1 plugin=$2

failure_count=0
while read -r fault case_name pattern; do
  output=$(TENON_VALIDATE=shadow TENON_FAULT=$fault "$tenon" conform "$plugin" --filter "$case_name" 2>&1) || true
  if grep -qE -- "differs from the reference in $pattern" <<<"${output//$'\n'/ }"; then continue; fi
  printf '== %s: expected /%s/ in:\n%s\n' "$fault" "$pattern" "$output"
  failure_count=$((failure_count + 1))
done <<'END'
bfloat16-truncates AssignAddVariableOp/bfloat16/shapes variable 'v': bfloat16
half-clamps AssignAddVariableOp/float16/rounding variable 'v': .*expected inf, actual 65504
double-as-float AssignAddVariableOp/float64/shapes variable 'v': float64
list-limit AssignAddVariableOpList/float32/many variable 'v17'
read-functor ReadVariableOp/float32/copy-on-read its output
duplicates-lost ResourceScatterAdd/float32/duplicates variable 'v'
duplicates-lost ResourceSparseApplyMomentum/float32/duplicates variable 'var': .* gradient rows
nesterov-ignored ResourceApplyMomentum/bfloat16/settings variable 'var': .*within \[
slot-not-stored ResourceApplyAdamWithAmsgradList/float64/shapes variable 'vhat'
scalars-swapped ResourceSparseApplyFtrl/float32/shapes variable 'var'
END
((failure_count == 0))
