"""Programs that a test compiles, and tests that it runs in another process."""

import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
OURS = Path(os.environ["TENON_DIST"], "include")
COMPILER = Path(os.environ["TENON_PREFIX"], "bin/x86_64-conda-linux-gnu-g++")


def run_cpp(source, include, folder):
    program = folder / "program"
    command = [COMPILER, "-std=c++20", "-w", "-I", include, "-x", "c++", "-", "-ldl", "-o", program]
    subprocess.run(command, input=source, text=True, check=True)
    return subprocess.check_output([program], text=True).splitlines()


def main_printing_types(names, more=""):
    """C++ that prints the type of each name, and then runs the statements in `more`."""
    lines = "".join(f'std::printf("{n} %s\\n", typeid({n}).name());\n' for n in names)
    return f"#include <cstdio>\n#include <typeinfo>\nint main() {{ {lines}{more} }}"


def run_in_new_process(*arguments, **environment):
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments]
    subprocess.run(command, cwd=HERE, env=os.environ | environment, check=True, timeout=600)


def run_python(*arguments, **environment):
    """Runs Python with the tenon package and no preloaded plugin, and checks its exit status."""
    package = str(Path(os.environ["TENON_DIST"], "python"))
    defaults = {"PYTHONPATH": package, "TF_PLUGGABLE_DEVICE_LIBRARY_PATH": ""}
    result = subprocess.run(
        [sys.executable, "-B", *arguments],
        cwd=HERE,
        env=os.environ | defaults | environment,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result
