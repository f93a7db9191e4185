#!/usr/bin/env bash
# Tensors past 2^31 elements and 4 GiB are right, and none is refused.
# Usage: large_test.sh TENON PLUGIN
set -euo pipefail
"$1" conform "$2" --large --filter '*/*past-*' | tee "$TEST_TMPDIR/report"
grep -q ' 0 failed, 0 unsupported$' "$TEST_TMPDIR/report"
