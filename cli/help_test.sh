#!/usr/bin/env bash
# Every command that --help lists, at any depth, has a --help that describes it and its arguments.
set -euo pipefail
source cli/test_support.sh

# Prints each entry of a help's sections on one line: the section, its term, and its description,
# with tabs between. Descriptions start in column 31, on the term's line or the next.
entries() {
  awk '
    function flush() { if (term != "") print section "\t" term "\t" text; term = text = "" }
    /^[A-Z]+:$/ { flush(); section = $0; next }
    /^[^ ]/ || !NF { flush(); next }
    substr($0, 1, 30) ~ /^ +$/ { text = text substr($0, 31); next }
    { flush(); term = $1; if (substr($0, 30, 2) ~ /^ [A-Z]$/) text = substr($0, 31) }
    END { flush() }'
}

checked=()

check() {
  local help section term text
  help=$("$tenon" "$@" --help) || fail "tenon $* --help exited with $?"
  [[ $(head -n 1 <<<"$help") == *' '*' '* ]] || fail "tenon $* does not say what it does: $help"
  grep -qE "tenon ${*:+$* }\[OPTIONS\]" <<<"$help" || fail "tenon $* shows no usage: $help"
  grep -q 'Exit status' <<<"$help" || fail "tenon $* does not explain its exit status: $help"
  while IFS=$'\t' read -r section term text; do
    [[ $text == *' '* ]] || fail "tenon $* does not describe $term: $help"
    [[ $section != SUBCOMMANDS: ]] || check "$@" "$term"
  done < <(entries <<<"$help")
  checked+=("$*")
}

check
for command in bench checkpoint conform devices inspect new path report; do
  [[ " ${checked[*]} " == *" $command "* ]] || fail "tenon --help does not list $command"
done
[[ $("$tenon" --version) == "tenon $(<VERSION)" ]] || fail "tenon --version"
! "$tenon" path cpu >/dev/full 2>"$output" || fail "lost output passed for success"
says 'cannot write to standard output'
