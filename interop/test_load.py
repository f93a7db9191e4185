"""All that starts with tenon.tensorflow.load, and so needs a TensorFlow that has not run yet."""

import re

import pytest
from programs import run_python


@pytest.mark.parametrize("name", ["loading", "keras_models"])
def test_in_its_own_process(name):
    run_python("-m", "pytest", "--noconftest", "-p", "no:cacheprovider", f"own_process/{name}.py")


@pytest.mark.parametrize(("plugin", "device_type"), [("cpu", "EIGEN"), ("vulkan", "VULKAN")])
def test_two_parameter_servers_reach_the_result_of_one_process(plugin, device_type):
    output = run_python("../examples/parameter_servers/main.py", plugin).stdout
    for task, name in enumerate(["table", "weights"]):
        assert f"{name}:0 is on /job:ps/replica:0/task:{task}/device:{device_type}:0" in output
    first, last = map(float, re.search(r"from (\S+) to (\S+),", output).groups())
    assert last < first / 10
