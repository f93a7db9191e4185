"""Plugins with several devices, in both hosts."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from outside import TOOLS
from programs import COMPILER, OURS, run_python

# Device 1 of its three fails to open.
PLUGIN_SOURCE = """
#include "tenon/examples/scalar/backend.h"
#include "tenon/kernel_api/plugin.h"
#include "tenon/variable_ops/register.h"

using namespace tenon::plugin;

struct FloatBackend : scalar::Backend {
  static constexpr tenon::DTypeSet kDTypes = {tenon::DType::kFloat};
  explicit FloatBackend(int ordinal) : ordinal(ordinal) {}
  Description Describe() const override { return {Text("unit ", ordinal), "Tenon"}; }
  int ordinal;
};

struct ThreeDevicePlatform : Platform {
  Result<int> Discover() override { return 3; }
  Result<std::unique_ptr<Device>> Open(int ordinal) override {
    if (ordinal == 1) return Error(TF_UNAVAILABLE, "another process holds it");
    return {std::make_unique<FloatBackend>(ordinal)};
  }
};

TN_DEFINE_PLUGIN("TRIPLE", ThreeDevicePlatform, RegisterVariableOps<FloatBackend>)
"""
LIST_IN_TENON = """
import sys, tenon
print([(device.name, device.hardware) for device in tenon.load_plugin(sys.argv[1])])
"""
ADD_IN_TENSORFLOW = """
import sys, tenon, tensorflow as tf
names = tenon.tensorflow.load(sys.argv[1])
value = tf.constant([1.0])
for name in names:
    with tf.device(name):
        value = tf.Variable([1.0]).assign_add(value).read_value()
print(names, value.numpy())
"""


@pytest.fixture(scope="module")
def plugin_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("plugin") / "libtriple.so"
    flags = ["-std=c++20", "-shared", "-fPIC", "-fvisibility=hidden", "-I", OURS, "-o", path]
    subprocess.run([COMPILER, *flags, "-x", "c++", "-"], input=PLUGIN_SOURCE, text=True, check=True)
    return path


@pytest.fixture(scope="module")
def two_driver_files(tmp_path_factory):
    """A value for VK_DRIVER_FILES: lavapipe, and a copy of its library and manifest."""
    directory = tmp_path_factory.mktemp("driver")
    manifest_path = TOOLS / "share/vulkan/icd.d/lvp_icd.x86_64.json"
    manifest = json.loads(manifest_path.read_text())
    for dependency in (TOOLS / "lib").glob("lib*.so.*"):  # The library's RPATH is $ORIGIN.
        (directory / dependency.name).symlink_to(dependency)
    library = shutil.copy(manifest["ICD"]["library_path"], directory / "libvulkan_copy.so")
    manifest["ICD"]["library_path"] = str(library)
    (directory / "copy.json").write_text(json.dumps(manifest))
    return f"{manifest_path}:{directory / 'copy.json'}"


def test_an_unavailable_device_is_omitted_in_tenon(plugin_file):
    result = run_python("-c", LIST_IN_TENON, plugin_file)
    assert result.stdout == "[('TRIPLE:0', 'unit 0'), ('TRIPLE:2', 'unit 2')]\n"
    assert "cannot open TRIPLE:1: another process holds it" in result.stderr


def test_an_unavailable_device_is_omitted_in_tensorflow(plugin_file):
    result = run_python("-c", ADD_IN_TENSORFLOW, plugin_file)
    assert result.stdout == "['TRIPLE:0', 'TRIPLE:1'] [3.]\n"
    assert "device 1 is skipped" in result.stderr and "another process holds it" in result.stderr


def test_the_environment_chooses_the_visible_devices(plugin_file):
    result = run_python("-c", LIST_IN_TENON, plugin_file, TENON_TRIPLE_VISIBLE_DEVICES="2,0")
    assert result.stdout == "[('TRIPLE:0', 'unit 2'), ('TRIPLE:1', 'unit 0')]\n"
    assert result.stderr == ""
    result = run_python("-c", ADD_IN_TENSORFLOW, plugin_file, TENON_TRIPLE_VISIBLE_DEVICES="2")
    assert result.stdout == "['TRIPLE:0'] [2.]\n"


def test_two_vulkan_devices_conform(two_driver_files, tmp_path):
    command = [Path(os.environ["TENON_DIST"], "bin/tenon"), "conform", "vulkan"]
    environment = os.environ | {"VK_DRIVER_FILES": two_driver_files}
    for pattern, case_count in [("*/peer-*", 3), ("*/two-devices", 1), ("*/device-loss-*", 2)]:
        report = tmp_path / f"{case_count}.json"
        arguments = ["--filter", pattern, "--json", report]
        subprocess.run([*command, *arguments], env=environment, check=True)
        (run,) = json.loads(report.read_text())["runs"]
        assert [case["status"] for case in run["cases"]] == ["passed"] * case_count


def test_mirrored_strategy_on_two_vulkan_devices(two_driver_files):
    arguments = ["--noconftest", "-p", "no:cacheprovider", "own_process/mirrored.py"]
    run_python("-m", "pytest", *arguments, VK_DRIVER_FILES=two_driver_files)
