#!/usr/bin/env bash
# What `tenon new` writes, and what it refuses. interop/ builds and runs the project.
set -euo pipefail
source cli/test_support.sh
mkdir "$TEST_TMPDIR/work"
cd "$TEST_TMPDIR/work"

# writes FOLDER TYPE ARGS: tenon new ARGS writes a project for TYPE in FOLDER.
writes() {
  exits 0 new "${@:3}"
  grep -qF "TN_DEFINE_PLUGIN(\"$2\"," "./$1/backend.cc" || fail "$1 is not for $2"
  grep -qF "OUTPUT_NAME ${2,,})" "./$1/CMakeLists.txt" || fail "$1 does not build lib${2,,}.so"
  ! grep -rF '%{' "./$1" || fail "$1 has a placeholder left"
  eval "set -- $(grep '^  cmake -S ' "$output")"
  [[ $3 != -* && -f $3/backend.cc ]] || fail "wrong advice"
}

snapshot() {
  find . -printf '%p %y %l\n' -type f -exec sha256sum {} + | sort
}

# refuses TEXT ARGS: tenon new ARGS exits with 2, prints TEXT, and changes nothing.
refuses() {
  local before
  before=$(snapshot)
  exits 2 new "${@:2}"
  grep -qF -- "$1" "$output" || fail "tenon new ${*:2} did not print '$1'"
  [[ $(snapshot) == "$before" ]] || fail "tenon new ${*:2} changed files"
}

writes acme ACME acme
writes "it's deep/My-npu.next gen" MY_NPU_NEXT_GEN "it's deep/My-npu.next gen/"
writes class CLASS "$PWD/class"
writes npu2 NPU npu2 --type npu
writes -x DASH --type DASH -- -x

mkdir -p clone/.git
echo mine >clone/LICENSE
(cd clone && writes . CLONE .)
[[ $(<clone/LICENSE) == mine ]] || fail "a file of the user's changed"

for name in npu3 3d _acme café 'a"b' $'a\nb'; do refuses 'only the letters A to Z' "$name"; done
for name in cpu CPU gpu tpu default xla-cpu; do refuses "is TensorFlow's own" "$name"; done
refuses 'bundled plugin' eigen
refuses "CPU is TensorFlow's own" fine --type cpu
refuses 'more than 64' "$(printf 'a%.0s' {1..65})"
refuses 'is empty' ''
refuses 'DIR is required'

refuses 'acme already has .bazelrc, ' acme
mkdir notes links
echo mine >notes/README.md
refuses 'notes already has README.md, so nothing was written' notes
ln -s ../elsewhere links/backend.cc
refuses 'links already has backend.cc' links
echo mine >file
refuses 'file is not a folder' file
refuses 'cannot create file' file/acme
refuses 'File name too long' "fresh/$(printf 'a%.0s' {1..300})/acme"

# The first files fit in 2 KiB, and backend.cc does not.
(trap '' XFSZ && ulimit -f 2 && refuses 'cannot create full/backend.cc: File too large' full)
