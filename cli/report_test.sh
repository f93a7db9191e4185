#!/usr/bin/env bash
# What `tenon report` writes for a plugin that goes wrong, and what it refuses.
set -euo pipefail
source cli/test_support.sh
plugin=$PWD/testing/faulty/libfaulty.so
cd "$TEST_TMPDIR"

# report STATUS FOLDER ARGS: a short report in FOLDER exits with STATUS.
report() {
  exits "$1" report --out "$2" --cases 'AssignAddVariableOp/int8/shapes' "${@:3}"
}

has() { grep -qE -- "$2" "$1" || fail "$1 lacks '$2': $(<"$1")"; }

TENON_FAULT=int8-saturates report 1 wrong "$plugin" --workloads add/16
has wrong/report.txt '^  AssignAddVariableOp/int8/shapes: rule 8'
has wrong/report.txt '^add +16 '
has wrong/conformance.json '"good": false'

TENON_FAULT=crash-at-load report 1 crash "$plugin"
has crash/report.txt '^  load: .*SIGSEGV'
has crash/report.txt '^Nothing was timed'

export TENON_FAULT=none-queued
for file in report.txt conformance.html conformance.json; do
  mkdir "has-$file"
  echo mine >"has-$file/$file"
  report 2 "has-$file" "$plugin"
  says "it has $file already"
  [[ $(cat "has-$file"/*) == mine ]] || fail "$file did not keep the folder as it was"
done

# A mistake leaves nothing in the way of the next try.
report 2 retried absent.so
report 2 retried "$plugin" --device 010
says 'no FAULTY:10'
report 0 retried "$plugin" --workloads add/16

report 2 untimed "$plugin" --workloads nothing
has untimed/report.txt 'no workload matches'
