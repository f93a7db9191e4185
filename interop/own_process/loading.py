"""tenon.tensorflow.load, in a TensorFlow that has not started. These run in order."""

import ctypes
import shutil
import subprocess
import tempfile
from pathlib import Path

import keras
import numpy as np
import pytest
import tenon
import tensorflow as tf
from programs import COMPILER, HERE, OURS
from tenon.tensorflow import load

PLUGINS = OURS.parent / "lib/tenon"
C_PLUGIN = (HERE.parent / "examples/c/plugin.c").read_text()


def compile_c(source, output, *flags):
    command = [COMPILER, "-shared", "-fPIC", "-I", OURS, "-x", "c", "-", "-o", output, *flags]
    subprocess.run(command, input=source, text=True, check=True)
    return output


def assert_refused(plugin, code, cause):
    with pytest.raises(tenon.Error, match=f"into TensorFlow: .*{cause}") as caught:
        load(plugin)
    assert caught.value.code == code


def physical_types():
    return {device.device_type for device in tf.config.list_physical_devices()}


@pytest.mark.parametrize("plugin", ["opencl", "", PLUGINS])
def test_what_is_no_file_is_refused(plugin):
    assert_refused(plugin, "NOT_FOUND", "a file, 'cpu' or 'vulkan'")


def test_a_truncated_file_is_refused(tmp_path):
    (tmp_path / "cut.so").write_bytes((PLUGINS / "libtenon_cpu.so").read_bytes()[:20_000])
    assert_refused(tmp_path / "cut.so", "INVALID_ARGUMENT", "truncated")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("void Other(void) {}", "no entry point"),
        ("void SE_InitPlugin(void) { __builtin_abort(); }", "SIGABRT"),
        ("void SE_InitPlugin(void) {}", "callback .* is null"),
    ],
)
def test_a_plugin_that_would_abort_tensorflow_is_refused(source, cause, tmp_path):
    assert_refused(compile_c(source, tmp_path / "bad.so"), "INVALID_ARGUMENT", cause)


def compile_linked_plugin(body, output):
    """Builds a plugin that has no device, and whose TF_InitKernel has this C body."""
    source = f"""
    #include "tenon/kernel_api/c/ops.h"
    void TF_InitKernel(void) {{ {body} }}
    """
    framework = Path(tf.sysconfig.get_lib(), "libtensorflow_framework.so.2")
    return compile_c(source, output, "-x", "none", framework)


def test_load_rejects_a_redefined_standard_op(tmp_path):
    body = 'TF_RegisterOpDefinition(TF_NewOpDefinitionBuilder("Relu"), TF_NewStatus());'
    plugin = compile_linked_plugin(body, tmp_path / "relu.so")
    assert_refused(plugin, "INVALID_ARGUMENT", "aborts TensorFlow: Relu")


def test_tensorflow_decides_on_imports_outside_its_c_api(tmp_path):
    def compile_importer(symbol):
        body = f"extern char {symbol}; volatile char first_byte = {symbol};"
        return compile_linked_plugin(body, tmp_path / f"{symbol}.so")

    stale_plugin = compile_importer("_ZN10tensorflow7RemovedEv")
    assert_refused(stale_plugin, "INVALID_ARGUMENT", "undefined symbol: _ZN10tensorflow7RemovedEv")
    assert load(compile_importer("_ZN10tensorflow10OpRegistry6GlobalEv")) == []


def test_load_rejects_a_device_that_fails_to_open(tmp_path):
    source = C_PLUGIN.replace("PLAIN_C", "BUSY").replace(
        "functions->create_device = CreateDevice;", "functions->create_device = FailToCreateDevice;"
    )
    failing_callback = """
    static void FailToCreateDevice(const SP_Platform* platform, SE_CreateDeviceParams* params,
                             TF_Status* status) {
      host.TF_SetStatus(status, TF_UNAVAILABLE, "it is in use");
    }
    """
    source = source.replace("static bool is_bound;", "static bool is_bound;" + failing_callback)
    plugin = compile_c(source, tmp_path / "busy.so", "-ldl")
    assert_refused(plugin, "INVALID_ARGUMENT", "cannot open BUSY:0: it is in use")


def test_misaligned_memory_is_refused_from_2_22(monkeypatch, tmp_path):
    source = C_PLUGIN.replace("PLAIN_C", "LOOSE").replace("&memory, 256,", "&memory, 16,")
    plugin = compile_c(source, tmp_path / "loose.so", "-ldl")
    monkeypatch.setattr(tf, "__version__", "2.22.0-rc1")
    assert_refused(plugin, "INVALID_ARGUMENT", "host_memory_allocate is not aligned")


def test_a_plugin_without_devices_says_why(monkeypatch):
    monkeypatch.setenv("VK_DRIVER_FILES", "/none")
    assert_refused("vulkan", "UNAVAILABLE", "no devices.*driver")


def test_a_tensorflow_without_the_variable_api_is_refused(monkeypatch):
    other_library = ctypes.CDLL("libm.so.6")
    monkeypatch.setattr(ctypes, "CDLL", lambda *_, **__: other_library)
    assert_refused("cpu", "UNIMPLEMENTED", "variable API. Install TensorFlow")


def test_a_plugin_loads_after_tenon_has_used_it_and_leaves_no_file(monkeypatch, tmp_path):
    tenon.Variable(np.float32([1]), device="VULKAN:0")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert load("vulkan") == ["VULKAN:0"]
    assert not list(tmp_path.iterdir())


def test_loading_again_does_nothing(tmp_path):
    (tmp_path / "link.so").symlink_to(PLUGINS / "libtenon_vulkan.so")
    assert load("vulkan") == load(tmp_path / "link.so") == ["VULKAN:0"]


def test_another_file_with_the_same_device_type_is_refused(tmp_path):
    assert load("cpu") == ["EIGEN:0"]
    other = shutil.copy(PLUGINS / "libtenon_cpu.so", tmp_path)
    assert_refused(other, "ALREADY_EXISTS", "devices of type EIGEN")


def test_a_plugin_finds_libraries_relative_to_itself(tmp_path):
    for folder in "a place/lib", "helpers":
        (tmp_path / folder).mkdir(parents=True)
    compile_c("void Help(void) {}", tmp_path / "helpers/libhelp.so")
    flags = [f"-L{tmp_path}/helpers", "-Wl,--no-as-needed,-rpath,$ORIGIN/../../helpers", "-lhelp"]
    plugin = compile_c(C_PLUGIN, tmp_path / "a place/lib/plain.so", *flags, "-ldl")
    assert load(plugin) == ["PLAIN_C:0"]
    tenon.load_plugin(plugin)


def plugin_with_own_op(device_type, folder):
    source = C_PLUGIN.replace("PLAIN_C", device_type).replace("TF_InitKernel(", "InitKernels(")
    source += """
    void TF_InitKernel(void) {
      InitKernels();
      TF_OpDefinitionBuilder* op = host.TF_NewOpDefinitionBuilder("OwnOp");
      host.TF_OpDefinitionBuilderAddInput(op, "resource: resource");
      host.TF_OpDefinitionBuilderAddAttr(op, "dtype: type");
      host.TF_RegisterOpDefinition(op, host.TF_NewStatus());
      Register("OwnOp", NULL, Add);
    }"""
    return compile_c(source, folder / f"{device_type}.so", "-ldl")


def test_a_second_definition_of_an_op_is_refused(tmp_path):
    assert load(plugin_with_own_op("FIRST", tmp_path)) == ["FIRST:0"]
    assert_refused(plugin_with_own_op("SECOND", tmp_path), "ALREADY_EXISTS", "defined OwnOp")


def test_devices_are_physical_only_on_request():
    assert physical_types() == {"CPU"}
    load("cpu", physical=True)
    assert "EIGEN" in physical_types()


@pytest.mark.parametrize("device", ["EIGEN:0", "VULKAN:0", "PLAIN_C:0"])
def test_both_hosts_use_the_plugin(device):
    ours = tenon.Variable(np.float32([1, 2]), device=device)
    with tf.device(device):
        theirs = tf.Variable([10.0, 20.0])
    assert theirs.handle.device.endswith(device)
    theirs.assign_add(ours.read().numpy())
    ours.assign_add(theirs.numpy())
    assert ours.read().numpy().tolist() == [12, 24]


def test_keras_needs_one_argument_once_devices_are_physical():
    def fit(**options):
        model = keras.Sequential([keras.layers.Dense(1)])
        model.compile("sgd", "mse", **options)
        model.fit(np.ones((4, 2)), np.ones(4), verbose=0)

    with pytest.raises(tf.errors.OpError, match="No JIT device"):
        fit()
    fit(jit_compile=False)


def test_after_the_first_op_it_is_too_late_for_a_new_plugin(tmp_path):
    tf.constant(1.0)
    other = shutil.copy(PLUGINS / "libtenon_cpu.so", tmp_path)
    assert_refused(other, "FAILED_PRECONDITION", "too late.*before making any tensor")
    assert load("cpu") == ["EIGEN:0"]
