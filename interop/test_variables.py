"""Assign, add, subtract and read, against CPU:0."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf
from support import NUMERIC, assert_same_bits, draw, name_of, variable_on

SHAPES = [(), (0,), (1,), (7,), (3, 5, 7), (1025,), (300_007,)]


def run_sequence(device, dtype, shape):
    """Returns every snapshot of a random sequence, fetched only once it has ended."""
    random = np.random.default_rng([dtype.as_datatype_enum, *shape])
    variable = variable_on(device, draw(random, dtype, shape))
    steps = (
        ["assign", "read"] if dtype == tf.bool else ["assign", "assign_add", "assign_sub", "read"]
    )
    snapshots = []
    with tf.device(device):
        for step in [*random.choice(steps, 30), "read"]:
            if step == "read":
                snapshots.append(tf.raw_ops.ReadVariableOp(resource=variable.handle, dtype=dtype))
            else:
                getattr(variable, step)(draw(random, dtype, shape), read_value=False)
    assert all(snapshot.backing_device.endswith(device) for snapshot in snapshots)
    return [snapshot.numpy() for snapshot in snapshots]


@pytest.mark.parametrize("dtype", [*NUMERIC, tf.bool], ids=name_of)
def test_random_sequences_equal_the_cpu(device, dtype):
    for shape in SHAPES:
        pairs = zip(
            run_sequence(device, dtype, shape), run_sequence("CPU:0", dtype, shape), strict=True
        )
        for actual, expected in pairs:
            assert_same_bits(actual, expected)


def test_a_variable_can_add_itself(device):
    variable = variable_on(device, [1.0, 2.0, 3.0])
    variable.assign_add(variable.read_value())
    assert variable.numpy().tolist() == [2, 4, 6]


def test_threads_lose_no_update(device):
    variable = variable_on(device, np.zeros(10_007, np.float32))
    ones = np.ones(10_007, np.float32)

    def work(_):
        with tf.device(device):
            for _ in range(100):
                tf.raw_ops.ResourceApplyGradientDescent(
                    var=variable.handle, alpha=-1.0, delta=ones, use_locking=False
                )

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert_same_bits(variable.numpy(), 400 * ones)


def test_a_graph_function_updates_in_order(device):
    variable = variable_on(device, [1.0, 2.0])

    @tf.function
    def step():
        before = variable.read_value()
        variable.assign_add([10.0, 10.0])
        return before, variable.read_value()

    assert [value.numpy().tolist() for value in step()] == [[1, 2], [11, 12]]


def test_bad_updates_raise_and_change_nothing(device):
    variable = variable_on(device, [1.0, 2.0])
    with tf.device(device):
        with pytest.raises(tf.errors.InvalidArgumentError, match=r"float32\[2\].*float32\[3\]"):
            tf.raw_ops.AssignAddVariableOp(resource=variable.handle, value=[1.0, 2.0, 3.0])
        for op in tf.raw_ops.AssignAddVariableOp, tf.raw_ops.AssignVariableOp:
            with pytest.raises(tf.errors.InvalidArgumentError, match=r"float32.*int64"):
                op(resource=variable.handle, value=np.array([1, 2]))
        with pytest.raises(tf.errors.InvalidArgumentError):
            tf.raw_ops.AssignVariableOp(resource=variable.handle, value=[1.0], validate_shape=True)
    assert variable.numpy().tolist() == [1, 2]


@pytest.mark.parametrize("name", ["", "named"])
def test_an_uninitialized_variable_raises(device, name):
    """The error is TensorFlow's own. Its TF_AssignUpdateVariable would abort."""
    with tf.device(device):
        handle = tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=[1], shared_name=name)
        with pytest.raises(tf.errors.InternalError, match="Invalid variable reference"):
            tf.raw_ops.AssignAddVariableOp(resource=handle, value=[1.0])
        assert not tf.raw_ops.VarIsInitializedOp(resource=handle)


@pytest.mark.parametrize("value", ["text", tf.constant(1, tf.quint8)], ids=["string", "quint8"])
def test_other_dtypes_never_reach_the_fallback_kernel(device, value):
    with tf.device(device):
        handle = tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=[])
        with pytest.raises(tf.errors.UnimplementedError, match="no such kernel"):
            tf.raw_ops.AssignVariableOp(resource=handle, value=value)
