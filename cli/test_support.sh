# shellcheck shell=bash
# For tests of the command. Source it where the test starts.
tenon=$PWD/cli/tenon
output=$TEST_TMPDIR/output

fail() {
  echo "FAILED: $*" >&2
  [[ ! -e $output ]] || cat -v "$output" >&2
  exit 1
}

# exits STATUS ARGS: `tenon ARGS` exits with STATUS, and writes no escape character.
exits() {
  local status=0
  "$tenon" "${@:2}" >"$output" 2>&1 || status=$?
  ((status == $1)) || fail "tenon ${*:2} exited with $status, not $1"
  ! grep -q $'\x1b' "$output" || fail "tenon ${*:2} let an escape through"
}

# says PATTERN...: the last command printed each.
says() {
  local pattern
  for pattern; do grep -qE -- "$pattern" "$output" || fail "nothing matches '$pattern'"; done
}
