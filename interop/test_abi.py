"""Our headers against TensorFlow's, and each plugin in a process of its own."""

import re
import subprocess

import pytest
import tensorflow as tf
from programs import COMPILER, HERE, OURS, main_printing_types, run_cpp, run_in_new_process

THEIR_HEADERS = """
#include "tensorflow/c/experimental/stream_executor/stream_executor.h"
#include "tensorflow/c/kernels.h"
#include "tensorflow/c/kernels_experimental.h"
#include "tensorflow/c/ops.h"
"""


def test_struct_layouts_match(tmp_path):
    layout = (HERE.parent / "kernel_api/c/layout.inc").read_text()
    source = f"""{THEIR_HEADERS}
    #include <cstdio>
    #define TN_VALUE(actual, expected) std::puts((actual) == (expected) ? "ok" : #actual);
    #define TN_SIZE TN_VALUE
    #define TN_OFFSET(type, member, bytes) TN_VALUE(offsetof(type, member), bytes)
    int main() {{
    {layout}
    }}"""
    checks = len(re.findall(r"^TN_", layout, re.MULTILINE))
    assert checks > 100
    assert run_cpp(source, tf.sysconfig.get_include(), tmp_path) == ["ok"] * checks


def test_function_signatures_match(tmp_path):
    bind = (OURS / "tenon/kernel_api/c/bind.h").read_text()
    names = re.findall(r"X\((TF_\w+)\)", bind)
    assert len(names) > 50
    main = main_printing_types(names)
    ours = run_cpp('#include "tenon/kernel_api/c/bind.h"\n' + main, OURS, tmp_path)
    assert ours == run_cpp(THEIR_HEADERS + main, tf.sysconfig.get_include(), tmp_path)


def compile_with_both_headers(source, *flags):
    includes = ["-I", OURS, "-isystem", tf.sysconfig.get_include()]
    command = [COMPILER, "-std=c++20", "-Wall", "-Werror", *includes, "-x", "c++", "-", *flags]
    subprocess.run(command, input=source, text=True, check=True)


def test_our_headers_compile_before_tensorflows():
    source = '#include "tenon/kernel_api/context.h"\n' + THEIR_HEADERS
    compile_with_both_headers(source + "static_assert(TN_USE_TENSORFLOW_HEADERS);", "-fsyntax-only")


def test_a_plugin_that_includes_tensorflows_headers_first_works_in_both_hosts(tmp_path):
    plugin = tmp_path / "libscalar.so"
    source = THEIR_HEADERS + (HERE.parent / "examples/scalar/plugin.cc").read_text()
    source = source.replace("<scalar::Backend>", "<FloatBackend>").replace(
        "TN_DEFINE_PLUGIN",
        """struct FloatBackend : scalar::Backend {
          static constexpr tenon::DTypeSet kDTypes = {tenon::DType::kFloat};
        };
        TN_DEFINE_PLUGIN""",
    )
    source = source.replace("scalar::Platform<>", "scalar::Platform<FloatBackend>")
    exports = f"-Wl,--no-undefined,--version-script={OURS}/tenon/plugin.lds"
    compile_with_both_headers(source, "-shared", "-fPIC", exports, "-ldl", "-o", plugin)

    tenon = OURS.parent / "bin/tenon"
    subprocess.run([tenon, "conform", plugin, "--filter", "Assign*/float32/*"], check=True)
    run_in_new_process(
        "test_variables.py",
        "-k",
        "float32",
        TENON_INTEROP_ONLY="SCALAR",
        TENON_INTEROP_FILE=str(plugin),
    )


def test_op_definitions_match():
    """docs/ops.md is generated from the host's definitions."""
    from tensorflow.python.framework import op_def_registry

    compared = 0
    for entry in (HERE.parent / "docs/ops.md").read_text().split("\n### ")[1:]:
        name = entry.split()[0]
        if name.endswith("List") or name == "ResourceApplyAdamW":
            continue
        theirs = op_def_registry.get(name)
        for label, items in [
            ("Inputs", theirs.input_arg),
            ("Outputs", theirs.output_arg),
            ("Attributes", theirs.attr),
        ]:
            line = "".join(re.findall(f"^- {label}: .*", entry, re.MULTILINE))
            assert re.findall(r"`(\w+):", line) == [item.name for item in items], name
        for attribute in theirs.attr:
            if attribute.type == "bool":
                assert f"{attribute.name}: bool = {attribute.default_value.b}".lower() in entry
        compared += 1
    assert compared == 98


def test_both_plugins_have_devices(device):
    assert f"/device:{device}" in [found.name for found in tf.config.list_logical_devices()]


@pytest.mark.parametrize("device_type", ["EIGEN", "VULKAN"])
def test_each_plugin_alone(device_type):
    run_in_new_process("test_variables.py", TENON_INTEROP_ONLY=device_type)


def test_tensorflow_survives_having_no_vulkan_driver():
    run_in_new_process("test_variables.py", "-k", "EIGEN and float32", VK_DRIVER_FILES="/none")
