"""A user's shell, with a copy of the install tree and the system's compiler, but no checkout."""

import os
import re
import shlex
import shutil
import subprocess
import textwrap
from pathlib import Path

CHECKOUT = Path(__file__).parent.parent
TOOLS = Path(os.environ["TENON_PREFIX"])
CLANG = str(TOOLS / "bin/clang++-22")

FENCE = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"(?://|#) ([\w.]+)(, at the end|, in place of its last line)?\n")
REFERENCE_FORM = r"Assign(Add|Sub)?|(Sparse)?Apply\w+|Scatter\w+|StridedSliceAssign"
# The cases that do not apply to an SDK plugin with one device: those of the reference forms, of
# optional callbacks, and of two devices.
INAPPLICABLE_CASE = re.compile(
    f"({REFERENCE_FORM})/.*|.*/(unified-memory|timers|peer-.*|two-devices)"
)


class Shell:
    def __init__(self, home):
        self.home = home
        self.dist = home / "installed here"
        shutil.copytree(os.environ["TENON_DIST"], self.dist)
        programs = home / "bin"
        programs.mkdir()
        for name in ("cmake", "ctest", "ninja"):
            (programs / name).symlink_to(TOOLS / "bin" / name)

        # This Bazel works only from its own output root. It leaves no server, and cannot download.
        (home / ".bazelrc").write_text("common --repository_disable_download --color=no\n")
        bazel = [TOOLS / "bin/bazel-real", f"--output_user_root={TOOLS}/share/bazel", "--batch"]
        (programs / "bazel").write_text(
            f"#!/bin/sh\nexport JAVA_HOME={shlex.quote(f'{TOOLS}/lib/jvm')}\n"
            f'exec {shlex.join(map(str, bazel))} --output_base="$PWD.out" "$@"\n'
        )
        (programs / "bazel").chmod(0o755)
        self.environment = {
            "CMAKE_GENERATOR": "Ninja",
            "CXX": "g++",
            "HOME": str(home),
            "PATH": f"{self.dist}/bin:{programs}:/usr/bin:/bin",
            "USER": "user",
        }

    def run(self, script, folder, status=0, **environment):
        """Runs a script in `folder`, up to a command that fails, and returns what it printed."""
        result = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=folder,
            env=self.environment | environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
        )
        assert result.returncode == status, result.stdout
        return result.stdout


def script_of(page):
    """What a reader of a page would do, as a script.

    A `sh` block is run. Any other block in a language either starts with a comment that names the
    file to put it in, or is an excerpt from an example, which other tests build and run.
    """
    script = ""
    for language, text in FENCE.findall(page.read_text()):
        if language == "sh":
            script += text
        elif named := FILE_NAME.match(text):
            file, how = named.groups()
            if how == ", in place of its last line":
                script += f"sed -i '$d' {file}\n"
            script += f"printf %s {shlex.quote(text)} {'>>' if how else '>'}{file}\n"
        else:
            assert is_excerpt(text), f"{page.name} quotes code that no example has:\n{text}"
    return script


def is_excerpt(text):
    forms = [text, textwrap.indent(text, "  ")]
    files = [
        path for path in (CHECKOUT / "examples").rglob("*") if path.suffix in {".c", ".cc", ".inc"}
    ]
    return any(form in file.read_text() for file in files for form in forms)


def passed_cases(output):
    """For each run of the conformance suite that printed `output` and had no failure."""
    return [int(count) for count in re.findall(r"^(\d+) passed, 0 failed", output, re.MULTILINE)]
