"""The files that TensorFlow saves models in, opened as sessions."""

import numpy as np
import pytest
import tenon
import tensorflow as tf
from graphs import assert_agree, initialized, new_graph, their_session, v1
from support import assert_same_bits


@pytest.fixture
def folder(tmp_path):
    """With a space and letters beyond ASCII in its path."""
    path = tmp_path / "mon modèle 模型"
    path.mkdir()
    return path


@pytest.fixture(autouse=True)
def on_the_cpu():
    with tf.device("CPU:0"):
        yield


def partitioned_model():
    with new_graph() as graph:
        v1.set_random_seed(1)
        v1.get_variable("ref", [2, 3], use_resource=False)
        v1.get_variable("flags", initializer=[True, False])
        v1.get_variable(
            "rows", [7, 2], partitioner=v1.fixed_size_partitioner(3), use_resource=False
        )
        v1.get_variable("columns", [2, 5], tf.float64, partitioner=v1.fixed_size_partitioner(2, 1))
        v1.train.create_global_step()
        shift = [
            v.assign_add(tf.ones_like(v))
            for v in v1.global_variables()
            if v.dtype.base_dtype != tf.bool
        ]
    return graph, graph.get_collection("variables"), shift


@pytest.mark.parametrize("as_text", [False, True], ids=["binary", "text"])
@pytest.mark.parametrize("kind", ["GraphDef", "MetaGraph"])
def test_graph_files(folder, device, kind, as_text):
    graph, variables, _ = partitioned_model()
    with initialized(graph) as (_, theirs), graph.as_default():
        if kind == "GraphDef":
            tf.io.write_graph(graph.as_graph_def(add_shapes=True), str(folder), "graph", as_text)
        else:
            v1.train.export_meta_graph(str(folder / "graph"), as_text=as_text)
        if as_text:  # As an editor on Windows would leave it.
            text = "\n# Modèle\n" + (folder / "graph").read_text()
            (folder / "graph").write_text(text, encoding="utf-8-sig", newline="\r\n")
        ours = tenon.Session(folder / "graph", device)
        assert ours.uninitialized_variables() == [v.op.name for v in variables]
        ours.initialize_variables()
        assert_agree(ours, theirs, variables)


@pytest.mark.parametrize("as_text", [False, True], ids=["binary", "text"])
def test_a_saved_model_of_tensorflow_1(folder, device, as_text):
    graph, variables, shift = partitioned_model()
    with graph.as_default():
        text = v1.Variable("vocabulary.txt", name="text")
        omitted = v1.Variable(1.0, name="omitted")
        v1.get_local_variable("local", [])
    with initialized(graph) as (_, theirs), graph.as_default():
        theirs.run(shift)
        builder = v1.saved_model.Builder(str(folder))
        saver = v1.train.Saver(
            {"renamed": variables[0], "text": text} | saver_groups(variables[1:]), sharded=True
        )
        builder.add_meta_graph_and_variables(theirs, ["train"], saver=saver)
        tf.identity(omitted, name="only_served")
        builder.add_meta_graph(["serve"], saver=saver)
        builder.save(as_text)

        ours = tenon.Session(folder, device)
        assert_agree(ours, theirs, variables)
        assert ours.uninitialized_variables() == ["text", "omitted", "local"]
        for name in ("text", "omitted"):
            with pytest.raises(tenon.Error, match=f"variable '{name}'"):
                ours.run(name)
        ours.initialize_variables()
        assert_agree(ours, theirs, [*variables, omitted])
        assert ours.uninitialized_variables() == ["text"]
    assert "only_served" in ours.graph.node_names()
    assert "only_served" not in tenon.Session(folder, tags="train").graph.node_names()
    with pytest.raises(tenon.Error, match=r"only with {train} and {serve}"):
        tenon.Session(folder, tags="eval")


def saver_groups(variables):
    """By full name, with a partitioned variable's parts in a list."""
    groups = {}
    for variable in variables:
        whole, is_part, _ = variable.op.name.partition("/part_")
        groups[whole] = [*groups.get(whole, []), variable] if is_part else variable
    return groups


def test_checkpoints_of_a_meta_graph_go_both_ways(folder, device):
    graph, variables, shift = partitioned_model()
    with initialized(graph) as (_, theirs), graph.as_default():
        theirs.run(shift)
        saver = v1.train.Saver()
        prefix = saver.save(theirs, str(folder / "theirs"))
        ours = tenon.Session(f"{prefix}.meta", device)
        ours.restore(prefix)
        assert_agree(ours, theirs, variables)

    ours.run(targets=[update.op.name for update in shift])
    tenon.save_checkpoint(folder / "ours", ours.checkpoint_items())
    with their_session(graph) as theirs:
        saver.restore(theirs, str(folder / "ours"))
        assert_agree(ours, theirs, variables)

    tenon.save_checkpoint(folder / "partial", ours.checkpoint_items("ref"))
    with pytest.raises(tenon.Error, match="has no 'flags' for variable 'flags'"):
        ours.restore(folder / "partial")


class Counter(tf.Module):
    def __init__(self, asset):
        self.total = tf.Variable([1.0, 2.0], name="total")
        self.calls = tf.Variable(0, dtype=tf.int64, trainable=False, name="calls")
        self.twins = {"a.b": tf.Variable(3.0, name="twin"), "c/d": tf.Variable(4.0, name="twin")}
        self.label = tf.Variable("label", name="label")
        self.asset = tf.saved_model.Asset(asset)

    @tf.function(input_signature=[tf.TensorSpec([], tf.int32)])
    def add(self, count):
        self.calls.assign_add(1)
        for i in tf.range(count):
            if i % 2 == 0:
                self.total.assign_add(self.twins["a.b"] * [1.0, 2.0])
            else:
                self.total.assign(self.total * self.twins["c/d"])
        return {"total": self.total.read_value(), "calls": self.calls + 0}

    @tf.function(input_signature=[tf.TensorSpec([2], tf.float32)])
    def score(self, x):
        return {"easy": x * self.total, "hard": tf.nn.softmax(x)}


def call(session, name, **arguments):
    signature = session.graph.signatures[name]
    feeds = {signature.inputs[key]: value for key, value in arguments.items()}
    return lambda output: session.run(signature.outputs[output], feeds).numpy()


def test_a_saved_model_of_tensorflow_2(folder, device):
    (folder / "words.txt").write_text("word")
    model = Counter(folder / "words.txt")
    model.add(2)
    tf.saved_model.save(model, str(folder), {"add": model.add, "score": model.score})
    ours = tenon.Session(folder, device)
    ours.initialize_variables()

    assert_same_bits(ours.run("total").numpy(), model.total.numpy())
    assert sorted(value.numpy() for value in ours.run(["twin", "twin_1"])) == [3, 4]
    assert sorted(ours.graph.collection("trainable_variables")) == [
        "label",
        "total",
        "twin",
        "twin_1",
    ]
    for count in (0, 3):
        assert_same_bits(call(ours, "add", count=count)("total"), model.add(count)["total"])
    assert ours.run("calls").numpy() == model.calls.numpy() == 3

    score = call(ours, "score", x=[2, 3])
    assert_same_bits(score("easy"), model.score([2, 3])["easy"])
    with pytest.raises(tenon.Error, match=r"'Softmax' \(Softmax\) of function"):
        score("hard")
    with pytest.raises(tenon.Error, match=r"variable 'label'.*string"):
        ours.run("label")


@pytest.mark.parametrize("way", ["export", "save"])
def test_a_keras_model(folder, device, way):
    layers = tf.keras.layers
    model = tf.keras.Sequential(
        [
            layers.Input([3], dtype="int32"),
            layers.Embedding(9, 4),
            layers.Dense(5),
            layers.BatchNormalization(),
            layers.Dropout(0.5),
        ]
    )
    model.set_weights([np.random.default_rng(1).normal(size=w.shape) for w in model.weights])
    model.export(folder, verbose=False) if way == "export" else tf.saved_model.save(
        model, str(folder)
    )
    ours = tenon.Session(folder, device)
    assert ours.uninitialized_variables() == []
    for weight in model.weights:
        assert_same_bits(ours.run(weight.path).numpy(), weight.numpy())
    trainable = [weight.path for weight in model.trainable_weights]
    assert sorted(ours.graph.collection("trainable_variables")) == sorted(trainable)

    ours.assign({weight.path: 2 * weight.numpy() for weight in model.weights})
    tenon.save_checkpoint(folder / "doubled", ours.checkpoint_items())
    doubled = tf.train.load_checkpoint(str(folder / "doubled"))
    original = tf.train.load_checkpoint(str(folder / "variables/variables"))
    for key, dtype in original.get_variable_to_dtype_map().items():
        if dtype.is_floating:
            assert_same_bits(doubled.get_tensor(key), 2 * original.get_tensor(key))


def test_frozen_layers_are_not_trainable(folder):
    layers = tf.keras.layers
    model = tf.keras.Sequential([layers.Input([2]), layers.Dense(2), layers.Dense(1)])
    model.layers[0].trainable = False
    model.export(folder, verbose=False)
    trainable = tenon.Session(folder).graph.collection("trainable_variables")
    assert sorted(trainable) == sorted(weight.path for weight in model.layers[1].weights)


def test_weights_of_one_name_go_back_into_their_saved_model(folder):
    def tower(inputs):
        inner = tf.keras.Input([1])
        return tf.keras.Model(inner, tf.keras.layers.Dense(1, name="dense")(inner))(inputs)

    inputs = tf.keras.Input([1])
    tf.keras.Model(inputs, tower(tower(inputs))).export(folder, verbose=False)
    ours = tenon.Session(folder)
    names = ours.graph.collection("variables")
    assert (len(names), ours.uninitialized_variables()) == (4, [])
    ours.assign({name: np.full_like(ours.run(name).numpy(), 2) for name in names})
    items = ours.checkpoint_items()
    tenon.save_checkpoint(folder / "variables/variables", items)
    assert tf.saved_model.load(str(folder)).serve(tf.ones([1, 1])).numpy() == [[(2 + 2) * 2 + 2]]


@pytest.mark.parametrize("object_graph", [False, True])
def test_saving_into_a_model_keeps_its_strings_and_tables(folder, object_graph):
    model = tf.Module()
    model.w = tf.Variable([1.0, 2.0], name="w")
    model.label = tf.Variable("label")
    model.table = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, -1)
    model.table.insert(["seven"], tf.constant([7], tf.int64))
    model.find = tf.function(
        lambda word: model.table.lookup(word), input_signature=[tf.TensorSpec([], tf.string)]
    )
    tf.saved_model.save(model, str(folder))

    ours = tenon.Session(folder)
    ours.assign({"w": [3, 4]})
    items = ours.checkpoint_items()
    tenon.save_checkpoint(folder / "variables/variables", items, object_graph=object_graph)
    loaded = tf.saved_model.load(str(folder))
    assert loaded.w.numpy().tolist() == [3, 4]
    assert loaded.label.numpy() == b"label"
    assert loaded.find(tf.constant("seven")).numpy() == 7


def test_a_damaged_saved_model_names_its_file(folder):
    model = tf.Module()
    model.w = tf.Variable(np.ones(100))
    tf.saved_model.save(model, str(folder))
    data = folder / "variables/variables.data-00000-of-00001"
    data.write_bytes(b"\1" + data.read_bytes()[1:])
    with pytest.raises(tenon.Error, match=r"模型.*checksum"):
        tenon.Session(folder)
    (folder / "variables/variables.index").unlink()
    with pytest.raises(tenon.Error, match=r"模型/variables/variables"):
        tenon.Session(folder)
    graph = folder / "saved_model.pb"
    graph.write_bytes(graph.read_bytes()[:-9])
    with pytest.raises(tenon.Error, match=r"模型/saved_model.pb.*damaged"):
        tenon.Session(folder)
