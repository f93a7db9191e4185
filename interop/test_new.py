"""From an empty folder to a working plugin, with `tenon new` and the guide."""

import re
import resource

import pytest
from outside import CHECKOUT, CLANG, INAPPLICABLE_CASE, passed_cases, script_of
from programs import run_in_new_process


def cpu_seconds_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@pytest.fixture(scope="module")
def applicable_case_count(shell):
    """A new plugin has no queue, so it also has no device loss to test."""
    names = shell.run("tenon conform --list", shell.home).splitlines()
    return sum(
        not INAPPLICABLE_CASE.fullmatch(name) and "/device-loss-" not in name for name in names
    )


@pytest.mark.parametrize("compiler", ["g++", CLANG], ids=["gcc", "clang"])
def test_a_new_plugin_builds_conforms_and_trains(shell, tmp_path, applicable_case_count, compiler):
    configure, build, conform = shell.run("tenon new acme", tmp_path).splitlines()[-3:]
    project = tmp_path / "acme"

    # Unlike the clock, this does not depend on what else the machine is doing.
    start = cpu_seconds_of_children()
    shell.run(f"{configure}; {build}", tmp_path, CXX=compiler, CXXFLAGS="-Wall -Werror")
    assert cpu_seconds_of_children() - start < 60

    assert passed_cases(shell.run(conform, tmp_path)) == [applicable_case_count]
    symbols = shell.run("nm -D --defined-only --format=just-symbols build/libacme.so", project)
    assert symbols.split() == ["SE_InitPlugin", "TF_InitKernel"]
    assert "libstdc++" not in shell.run("readelf --dynamic build/libacme.so", project)
    run_in_new_process(
        "test_optimizers.py",
        TENON_INTEROP_ONLY="ACME",
        TENON_INTEROP_FILE=str(project / "build/libacme.so"),
    )


def test_the_readme_of_a_new_project(shell, tmp_path):
    """The folder's name has a space, and the type's is that of a target of CMake's own."""
    shell.run("tenon new 'my device' --type test", tmp_path)
    project = tmp_path / "my device"
    output = shell.run(script_of(project / "README.md"), project)
    assert "100% tests passed" in output
    assert "//:conformance" in output and "1 test passes" in output
    assert "libstdc++" not in shell.run("readelf --dynamic bazel-bin/libtest.so", project)


def test_the_guide(shell, tmp_path):
    output = shell.run(script_of(CHECKOUT / "docs/plugins.md"), tmp_path)
    assert len(passed_cases(output)) == 4
    assert re.search(r"^ResourceDecay +- +- +ok +-$", output, re.MULTILINE)


@pytest.mark.parametrize(
    ("device_type", "message"), [("CPU", "keeps that device type"), ("Acme2", "only A to Z")]
)
def test_a_bad_device_type_does_not_compile(shell, tmp_path, device_type, message):
    (tmp_path / "plugin.cc").write_text(
        f'#include "tenon/kernel_api/plugin.h"\nTN_DEFINE_PLUGIN("{device_type}", Mine, Register)\n'
    )
    command = 'g++ -std=c++20 -fsyntax-only -Wfatal-errors -I "$(tenon path include)" plugin.cc'
    assert message in shell.run(command, tmp_path, status=1)
