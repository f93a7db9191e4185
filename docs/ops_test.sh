#!/usr/bin/env bash
# Usage: ops_test.sh WRITE_OPS OPS_MD
set -euo pipefail
"$1" | diff -u "$2" - || {
  echo "docs/ops.md is out of date. Run: ./dev bazel run //docs:write_ops > docs/ops.md"
  exit 1
}
