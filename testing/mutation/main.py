"""Measures how many mechanical faults in a correct plugin the conformance suite detects."""

import argparse
import fnmatch
import os
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from build import BuildError, collect_mutants, compile_mutants, get_compiler_command, read_sources
from conformance import BaselineError, Configuration, kill_mutant
from mutants import Mutant
from report import REQUIRED_SCORE, Key, Report, parse_labels

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
COPIED_DIRECTORIES = ["examples/scalar", "kernel_api", "variable_ops"]
MUTATED_FILES = [
    "examples/scalar/backend.h",
    "kernel_api/variables.h",
    "variable_ops/**/*.h",
    "variable_ops/**/*.inc",
]
TOP_HEADERS = ["examples/scalar/backend.h", "variable_ops/register.h"]
NAMESPACES = ["scalar", "tenon::plugin"]
# The second one takes the paths that a plugin takes inside TensorFlow.
ENVIRONMENTS = {"tenon": {}, "tensorflow": {"TENON_MUTANT_HIDE_EXTENSION": "1"}}


def build_plugin(prefix: Path, tree: Path, plugin: Path) -> dict[int, Mutant]:
    """Copies the sources to `tree`, instruments them there, and returns the mutants by id."""
    for directory in COPIED_DIRECTORIES:
        shutil.copytree(ROOT / directory, tree / directory)
    sources = read_sources([path for pattern in MUTATED_FILES for path in tree.glob(pattern)])
    compiler = [*get_compiler_command(prefix), "-I", str(tree.parent)]
    mutants = collect_mutants(compiler, sources, [tree / name for name in TOP_HEADERS], NAMESPACES)
    print(f"Compiling {len(mutants)} mutants", file=sys.stderr)
    flags = [
        *("-O1", "-fPIC", "-shared", "-static-libstdc++", "-static-libgcc"),
        f"-Wl,--version-script={ROOT / 'tools/plugin.lds'}",
    ]
    command = [*compiler, *flags, str(HERE / "plugin.cc"), "-o", str(plugin)]
    compiled = compile_mutants(command, sources, mutants)
    print(f"{len(mutants) - len(compiled)} do not compile, and do not count", file=sys.stderr)
    return compiled


def run_mutants(arguments: argparse.Namespace, directory: Path) -> Report:
    labels = parse_labels((HERE / "labels.tsv").read_text())
    tree, plugin = directory / "tenon", directory / "libmutants.so"
    keys: dict[int, Key] = {
        mutant_id: (str(Path(mutant.path).relative_to(tree)), mutant.function, mutant.description)
        for mutant_id, mutant in build_plugin(arguments.prefix, tree, plugin).items()
    }

    def is_selected(key: Key) -> bool:
        return fnmatch.fnmatchcase(f"{key[0]}:{key[1]}", arguments.filter)

    keys = {mutant_id: key for mutant_id, key in keys.items() if is_selected(key)}
    if not keys:
        raise ValueError(f"no mutant's FILE:FUNCTION matches --filter {arguments.filter}")

    def run_baseline(name: str) -> Configuration:
        return Configuration(
            [arguments.driver, plugin], ENVIRONMENTS[name], directory / f"{name}_run"
        )

    results = {}
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        print("Recording which cases reach each mutant", file=sys.stderr)
        configurations = list(pool.map(run_baseline, ENVIRONMENTS))

        def run_mutant(mutant_id: int) -> str | None:
            return kill_mutant(mutant_id, configurations, is_labelled=keys[mutant_id] in labels)

        failures = pool.map(run_mutant, keys)
        for key, failing_case in zip(keys.values(), failures, strict=True):
            results[key] = failing_case
            if arguments.verbose:
                print(failing_case or "no failure", *key, sep="\t", file=sys.stderr)
            elif len(results) % 50 == 0:
                print(f"Ran {len(results)} of {len(keys)}", file=sys.stderr)
    return Report(results, {key: label for key, label in labels.items() if is_selected(key)})


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev mutate", description=__doc__)
    parser.add_argument("--driver", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--prefix", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument(
        "--filter", default="*", metavar="GLOB", help="run the mutants whose FILE:FUNCTION matches"
    )
    parser.add_argument(
        "--verbose", action="store_true", help="print each mutant with the case that it fails"
    )
    arguments = parser.parse_args()
    try:
        with tempfile.TemporaryDirectory() as directory:
            report = run_mutants(arguments, Path(directory))
    except (BaselineError, BuildError, ValueError) as error:
        print(f"./dev mutate: {error}", file=sys.stderr)
        return 2
    print(report.format())
    return 0 if report.compute_score() >= REQUIRED_SCORE else 1


if __name__ == "__main__":
    sys.exit(main())
