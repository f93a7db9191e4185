#!/usr/bin/env bash
# The tables of checks.md explain every topic of the suite, and no other.
# Usage: topics_test.sh TENON CHECKS_MD
set -euo pipefail
diff -u --label suite --label "$2" \
  <("$1" conform --list --large | cut -d/ -f3 | sort -u) \
  <(sed '/^## The validation layer/q' "$2" | grep '^| `' | cut -d'|' -f2 | grep -oE '[a-z0-9-]+' | sort)
