"""State above half of a device's memory, and devices whose addresses are handles.

Each test runs in a process of its own, so that other tests do not see these plugins.
"""

import os
from pathlib import Path

import pytest
from support import run_script

PRELUDE = """
import os, pathlib
import numpy as np, pytest, tenon
tenon.load_plugin(os.environ["PLUGIN"])
directory = pathlib.Path(os.environ["DIRECTORY"])

def make_sequence(mebibytes, first):
    return np.arange(mebibytes << 18, dtype="f4").reshape(-1, 64) + first

def assert_equal(actual, expected):
    assert np.array_equal(np.asarray(actual), expected)
"""


def run_with_plugin(plugin, directory, script):
    run_script(PRELUDE, script, PLUGIN=Path(os.environ[plugin]).resolve(), DIRECTORY=directory)


def test_a_large_table_is_read_assigned_and_restored_after_a_gather(tmp_path):
    script = """
        table = tenon.Variable(make_sequence(10, 0), device="LIMITED:0")
        tenon.raw_ops.ResourceGather(resource=table, indices=[3])
        snapshot = table.read()
        tenon.save_checkpoint(directory / "model", {"table": table})
        table.assign(make_sequence(10, 1))
        assert_equal(table, make_sequence(10, 1))
        tenon.raw_ops.AssignVariableOp(resource=table, value=make_sequence(10, 2)[::-1])
        assert_equal(table, make_sequence(10, 2)[::-1])
        assert_equal(snapshot, make_sequence(10, 0))
        tenon.assign_from_checkpoint(directory / "model", {"table": table})
        assert_equal(table, make_sequence(10, 0))
        """
    run_with_plugin("LIMITED_MEMORY", tmp_path, script)


def test_weights_and_slots_are_restored_and_a_corrupt_checkpoint_changes_nothing(tmp_path):
    script = """
        weights = [tenon.Variable(make_sequence(1, i), device="LIMITED:0") for i in range(4)]
        adam = tenon.optimizers.Adam(weights, 0.5)
        items = {f"w{i}": weight for i, weight in enumerate(weights)} | {"adam": adam}

        def step_and_read():
            adam.step([make_sequence(1, -7)] * len(weights))
            return np.stack([np.asarray(weight) for weight in weights])

        step_and_read()
        tenon.save_checkpoint(directory / "model", items)
        second, third = step_and_read(), step_and_read()
        tenon.assign_from_checkpoint(directory / "model", items)
        assert_equal(step_and_read(), second)

        data_file = max(directory.glob("model.data-*"), key=lambda file: file.stat().st_size)
        contents = bytearray(data_file.read_bytes())
        contents[-1] ^= 1
        data_file.write_bytes(contents)
        with pytest.raises(tenon.Error) as caught:
            tenon.assign_from_checkpoint(directory / "model", items)
        assert caught.value.code == "DATA_LOSS"
        assert_equal(step_and_read(), third)
        """
    run_with_plugin("LIMITED_MEMORY", tmp_path, script)


def test_a_session_reads_assigns_resets_and_restores_a_large_variable(tmp_path):
    script = """
        graph = tenon.Graph()
        table = tenon.VariableScope(graph).create("table", initializer=make_sequence(10, 0))
        value = graph.add("Placeholder", name="value", dtype="float32")
        assign = graph.add("AssignVariableOp", [table, value])
        session = tenon.Session(graph, "LIMITED:0")
        session.initialize_variables()
        tenon.raw_ops.ResourceGather(resource=session.variable("table"), indices=[3])

        session.run(assign, {value: make_sequence(10, 1)})
        assert_equal(session.run("table"), make_sequence(10, 1))
        tenon.save_checkpoint(directory / "model", session.checkpoint_items())
        session.assign({"table": make_sequence(10, 2)})
        assert_equal(session.run("table"), make_sequence(10, 2))
        session.reset_variables("table")
        assert_equal(session.run("table"), make_sequence(10, 0))
        session.restore(directory / "model")
        assert_equal(session.run("table"), make_sequence(10, 1))
        """
    run_with_plugin("LIMITED_MEMORY", tmp_path, script)


@pytest.mark.parametrize("name", ["model", "model.safetensors"])
def test_a_device_with_handles_takes_any_size(tmp_path, name):
    script = f"""
        transposed = make_sequence(9, 0).T
        variable = tenon.Variable(transposed, device="HANDLES:0")
        tenon.save_checkpoint(directory / "{name}", dict(v=variable))
        variable.assign_add(transposed)
        assert_equal(variable.read().to("HANDLES:1"), 2 * transposed)
        tenon.assign_from_checkpoint(directory / "{name}", dict(v=variable))
        assert_equal(variable, transposed)
        """
    run_with_plugin("HANDLES", tmp_path, script)
