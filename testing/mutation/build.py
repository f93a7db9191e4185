"""Finds the mutants of some headers with Clang, and compiles all of them into one binary."""

import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from instrument import instrument_file
from mutants import Mutant, find_mutants
from syntax import Node, parse_syntax_trees

TRIPLE = "x86_64-conda-linux-gnu"
SWITCH_HEADER = Path(__file__).with_name("switch.h")
DIAGNOSTIC = re.compile(r"^(.+?):(\d+):(\d+): (error|note): ", re.MULTILINE)


class BuildError(Exception):
    pass


def get_compiler_command(prefix: Path) -> list[str]:
    """`prefix` is the environment that environment.yml describes."""
    return [
        str(prefix / "bin/clang++-22"),
        f"--target={TRIPLE}",
        f"--gcc-toolchain={prefix}",
        f"--sysroot={prefix / TRIPLE / 'sysroot'}",
        "-std=c++20",
        "-w",
    ]


def read_sources(paths: Sequence[Path]) -> dict[str, str]:
    # Clang counts offsets in bytes, and Latin-1 has one character for each byte.
    return {str(path): path.read_text("latin-1") for path in paths}


def collect_mutants(
    compiler: Sequence[str],
    sources: Mapping[str, str],
    headers: Sequence[Path],
    namespaces: Sequence[str],
) -> list[Mutant]:
    """Parses `headers`, which must include all of `sources`, and reads only `namespaces`."""
    flags = ["-fsyntax-only", "-x", "c++", "-Xclang", "-ast-dump=json", "-Xclang"]
    trees: list[Node] = []
    for namespace in namespaces:
        result = subprocess.run(
            [*compiler, *flags, f"-ast-dump-filter={namespace}", "-"],
            input="".join(f'#include "{header}"\n' for header in headers),
            capture_output=True,
            text=True,
        )
        if result.returncode != 0:
            raise BuildError(f"the original sources do not compile:\n{result.stderr}")
        trees += parse_syntax_trees(result.stdout)
    return find_mutants(trees, sources)


def compile_mutants(
    command: Sequence[str], sources: Mapping[str, str], mutants: Sequence[Mutant]
) -> dict[int, Mutant]:
    """Overwrites `sources` with instrumented text, and runs the compiler `command`.

    Returns the mutants that compile, by id. Those that cause an error are left out of the next try.
    """
    remaining = dict(enumerate(mutants))
    flags = ["-include", str(SWITCH_HEADER), "-ferror-limit=0", "-fno-caret-diagnostics"]
    while True:
        files = {}
        for path, text in sources.items():
            own_mutants = {key: mutant for key, mutant in remaining.items() if mutant.path == path}
            files[path] = instrument_file(text, own_mutants)
            Path(path).write_text(files[path].text, "latin-1")
        result = subprocess.run([*command, *flags], capture_output=True, text=True)
        if result.returncode == 0:
            return remaining

        # An error in a library's template is located by the first of its notes that is in a switch.
        invalid_ids = set()
        is_located = True
        for path, line, column, severity in DIAGNOSTIC.findall(result.stderr):
            is_located = is_located and severity != "error"
            if not is_located and path in files:
                mutant_id = files[path].find_mutant_at(int(line), int(column))
                if mutant_id is not None:
                    invalid_ids.add(mutant_id)
                    is_located = True
        if not invalid_ids:
            raise BuildError(f"no mutant explains the compiler's errors:\n{result.stderr}")
        remaining = {key: mutant for key, mutant in remaining.items() if key not in invalid_ids}
