#!/usr/bin/env bash
# Runs the formatters and the linters that need no build. Usage: style.sh check|fix
set -euo pipefail
cd "$(dirname "$0")/.."

# each PATTERNS COMMAND...: runs COMMAND on the project's files that match any of PATTERNS.
each() {
  local patterns file
  read -ra patterns <<<"$1"
  shift
  git ls-files -z --cached --others --exclude-standard -- "${patterns[@]}" |
    while read -rd '' file; do [[ ! -e $file ]] || printf '%s\0' "$file"; done |
    xargs -0 --no-run-if-empty "$@"
}

c_family='*.c *.cc *.cl *.h *.inc *.glsl *.proto'
starlark='WORKSPACE BUILD */BUILD *.BUILD *.bzl'

if [[ $1 == fix ]]; then
  each "$c_family" clang-format -i
  each "$starlark" buildifier -mode=fix
  each '*.py' ruff check --no-cache --quiet --fix-only
  each '*.py' ruff format --no-cache --quiet
  exit
fi

each "$c_family" clang-format --dry-run --Werror
# The native C++ and shell rules are the only ones that need no download.
native=-native-cc-binary,-native-cc-common,-native-cc-info,-native-cc-library,-native-cc-shared-library,-native-cc-test,-native-sh-binary,-native-sh-test
each "$starlark" buildifier -mode=check -lint=warn -warnings="$native,-function-docstring-args,-function-docstring-return"
each 'dev .ci/run *.sh' shellcheck --external-sources
each '*.py' ruff check --no-cache --quiet
each '*.py' ruff format --no-cache --quiet --diff
mypy=(mypy --strict --cache-dir=/dev/null --no-error-summary)
each 'testing/*.py :!*/test_*.py' "${mypy[@]}" --config-file=
each 'tools/*.py examples/*.py :!*/test_*.py :!*/conftest.py' "${mypy[@]}"
# The frameworks that it times are not in this environment, and pyproject.toml lists other modules.
each 'benchmarks/*.py' "${mypy[@]}" --config-file= --ignore-missing-imports
