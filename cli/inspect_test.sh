#!/usr/bin/env bash
# Runs `tenon inspect` on copies of the test plugins, away from what they were linked against.
set -euo pipefail
source cli/test_support.sh
cp -L host/test_plugins/*.so testing/faulty/libfaulty.so "$TEST_TMPDIR"
cd "$TEST_TMPDIR"
export TENON_TEST_TYPE=XPU

inspect() { exits "$1" inspect "${@:2}"; }

inspect 0 libneeds_pywrap.so
says '^Entry points +SE_InitPlugin, TF_InitKernel$' '^Needs .*_pywrap_tensorflow_internal.so' \
  '^Needs glibc +2\.[0-9]+' '^Fatal if used +TFE_DeleteContext$' 'of type XPU, with 1 device$' \
  'SP_StreamExecutor 288$' 'SP_StreamExecutor.unified_memory_allocate$' ' Version: float32$' \
  ' Version on CPU: float32$' '^For unknown ops +Conv2D: float32$' '^In Tenon +loads' \
  '^In TensorFlow 2.19 loads' '^In TensorFlow 2.22 does not load' \
  'needs _pywrap_tensorflow_internal.so, which is not on its search path'
inspect 0 libneeds_framework.so
says '^In TensorFlow 2.19 does not load' 'libtensorflow_framework.so.2 lacks TFE_DeleteContext, TF_Version;'
inspect 0 libundefined_now.so --json
says '"op": "Conv2D"' '"loads": true' '"loads": false' 'no TensorFlow function is global'

inspect 1 libneeds_vendor.so
says '^Missing libraries +libvendor.so$' '^In Tenon +does not load'
inspect 1 libunresolved_symbol.so
says '^Missing symbols +NoSuchFunction$'
inspect 0 libno_init_kernel.so
says 'it does not export TF_InitKernel' '^In Tenon +loads' '^In TensorFlow 2.19 loads'

TENON_TEST_FAULT=short-executor inspect 1 libbroken.so
says "SP_StreamExecutor 248, where the host's is 288" 'synchronize_all_activity is null'
TENON_TEST_FAULT=null-executor-264 inspect 0 libbroken.so
says 'aborts on null callbacks: SP_StreamExecutor.memset$'
TENON_TEST_TYPE=$'\x1b[2J\xff' inspect 1 libbroken.so
says 'which does not match'
TENON_TEST_TYPE=$'\x1b[2J\xff' inspect 1 libbroken.so --json

TENON_FAULT=none-queued inspect 0 libfaulty.so --json
says '"misaligned": \[\]'
TENON_FAULT=misaligned inspect 0 libfaulty.so
says '^In TensorFlow 2.19 loads' '^In TensorFlow 2.22 does not load' \
  'from allocate is not aligned to 256 bytes'
TENON_FAULT=host-misaligned inspect 0 libfaulty.so
says 'from host_memory_allocate is not aligned'
TENON_FAULT=struct-overrun inspect 0 libfaulty.so
says '^In TensorFlow 2.19 does not load' 'past the end of SP_StreamExecutor,'
TENON_FAULT=device-overrun inspect 0 libfaulty.so
says '^In TensorFlow 2.19 does not load' 'past the end of SP_Device,'

TENON_TEST_FAULT=executor-of-2.22 inspect 0 libbroken.so
says '^In TensorFlow 2.19 does not load' '^In TensorFlow 2.22 loads'
TENON_TEST_FAULT=long-executor inspect 0 libbroken.so
says '^In TensorFlow 2.22 does not load'

TENON_TEST_FAULT=first-device-busy inspect 0 libbroken.so
says 'with 2 devices' '^Device errors +cannot open XPU:0: it is in use$' '^In Tenon +loads' \
  '^In TensorFlow 2.19 does not load' 'unless every device opens'
TENON_TEST_FAULT=first-device-busy TENON_PLUGIN_PATH=libbroken.so exits 0 devices
says '^XPU:1 ' 'cannot open XPU:0: it is in use'

plugin=libkernels_only.so
inspect 0 $plugin
says '^Platform +none, so it has no device$' '^Kernels +OwnOp on CPU: qint8$' \
  '^For unknown ops +Conv2D on CPU: qint8$' '^In Tenon +loads' '^In TensorFlow 2.19 loads'
exits 2 conform $plugin
says 'libkernels_only.so has no device: it does not export SE_InitPlugin'
TENON_PLUGIN_PATH=$plugin exits 0 devices
says 'libkernels_only.so has no devices$'
TENON_TEST_FAULT=standard-op inspect 0 $plugin
says '^In TensorFlow 2.19 does not load' 'aborts TensorFlow: Relu$'
TENON_TEST_FAULT=own-op-twice inspect 0 $plugin
says '^In TensorFlow 2.19 does not load' 'aborts TensorFlow: OwnOp$'
TENON_TEST_FAULT=standard-op-if-absent inspect 0 $plugin
says '^In TensorFlow 2.19 loads'
TENON_TEST_FAULT=no-optimizer inspect 0 $plugin
says '^In TensorFlow 2.19 does not load' 'TP_Optimizer.optimize_func is null'
TENON_TEST_FAULT=initializer-throws inspect 1 $plugin
says 'a static initializer threw an exception: no driver$' '^In TensorFlow 2.19 does not load'
inspect 0 liblater_api.so
says '^In TensorFlow 2.19 does not load' 'TF_FromALaterVersion, which TensorFlow 2.19 does not export'

plugin=libneeds_pywrap.so
TENON_TEST_FAULT=crash inspect 1 $plugin
says 'its initializers .* crashed with SIGSEGV' '^Backtrace' '^Entry points'
TENON_TEST_FAULT="exit" inspect 1 $plugin
says 'while running TF_InitKernel, the process exited with status 0' 'of type XPU'
TENON_TEST_FAULT=hang inspect 1 $plugin --timeout 2
says 'SE_InitPlugin, the process hung: it was not done after 2s'
TENON_TEST_FAULT=babble inspect 1 $plugin --timeout 2
says 'the process hung' 'x1b\[2Jand on$'
TENON_TEST_FAULT=eager-api inspect 1 $plugin
says 'TF_InitKernel called TFE_DeleteContext' '^In TensorFlow 2.19 unknown'
TENON_TEST_FAULT=log inspect 0 $plugin
says 'plugin warning: 2\\nlines$'

head -c 3000 $plugin >truncated.so
inspect 1 truncated.so
says 'it is truncated'
inspect 1 . --json
says 'not a regular file'
inspect 2 absent.so
says 'absent.so: No such file'
for seconds in 0 nan; do
  inspect 2 $plugin --timeout $seconds
  says 'is not a number from'
done
inspect 2
