#!/usr/bin/env bash
# Every fault must fail conformance with the right diagnosis, and every control must pass.
#
# diagnoses.tsv has, for each: its name, the cases to run, a pattern for what they print, and
# the profile unless it is tenon.
# Usage: diagnoses_test.sh TENON PLUGIN FAULTS DIAGNOSES default|large
set -euo pipefail
tenon=$1 plugin=$2 faults=$3 diagnoses=$4 size=$5

diff <(cut -f1 "$faults") <(cut -f1 "$diagnoses" | grep -v '^none-' | uniq)

checked=0 wrong=0
while IFS=$'\t' read -r fault cases pattern profile; do
  flags=(--profile "${profile:-tenon}") needs=default
  [[ $cases != *past-32-bits ]] || flags+=(--large) needs=large
  [[ $fault != hang-* ]] || flags+=(--timeout 2)
  [[ $needs == "$size" ]] || continue

  status=0
  output=$(TENON_FAULT=$fault "$tenon" conform "$plugin" --filter "$cases" "${flags[@]}" 2>&1) || status=$?
  checked=$((checked + 1))
  case $fault in
    none-*) wanted=0 ;;
    null-callback | kernel-twice) wanted=2 ;; # These do not load.
    *) wanted=1 ;;
  esac
  if ((status == wanted)) && grep -qE -- "$pattern" <<<"${output//$'\n'/ }"; then continue; fi
  printf '== %s exited with %d; expected /%s/ in:\n%s\n' "$fault" "$status" "$pattern" "$output"
  wrong=$((wrong + 1))
done <"$diagnoses"

echo "$((checked - wrong)) passed, $wrong failed"
((checked > 0 && wrong == 0))
