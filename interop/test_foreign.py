"""A plugin built against TensorFlow's own headers, in Tenon's host."""

import functools
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tensorflow as tf
import tensorflow_names
from programs import COMPILER, HERE, OURS, main_printing_types, run_cpp

THEIRS = Path(tf.sysconfig.get_include())
LIBRARIES = Path(tf.sysconfig.get_lib())
HOST = Path(os.environ["TENON_DIST"], "lib/libtenon.so")
FRAMEWORK = LIBRARIES / "libtensorflow_framework.so.2"
LINKS = {
    "framework": [FRAMEWORK],
    "pywrap": [LIBRARIES / "python/_pywrap_tensorflow_internal.so"],
    "versioned": [LIBRARIES / "libtensorflow_cc.so.2", FRAMEWORK],
    "undefined": ["-Wl,-z,lazy"],
    "undefined_now": ["-Wl,-z,now"],
}
HEADERS = [
    "kernels.h",
    "kernels_experimental.h",
    "logging.h",
    "ops.h",
    "tf_buffer.h",
    "tf_datatype.h",
    "tf_status.h",
    "tf_tensor.h",
    "tf_tstring.h",
    "experimental/grappler/grappler.h",
]
INCLUDES = "".join(
    f'#include "tensorflow/c/{name}"\n' for name in [*HEADERS, "c_api_experimental.h", "env.h"]
)


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("foreign")

    @functools.cache
    def compile_with(macro):
        output = folder / f"{macro}.o"
        sources = sorted((HERE / "foreign").glob("*.cc"))
        flags = ["-std=c++20", "-O2", "-fPIC", "-r", f"-D{macro}", "-isystem", THEIRS]
        subprocess.run([COMPILER, *flags, *sources, "-o", output], check=True)
        return output

    @functools.cache
    def link(way, macro="PLAIN"):
        output = folder / f"{way}_{macro}.so"
        inputs = [compile_with(macro), "-Wl,--no-as-needed", *LINKS[way]]
        subprocess.run([COMPILER, "-shared", *inputs, "-o", output], check=True)
        return output

    return link


@pytest.fixture(scope="module")
def tenon(tmp_path_factory):
    """Runs a copy of the install tree with no environment, so that TensorFlow is out of sight."""
    tree = tmp_path_factory.mktemp("another place")
    for part in ("bin", "lib"):
        shutil.copytree(Path(os.environ["TENON_DIST"], part), tree / part)

    def run(*arguments):
        command = [tree / "bin/tenon", *arguments]
        done = subprocess.run(command, env={}, text=True, capture_output=True, timeout=300)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize(
    ("way", "macro"), [*((way, "PLAIN") for way in LINKS), ("framework", "FAULTING_MEMORY")]
)
def test_it_conforms(build, tenon, way, macro):
    report = tenon("conform", build(way, macro))
    for op in ("AssignVariableOp", "AssignSubVariableOp", "ResourceApplyGradientDescent"):
        assert re.search(rf"^{op} .*\bok\b", report, re.MULTILINE), report


@pytest.mark.parametrize(
    ("way", "macro", "loads"),
    [("pywrap", "PLAIN", True), ("undefined", "PLAIN", False), ("framework", "NO_MEMSET", False)],
)
def test_inspect_foretells_tensorflow(build, tenon, way, macro, loads):
    plugin = build(way, macro)
    findings = json.loads(tenon("inspect", plugin, "--json"))
    assert [kernel["op"] for kernel in findings["kernels"] if not kernel["is_known"]] == ["Neg"]
    assert findings["tensorflow"]["loads"] == loads

    script = "import tensorflow as tf; assert tf.config.list_physical_devices('XPU')"
    environment = os.environ | {"TF_PLUGGABLE_DEVICE_LIBRARY_PATH": str(plugin)}
    done = subprocess.run([sys.executable, "-c", script], env=environment, timeout=300)
    assert (done.returncode == 0) == loads


def test_the_table_of_names_matches_tensorflow():
    installed = tensorflow_names.list_installed_names()
    assert all(len(names) > 100 for names in installed.values())
    table = tensorflow_names.read_table()
    assert {tag: table[tag] for tag in installed} == installed


def functions_in(header):
    code = re.sub(r"//.*", "", header.read_text())
    return set(re.findall(r"^[\w *]*[ *](TF_\w+)\((?!\*)", code, re.MULTILINE))


def test_every_function_is_exported():
    declared = set().union(*(functions_in(THEIRS / "tensorflow/c" / name) for name in HEADERS))
    declared -= {"TF_InitKernel", "TF_InitGraph", "TF_OFFSET_OF_END"}
    assert len(declared) > 150
    nm = COMPILER.with_name(COMPILER.name.replace("g++", "nm"))
    exported = subprocess.check_output([nm, "-Dj", "--defined-only", HOST], text=True).split()
    assert declared - set(exported) == set()


def test_served_signatures_match(tmp_path):
    header = HERE.parent / "host/abi/tensorflow_api.h"
    names = sorted(functions_in(header))
    assert len(names) > 60
    offsets = "".join(
        f'std::printf("%zu\\n", offsetof(TF_InputRange_Args, {member}));'
        for member in ("start", "stop", "status")
    )
    main = main_printing_types(names, offsets)
    ours = run_cpp(f'#include "{header}"\n{main}', OURS, tmp_path)
    assert ours == run_cpp(INCLUDES + main, THEIRS, tmp_path)


def test_strings_suit_tensorflows_inline_code(tmp_path):
    source = f"""
    #include <dlfcn.h>
    #include <cstdio>
    #include <string>
    #include "tensorflow/c/tf_tstring.h"
    #define HOST(name) reinterpret_cast<decltype(&name)>(dlsym(host, #name))
    int main() {{
      void* host = dlopen("{HOST}", RTLD_NOW);
      TF_TString string;
      HOST(TF_StringInit)(&string);
      for (const std::string text : {{std::string(22, 'a'), std::string(23, 'b')}}) {{
        HOST(TF_StringCopy)(&string, text.data(), text.size());
        TF_TString_AppendN(&string, "+", 1);
        std::printf("%s %zu\\n", HOST(TF_StringGetDataPointer)(&string),
                    HOST(TF_StringGetSize)(&string));
      }}
      HOST(TF_StringAssignView)(&string, "view", 4);
      std::printf("%s %zu\\n", TF_TString_GetDataPointer(&string), TF_TString_GetSize(&string));
    }}"""
    assert run_cpp(source, THEIRS, tmp_path) == ["a" * 22 + "+ 23", "b" * 23 + "+ 24", "view 4"]
