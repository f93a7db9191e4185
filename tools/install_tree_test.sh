#!/usr/bin/env bash
# Uses a copy of the install tree as a user would, with no environment but the Vulkan driver's.
set -euo pipefail
toolchain=$2 driver=$3 c_plugin=$(realpath "$4") embedder=$(realpath "$5")
lion_cases=$(realpath "$6") lion_plugin=$(realpath "$7")
backend_plugin=$(realpath "$8")
dist="$TEST_TMPDIR/another place"
cp -RL "$1" "$dist"
cd "$TEST_TMPDIR"

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

tenon() {
  env -i VK_DRIVER_FILES="$driver" TENON_PLUGIN_PATH="${plugin_path:-}" "$dist/bin/tenon" "$@"
}

# expect STATUS PATTERN... -- ARGS: tenon ARGS exits with STATUS, and prints each PATTERN.
expect() {
  local wanted=$1 patterns=() status=0 pattern
  while shift && [[ $1 != -- ]]; do patterns+=("$1"); done
  shift
  tenon "$@" >output 2>&1 || status=$?
  ((status == wanted)) || fail "tenon $* exited with $status, not $wanted: $(cat output)"
  for pattern in "${patterns[@]}"; do
    grep -qE -- "$pattern" output || fail "tenon $* did not print '$pattern': $(cat output)"
  done
}

for plugin in "$dist"/lib/tenon/*.so; do
  needed=$("${toolchain}readelf" --dynamic "$plugin" | grep NEEDED)
  ! grep -vE '\[(lib(c|m|dl|pthread|rt)|ld-linux-x86-64)\.so\.[0-9]+\]' <<<"$needed" ||
    fail "$plugin needs more than glibc"
done
megabytes=$(du --summarize --apparent-size --block-size=MB "$dist")
((${megabytes%%MB*} < 50)) || fail "the tree is too large: $megabytes"
! grep -rlF "${toolchain%/bin/*}" "$dist" || fail "these files name the build environment"
libraries=$(env -i LD_TRACE_LOADED_OBJECTS=1 "$dist/bin/tenon")
! grep -F "${toolchain%/bin/*}/lib/" <<<"$libraries" || fail "tenon uses the build environment"

expect 0 EIGEN:0 VULKAN:0 '^[1-9][0-9]* passed, 0 failed' -- conform cpu vulkan --filter 'AssignAdd*/float32/*'
expect 0 '"name": "EIGEN:0"' -- devices --json
expect 0 'add +16 ' -- bench cpu --filter 'add/16'
report=(report vulkan --out 'a report' --cases 'AssignSub*/float32/*' --workloads 'add/16')
expect 0 'Wrote a report/report.txt' -- "${report[@]}"
for line in 'Conformance of VULKAN:0 .*software driver' '^[1-9][0-9]* passed, 0 failed' '^add +16 '; do
  grep -qE "$line" 'a report/report.txt' || fail "the report lacks '$line'"
done
[[ $(tenon path vulkan) == "$dist/lib/tenon/libtenon_vulkan.so" ]] || fail "tenon path vulkan"
[[ $(cd "$dist/lib" && LD_LIBRARY_PATH=: ../bin/tenon path cpu) == "$dist/lib/tenon/libtenon_cpu.so" ]] ||
  fail "tenon path cpu, with the host found in the working directory"

echo "not a plugin" >text.so
head -c 20000 "$dist/lib/tenon/libtenon_cpu.so" >truncated.so
plugin_path=$PWD/text.so:$PWD/truncated.so expect 0 'text.so: .*not an ELF' 'truncated.so: .*truncated' EIGEN:0 VULKAN:0 -- devices
mkdir own && cp "$dist/lib/tenon/libtenon_cpu.so" own/eigen.so
plugin_path=$PWD/own expect 0 '"file": ".*/own/eigen.so"' '"errors": \[\]' VULKAN:0 -- devices --json
driver=/no/such/driver.json expect 0 EIGEN:0 'VULKAN has no devices' 'driver' -- devices
driver=/no/such/driver.json expect 1 'no VULKAN:0' -- conform vulkan
expect 2 'text.so: .*not an ELF' -- conform text.so
expect 2 'no case matches' -- conform cpu --filter 'Nothing*'
expect 2 'no EIGEN:3' -- conform cpu --device 3
expect 2 -- path nowhere
expect 2 -- frobnicate

# The installed headers are enough for a plugin, and for an embedder.
include=$(tenon path include)
"${toolchain}gcc" -std=c99 -O2 -shared -fPIC -I "$include" "$c_plugin" -ldl -o plain.so
expect 0 '^AssignAddVariableOp +- +- +ok +-' ' 0 failed' -- conform plain.so
"${toolchain}g++" -std=c++20 -shared -fPIC -I "$include" -Wl,--version-script="$include/tenon/plugin.lds" "$backend_plugin" -ldl -o scalar.so
expect 0 '^ResourceApplyAdam +ok' -- conform scalar.so --filter 'ResourceApplyAdam/*'
"${toolchain}g++" -std=c++20 -DNDEBUG -I "$include" "$embedder" -Wl,--as-needed "$dist"/lib/lib{tenon.so,absl_*,stdc++*} -Wl,-rpath,"$dist/lib" -o train
./train "$(tenon path cpu)"

# So is the installed suite, for an author's own op.
"${toolchain}g++" -std=c++20 -DNDEBUG -I "$include" "$lion_cases" -Wl,--as-needed "$dist"/lib/lib{tenon*.so,absl_*,stdc++*} -Wl,-rpath,"$dist/lib" -o conform
env -i ./conform "$lion_plugin" --filter '*Lion/*/shapes' >output || fail "own op: $(cat output)"
grep -qE '^ResourceApplyLion( +ok){4}$' output || fail "own op: $(cat output)"
