#!/usr/bin/env bash
# The commands on a float32 device of 16 MiB, and on one whose addresses are handles.
set -euo pipefail
source cli/test_support.sh
limited=$PWD/host/test_plugins/liblimited_memory.so
handles=$PWD/host/test_plugins/libhandles.so
cd "$TEST_TMPDIR"

exits 0 bench "$limited" --filter 'add/16*'
says '^add +16 +[0-9]' '^add +16M +out of memory$'

exits 0 report --out report "$limited" --cases 'AssignAddVariableOp/float32/*' --workloads 'add/16*'
grep -qE '^add +16M +out of memory$' report/report.txt || fail "report.txt lacks the workload"
grep -qx '  AssignAddVariableOp/float32/past-128-mib: out of memory' report/report.txt ||
  fail "report.txt lacks the case"

exits 0 conform "$limited" --filter '*/float32/*'
says ' 0 failed.* out of memory'

# No large case fits, and a run in which nothing passes is not good.
exits 1 conform "$limited" --large --filter '*/float32/*-4-gib'
says '^  ResourceGather/float32/past-4-gib$' '^  ResourceScatterNdAdd/float32/rows-past-4-gib$' \
  '^0 passed, 0 failed, 0 unsupported, 7 out of memory'

exits 0 conform "$handles"
