"""Slice assignment, against CPU:0."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf
from support import NUMERIC, assert_same_bits, draw, name_of, variable_on

MASKS = ["begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"]

# The variable's shape, the subscript, and the value's shape if it is not the slice's.
ASSIGNMENTS = [
    ((), np.s_[...], None),
    ((7,), np.s_[:2], None),
    ((7,), np.s_[5:1:-2], ()),
    ((7,), np.s_[4:2], (3,)),
    ((6, 5), np.s_[::2], (5,)),
    ((6, 5), np.s_[1:, None, -2], (1, 5, 1)),
    ((5, 67), np.s_[::-1, 1:], None),
    ((3, 4, 5), np.s_[..., 1:4], (4, 1)),
    ((300_007,), np.s_[3:-2], ()),
]


def assign_slice(device, start, subscript, value):
    """Returns an earlier snapshot and the variable, both fetched after the assignment."""
    variable = variable_on(device, start)
    with tf.device(device):
        snapshot = variable.read_value()
    variable[subscript].assign(value)
    return snapshot.numpy(), variable.numpy()


@pytest.mark.parametrize("dtype", [*NUMERIC, tf.bool], ids=name_of)
def test_slices_equal_the_cpu(device, dtype):
    random = np.random.default_rng(dtype.as_datatype_enum)
    for shape, subscript, value_shape in ASSIGNMENTS:
        start = draw(random, dtype, shape)
        value = draw(random, dtype, start[subscript].shape if value_shape is None else value_shape)
        snapshot, actual = assign_slice(device, start, subscript, value)
        _, expected = assign_slice("CPU:0", start, subscript, value)
        assert_same_bits(snapshot, start)
        assert_same_bits(actual, expected)


def run_raw_op(device, start, arguments):
    """Returns whether the op accepted `arguments`, and the variable's value afterwards."""
    variable = variable_on(device, start)
    try:
        with tf.device(device):
            tf.raw_ops.ResourceStridedSliceAssign(ref=variable.handle, **arguments)
    except tf.errors.InvalidArgumentError:
        return False, variable.numpy().tolist()
    return True, variable.numpy().tolist()


def test_arbitrary_masks_and_errors_equal_the_cpu(device):
    random = np.random.default_rng(1)
    changed_count = rejected_count = 0
    for index_dtype in [np.int32, np.int64] * 500:
        start = draw(random, tf.float32, random.integers(1, 5, random.integers(4)))
        length = random.integers(4)
        arguments = {
            "begin": random.integers(-5, 5, length, index_dtype),
            "end": random.integers(-5, 6, length, index_dtype),
            "strides": random.choice([1, 1, 1, 1, 2, -1, -1, -3, 0], length).astype(index_dtype),
            "value": draw(random, tf.float32, random.choice([1, 1, 2, 3], random.integers(3))),
        }
        for mask in MASKS:
            arguments[mask] = int(random.integers(16) & random.integers(16)) * int(
                random.integers(2)
            )
        accepted, expected = run_raw_op("CPU:0", start, arguments)
        assert run_raw_op(device, start, arguments) == (accepted, expected), arguments
        changed_count += expected != start.tolist()
        rejected_count += not accepted
    assert min(changed_count, rejected_count) > 100


def assign_range(variable, strides, value):
    with tf.device(variable.device):
        tf.raw_ops.ResourceStridedSliceAssign(
            ref=variable.handle,
            begin=[0],
            end=[0],
            strides=[strides],
            value=value,
            begin_mask=1,
            end_mask=1,
        )


def test_the_value_may_be_the_variable_itself(device):
    start = np.arange(2_100_011, dtype=np.float32)
    variable = variable_on(device, start)
    for expected in start[::-1], start:  # The second read is of a copy-on-read variable.
        assign_range(variable, -1, variable.read_value())
        assert_same_bits(variable.numpy(), expected)


def test_concurrent_assignments_are_atomic(device):
    variable = variable_on(device, np.zeros(20_011, np.float32))

    def assign_and_read(value):
        for _ in range(50):
            assign_range(variable, -1, np.float32(value))
            assert len(np.unique(variable.numpy())) == 1

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(assign_and_read, range(4)))
