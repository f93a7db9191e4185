#!/usr/bin/env bash
# Code for one instruction set must not be linkable from another. Usage: symbols_test.sh NM FILE...
set -euo pipefail
nm=$1
shift
symbols=$("$nm" --demangle --defined-only --extern-only "$@" | grep -E '^[0-9a-f]+ [TW] ')
grep -q FindRoutine <<<"$symbols"
! grep -v -e FindRoutine -e Eigen_k <<<"$symbols"
