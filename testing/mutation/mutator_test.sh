#!/usr/bin/env bash
# Usage: mutator_test.sh ENVIRONMENT_PREFIX TEST_DIRECTORY
set -euo pipefail
TENON_PREFIX=$1 exec "$1/bin/python" -B -m pytest -q -p no:cacheprovider --basetemp "$TEST_TMPDIR/pytest" "$2"
