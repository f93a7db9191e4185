#!/usr/bin/env bash
# Runs a test that is built with a sanitizer. Usage: run.sh COMMAND...
here=$PWD/tools/sanitizers

# Tests ask for more memory than there is, and expect an error.
export ASAN_OPTIONS=allocator_may_return_null=1
export TSAN_OPTIONS="allocator_may_return_null=1 halt_on_error=1"
export LSAN_OPTIONS="print_suppressions=0 suppressions='$here/lsan.supp'"
export UBSAN_OPTIONS=print_stacktrace=1
# A driver that has been unloaded seems to have leaked its globals, and has no name in a report.
export VK_LOADER_DISABLE_DYNAMIC_LIBRARY_UNLOADING=1
exec "$@"
