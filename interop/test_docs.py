"""Runs the code and the commands of the README and the docs, as a reader would.

A page's `python` blocks are one program, its `cpp` blocks one function, and its `sh` blocks one
script. Each runs in a folder that holds `dist/`, `examples/` and `dev`.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from outside import CHECKOUT, FENCE

PAGES = [*sorted(CHECKOUT.glob("*.md")), *sorted(CHECKOUT.glob("docs/*.md"))]
# These build whole projects, in test_new.py and test_builds.py.
TESTED_APART = {"plugins.md", "builds.md"}
HEADERS = ["host/*.h", "session/*.h", "session/checkpoint/*.h"]
CI = {line.strip() for line in (CHECKOUT / ".ci/run").read_text().splitlines()}


# These would take minutes, so they get more arguments. Other tests run all of conformance.
SHORTENED = {
    "./dev tenon conform cpu vulkan": "--filter 'AssignVariableOp/float32/*'",
    "dist/bin/tenon report vulkan --out report": "--cases '*/bool/shapes' --workloads add/16",
    "./dev bench": "add/16",
    "./dev bench --growth": "checkpoint/variables",
    "./dev bench --peers": "add/16",
    "./dev bench --peers --wide --interfaces": "ops/ScatterAdd/float32",
}


def code_of(page, language):
    return "".join(text for tag, text in FENCE.findall(page.read_text()) if tag == language)


def pages_with(language):
    return [page for page in PAGES if page.name not in TESTED_APART and code_of(page, language)]


def name_of(page):
    return page.name


@pytest.fixture
def folder(shell, tmp_path):
    (tmp_path / "dist").symlink_to(shell.dist)
    for name in ("dev", "examples"):
        (tmp_path / name).symlink_to(CHECKOUT / name)
    return tmp_path


def run(command, folder):
    """With this environment's Python and Vulkan driver, but no plugin in TensorFlow."""
    environment = os.environ | {
        "PATH": f"{folder}/dist/bin:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONPATH": f"{folder}/dist/python",
    }
    del environment["TF_PLUGGABLE_DEVICE_LIBRARY_PATH"]
    result = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=900
    )
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("page", pages_with("python"), ids=name_of)
def test_python(page, folder):
    run([sys.executable, "-c", code_of(page, "python")], folder)


@pytest.mark.parametrize("page", pages_with("sh"), ids=name_of)
def test_commands(page, folder):
    """The commands that run the tests cannot run inside them, so CI must have those very lines."""
    lines = [line.partition("  #")[0].strip() for line in code_of(page, "sh").splitlines()]
    others = [" ".join([line, SHORTENED.get(line, "")]).strip() for line in lines if line not in CI]
    run(["bash", "-euo", "pipefail", "-c", "\n".join(others)], folder)


def test_cpp(shell, folder):
    """One program for all pages, since the headers take most of the time to compile."""
    include = shell.dist / "include"
    headers = [path for pattern in HEADERS for path in sorted(include.glob(f"tenon/{pattern}"))]
    source = "#include <iostream>\n"
    source += "".join(f'#include "{path.relative_to(include)}"\n' for path in headers)
    source += "int main() {\n  absl::Status status;\n"
    for page in pages_with("cpp"):
        body = code_of(page, "cpp")
        source += f'#line 1 "{page.name}"\n'
        source += f"status.Update([]() -> absl::Status {{\n{body}return absl::OkStatus(); }}());\n"
    source += '  std::cerr << status << "\\n";\n  return status.ok() ? 0 : 1;\n}\n'
    (folder / "pages.cc").write_text(source)
    shell.run(
        "g++ -std=c++20 -DNDEBUG -I dist/include pages.cc -o pages -Wl,--as-needed "
        "dist/lib/lib{tenon_session.so,tenon.so,absl_*.so.*,stdc++.so.6} "
        '-Wl,-rpath,"$PWD/dist/lib"',
        folder,
    )
    run(["./pages"], folder)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_no_block_escapes(page):
    blocks = re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)
    if page.name not in TESTED_APART:
        assert {language for language, _ in blocks} <= {"", "cpp", "python", "sh"}
    plain = "".join(text for language, text in blocks if not language)
    assert not re.findall(
        r"^(?:\$|\./dev|\S*tenon|python|pip|export) (?!validation).*", plain, re.M
    )


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links(page):
    prose = FENCE.sub("", page.read_text())
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
