"""The binding of graphs, scopes and sessions. session/ tests what they do."""

import numpy as np
import pytest
import tenon
from support import assert_same, fails, run_script
from tenon import Initializer

TEXT_GRAPH = """
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_HALF } } }
node { name: "y" op: "Neg" input: "x" attr { key: "T" value { type: DT_HALF } } }
"""


def test_a_graph_from_a_file_or_from_text(tmp_path):
    (tmp_path / "graph.pbtxt").write_text(TEXT_GRAPH)
    for source in tmp_path / "graph.pbtxt", tenon.Graph.parse(TEXT_GRAPH):
        session = tenon.Session(source, device="EIGEN:0")
        assert session.graph.node_names() == ["x", "y"]
        (y,) = session.run(["y:0"], feeds={"x": [1, 2]})
        assert_same(y, np.array([-1, -2], "f2"))
    with fails("'x': 100000 does not fit in float16"):
        session.run("y", {"x": 100000})


def test_building_and_running(device):
    graph = tenon.Graph()
    w = tenon.VariableScope(graph).create("w", initializer=[1.0, 2.0])
    x = graph.add("Placeholder", name="x", dtype="int32", shape=[None])
    update = graph.add("AssignAddVariableOp", [w, graph.add("Cast", x, DstT=np.float32)])
    session = tenon.Session(graph, device)
    assert session.uninitialized_variables() == ["w"]
    session.initialize_variables()
    assert session.run(update, {x: [10, 20]}) is None
    assert session.run(targets=update, feeds={x: np.ones(2, "i4")}) == []
    assert [value.tolist() for value in session.run(["w", "w:0"])] == [[12, 23]] * 2
    assert session.variable("w").device == device

    session.assign({"w": [5, 6]})
    assert session.variable("w").tolist() == [5, 6]
    session.reset_variables("w")
    assert session.run("w").tolist() == [1, 2]
    assert repr(graph.variable("w")) == "<tenon.VariableInfo 'w' float32[2]>"


COUNTING = """
def counting_graph(limit):
    graph, Node = tenon.Graph(), tenon.Node
    below = [Node("Const", name="limit", value=limit), Node("Less", ["i", "limit"], name="less")]
    graph.add_function("below", "i", below, "less")
    step = [Node("Const", name="one", value=1), Node("AddV2", ["i", "one"], name="sum")]
    graph.add_function("step", ["i"], step, ["sum"])
    graph.add("While", graph.constant(0), name="loop", cond="below", body="step")
    return graph
"""


def test_functions_and_ctrl_c():
    script = """
        import os, signal, threading, tenon
        print(tenon.Session(counting_graph(5)).run("loop").item())
        endless = tenon.Session(counting_graph(2**62))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            endless.run("loop")
        except KeyboardInterrupt:
            print("stopped")
        """
    assert run_script(COUNTING, script) == "5\nstopped\n"


def test_scopes_and_collections():
    graph = tenon.Graph()
    root = tenon.VariableScope(graph, dtype="float64", initializer=Initializer.ones())
    conv1 = root.nested("conv1", kind="model", collections=["mine"])
    assert conv1.create("w", [2]) == conv1.get_or_create("w") == conv1.get("w") == "conv1/w"
    conv1.create("bias", (), trainable=False)
    root.nested("conv10").create("w", [1], initializer=Initializer.he_normal(seed=1))
    root.create("count", [], kind="local", dtype=np.int32)
    with fails("conv1/w", "ALREADY_EXISTS"):
        conv1.create("w", [2])
    with pytest.raises(TypeError, match="no option 'regularizer'"):
        root.create("v", regularizer=abs)

    assert (
        graph.find_variables(scope="conv1") == graph.collection("mine") == ["conv1/w", "conv1/bias"]
    )
    assert graph.find_variables("trainable_variables", name="w", exclude="conv1") == ["conv10/w"]
    assert graph.find_variables(suffix="ias", include=["conv1"]) == ["conv1/bias"]
    assert graph.collection("local_variables") == [graph.find_unique_variable("count")]
    info = graph.variable("conv1/w")
    assert (info.dtype, info.shape, info.is_ref) == (np.float64, (2,), False)

    with fails("global", "NOT_FOUND"):
        graph.get_global_step()
    assert graph.get_or_create_global_step() == graph.get_global_step() == "global_step"
    with fails("conv1/w"):
        graph.check_global_step("conv1/w")


def test_placement():
    graph = tenon.Graph()
    for name in "abc":
        tenon.VariableScope(graph).create(name, [1])
    graph.add("VarHandleOp", name="d", device="/job:ps", dtype="float32", shape=[])
    chooser = tenon.DeviceChooser.round_robin(["EIGEN:0", "VULKAN:0"])
    session = tenon.Session(graph, chooser=chooser, device_map={"/job:ps": "EIGEN:0"})
    assert [session.variable(name).device.type for name in "abcd"] == [
        "EIGEN",
        "VULKAN",
        "EIGEN",
        "EIGEN",
    ]
    chooser = tenon.DeviceChooser.least_loaded(["EIGEN:0", "VULKAN:0"])
    assert [chooser.choose(size).type for size in (9, 1, 1)] == ["EIGEN", "VULKAN", "VULKAN"]


def test_recipes_say_what_they_are():
    initializer, chooser = tenon.Initializer, tenon.DeviceChooser
    for recipe, text in [
        (initializer.ones(), "Initializer constant 1"),
        (initializer.from_tensor("w"), "Initializer from tensor 'w'"),
        (initializer.random_uniform(-1, 2, seed=7), "Initializer uniform from -1 to 2, seed 7"),
        (initializer.random_normal(0, 0.5), "Initializer normal of mean 0 and deviation 0.5"),
        (initializer.he_normal(), "Initializer He normal"),
        (initializer.glorot_uniform(), "Initializer Glorot uniform"),
        (chooser.fixed("EIGEN:0"), "DeviceChooser fixed on EIGEN:0"),
        (chooser.least_loaded(["EIGEN:0"] * 2), "DeviceChooser least loaded of EIGEN:0, EIGEN:0"),
    ]:
        assert repr(recipe) == f"<tenon.{text}>"


def test_saving_and_restoring(device, tmp_path):
    graph = tenon.Graph()
    tenon.VariableScope(graph).create("w", [3, 2])
    first, second = tenon.Session(graph, device), tenon.Session(graph, device)
    first.initialize_variables()
    tenon.save_checkpoint(tmp_path / "c", first.checkpoint_items())
    second.restore(tmp_path / "c")
    assert_same(second.run("w"), first.run("w"))
