"""Gather, scatter and count against CPU:0. TensorFlow's order for duplicate indices varies, so
those are checked against a loop."""

import numpy as np
import pytest
import tensorflow as tf
from support import assert_same_bits, draw, name_of, variable_on

DTYPES = [tf.float32, tf.float64, tf.int64]
SHAPE = (6, 5, 7)


def compare(device, dtype, steps, exact=True):
    """Runs steps(variable, random), which yields tensors, here and on the CPU."""
    results = []
    for place in device, "CPU:0":
        random = np.random.default_rng(1)
        variable = variable_on(place, draw(random, dtype, SHAPE))
        with tf.device(place):
            held = [variable.read_value(), *steps(variable, random)]
        results.append([tensor.numpy() for tensor in held])
    for actual, expected in zip(*results, strict=True):
        if exact:
            assert_same_bits(actual, expected)
        else:
            np.testing.assert_allclose(actual, expected, rtol=16 * np.finfo(actual.dtype).eps)


def distinct_positions(random, count, depth):
    rows = random.permutation(np.prod(SHAPE[:depth]))[:count]
    return np.stack(np.unravel_index(rows, SHAPE[:depth]), axis=-1)


@pytest.mark.parametrize("dtype", DTYPES, ids=name_of)
def test_gathers(device, dtype):
    def steps(variable, random):
        common = {"resource": variable.handle, "dtype": dtype}
        for batch_dims, shape in [(0, ()), (0, (2, 9)), (1, (6, 3)), (2, (6, 5, 2))]:
            indices = random.integers(SHAPE[batch_dims], size=shape, dtype=np.int32)
            yield tf.raw_ops.ResourceGather(indices=indices, batch_dims=batch_dims, **common)
            variable.assign_add(draw(random, dtype, SHAPE))
        for depth in 1, 2, 3:
            yield tf.raw_ops.ResourceGatherNd(
                indices=distinct_positions(random, 4, depth), **common
            )

    compare(device, dtype, steps)


@pytest.mark.parametrize("dtype", DTYPES, ids=name_of)
@pytest.mark.parametrize("rule", ["Update", "Add", "Sub", "Mul", "Div", "Min", "Max"])
def test_scatters(device, dtype, rule):
    def steps(variable, random):
        for kind, shape in [
            (np.int32, (3, *SHAPE[1:])),
            (np.int64, ()),
            (np.int64, (3, *SHAPE[1:])),
        ]:
            indices = random.permutation(SHAPE[0])[:3].astype(kind)
            scatter = getattr(tf.raw_ops, f"ResourceScatter{rule}")
            scatter(resource=variable.handle, indices=indices, updates=draw(random, dtype, shape))
            yield variable.read_value()

    compare(device, dtype, steps, exact=rule != "Div" or dtype.is_integer)


@pytest.mark.parametrize("dtype", DTYPES, ids=name_of)
@pytest.mark.parametrize("policy", ["", "IGNORE"])
@pytest.mark.parametrize("rule", ["Update", "Add", "Sub", "Min", "Max"])
def test_nd_scatters(device, dtype, rule, policy):
    def steps(variable, random):
        for depth in 1, 2, 3:
            indices = distinct_positions(random, 4, depth)
            if policy == "IGNORE":
                indices[1, -1] = 99
            updates = draw(random, dtype, (4, *SHAPE[depth:]))
            scatter = getattr(tf.raw_ops, f"ResourceScatterNd{rule}")
            scatter(
                ref=variable.handle, indices=indices, updates=updates, bad_indices_policy=policy
            )
            yield variable.read_value()

    compare(device, dtype, steps)


def test_duplicates_apply_in_order(device):
    random = np.random.default_rng(1)
    expected = draw(random, tf.float32, (7, 3))
    variable = variable_on(device, expected.copy())
    indices = random.integers(7, size=20_000)
    updates = draw(random, tf.float32, (20_000, 3))
    with tf.device(device):
        tf.raw_ops.ResourceScatterAdd(resource=variable.handle, indices=indices, updates=updates)
    for row, update in zip(indices, updates, strict=True):
        expected[row] += update
    assert_same_bits(variable.numpy(), expected)


def test_a_bad_index_or_divisor_changes_nothing(device):
    variable = variable_on(device, np.array([4, 6]))
    with tf.device(device):
        with pytest.raises(tf.errors.InvalidArgumentError, match="= -1"):
            tf.raw_ops.ResourceScatterAdd(
                resource=variable.handle, indices=[0, -1], updates=np.array([1, 1])
            )
        with pytest.raises(tf.errors.InvalidArgumentError, match="is 0"):
            tf.raw_ops.ResourceScatterDiv(
                resource=variable.handle, indices=[0, 1], updates=np.array([2, 0])
            )
    assert variable.numpy().tolist() == [4, 6]


def test_counting_stops_at_the_limit(device):
    for place in device, "CPU:0":
        variable = variable_on(place, np.int64(0))
        with tf.device(place):
            counts = [
                tf.raw_ops.ResourceCountUpTo(resource=variable.handle, limit=2, T=tf.int64)
                for _ in range(2)
            ]
            with pytest.raises(tf.errors.OutOfRangeError):
                tf.raw_ops.ResourceCountUpTo(resource=variable.handle, limit=2, T=tf.int64)
        assert [*map(int, counts), variable.numpy()] == [0, 1, 2]
