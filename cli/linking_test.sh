#!/usr/bin/env bash
# Plugins that consist of several libraries, in a program that has protobuf in its global scope.
# libinner.so aborts unless it calls its own protobuf.
set -euo pipefail
source cli/test_support.sh
mkdir "$TEST_TMPDIR/inner"
cp -L host/test_plugins/lib{outer,thin_loader}.so "$TEST_TMPDIR"
cp -L host/test_plugins/lib{inner,first_sibling,second_sibling,needs_vendor}.so "$TEST_TMPDIR/inner"
cd "$TEST_TMPDIR"
export TENON_TEST_TYPE=XPU TENON_TEST_INNER=libinner.so

expect_inner_library_loads() {
  exits 0 inspect "$1"
  says 'of type XPU, with 1 device$' 'the fallback device is CPU$' '^In Tenon +loads' \
    ' PyRun_SimpleString$' ' TFE_DeleteOp$' ' tensorflow::kTable$' \
    '^In TensorFlow 2.19 unknown' 'outside its C API: .*absl::lts_19990101::ParseFlag'
  ! grep -q '^Missing' "$output" || fail "$1 has nothing missing"
}

expect_inner_library_loads inner/libinner.so
expect_inner_library_loads libouter.so
expect_inner_library_loads libthin_loader.so
TENON_TEST_EAGER=1 expect_inner_library_loads libthin_loader.so
TENON_TEST_INNER=\$ORIGIN/inner/libinner.so expect_inner_library_loads libthin_loader.so

# A use of an unavailable import is reported by name, during the load and in a kernel.
for use in 'python:used PyRun_SimpleString' 'eager:called TFE_DeleteOp' \
  'abseil:used absl::lts_19990101::ParseFlag' 'data:used tensorflow::kTable'; do
  TENON_TEST_FAULT=init-${use%%:*} exits 1 inspect libouter.so
  says "TF_InitKernel ${use#*:}" '^In TensorFlow 2.19 unknown'
  TENON_TEST_FAULT=kernel-${use%%:*} exits 1 conform libthin_loader.so \
    --filter 'AssignVariableOp/float32/*'
  says "the plugin crashed with .*: it ${use#*:}"
done

# Only the library that is absent is reported, with the library that needs it.
TENON_TEST_INNER=libneeds_vendor.so exits 1 inspect libthin_loader.so
says 'cannot open libneeds_vendor.so: libvendor.so: cannot open shared object file'
mv inner/libneeds_vendor.so inner/libinner.so
exits 1 inspect libouter.so
says '^Missing libraries +libvendor.so, needed by libinner.so$' '^In TensorFlow 2.19 does not load'
! grep -qE '^ +lib.*sibling.so$' "$output" || fail "the siblings are present"
head -c 3000 libouter.so >truncated.so
mv -f truncated.so inner/libinner.so
exits 1 inspect libouter.so
says 'inner/libinner.so: it is truncated'
