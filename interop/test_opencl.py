"""The OpenCL example, built from the installed headers and run on PoCL, a driver for CPUs."""

import json
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from outside import CHECKOUT, INAPPLICABLE_CASE
from programs import run_in_new_process

EXAMPLE = CHECKOUT / "examples/opencl"
OPENCL = Path(sys.prefix)


@pytest.fixture(scope="module")
def plugin(shell, tmp_path_factory):
    folder = tmp_path_factory.mktemp("opencl")
    shutil.copytree(EXAMPLE, folder, dirs_exist_ok=True)
    # The rest of this environment's headers stay out of sight.
    shutil.copytree(OPENCL / "include/CL", folder / "include/CL")
    shell.run(
        """cmake -B build -DCMAKE_BUILD_TYPE=Release -DTenon_DIR="$(tenon path cmake)" \\
            -DOpenCL_INCLUDE_DIR="$PWD/include" -DOpenCL_LIBRARY="$LOADER"
        cmake --build build""",
        folder,
        LOADER=str(OPENCL / "lib/libOpenCL.so"),
    )
    return folder / "build/libtenon_opencl.so"


@pytest.fixture(scope="module")
def pocl(tmp_path_factory):
    return {
        "OCL_ICD_VENDORS": str(OPENCL / "etc/OpenCL/vendors"),
        "POCL_CACHE_DIR": str(tmp_path_factory.mktemp("kernels")),
    }


def test_it_conforms(shell, plugin, pocl):
    shell.run(f"tenon conform {plugin.name} --json report.json", plugin.parent, **pocl)
    (run,) = json.loads((plugin.parent / "report.json").read_text())["runs"]
    assert (run["device"], run["profile"]) == ("OPENCL:0", "tenon")
    applicable = [case for case in run["cases"] if not INAPPLICABLE_CASE.fullmatch(case["name"])]
    unsupported_dtypes = {case.get("dtype") for case in applicable if case["status"] != "passed"}
    assert unsupported_dtypes == {"complex64", "complex128"}


def test_it_works_in_tensorflow(plugin, pocl):
    run_in_new_process(
        *["test_optimizers.py", "test_sparse.py", "test_variables.py", "-k", "not complex"],
        TENON_INTEROP_ONLY="OPENCL",
        TENON_INTEROP_FILE=str(plugin),
        **pocl,
    )


def test_a_process_may_exit_with_work_queued(shell, plugin, pocl, tmp_path):
    program = f"""
import numpy, tenon
tenon.load_plugin({str(plugin)!r})
ones = numpy.ones(1 << 20, "float32")
variable = tenon.Variable(ones, device="OPENCL:0")
variable.assign_add(tenon.tensor(ones, device="OPENCL:0"))
"""
    environment = pocl | {"POCL_CACHE_DIR": str(tmp_path), "PYTHONPATH": str(shell.dist / "python")}
    shell.run(shlex.join([sys.executable, "-c", program]), tmp_path, **environment)


def test_it_says_when_there_is_no_driver(shell, plugin, tmp_path):
    output = shell.run(
        "tenon devices", tmp_path, TENON_PLUGIN_PATH=str(plugin), OCL_ICD_VENDORS=str(tmp_path)
    )
    assert "no OpenCL driver has a device" in output


def test_the_guide_gives_its_size():
    sources = [path for path in EXAMPLE.iterdir() if path.suffix in {".cc", ".cl", ".h"}]
    lines = sum(len(path.read_text().splitlines()) for path in sources)
    assert f" in {lines} lines " in (CHECKOUT / "docs/plugins.md").read_text()
