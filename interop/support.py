"""Data and comparisons that the tests share."""

import numpy as np
import tensorflow as tf

FLOATING = [tf.float16, tf.bfloat16, tf.float32, tf.float64]
# TensorFlow keeps int32 variables on the CPU.
INTEGRAL = [tf.int8, tf.int16, tf.int64, tf.uint8, tf.uint16, tf.uint32, tf.uint64]
COMPLEX = [tf.complex64, tf.complex128]
NUMERIC = FLOATING + INTEGRAL + COMPLEX


def name_of(dtype):
    return dtype.name


def draw(random, dtype, shape):
    """Values that are never zero, and whose sums are never subnormal."""
    if dtype == tf.bool:
        return np.asarray(random.integers(2, size=shape), bool)
    if dtype.is_integer:
        kind = dtype.as_numpy_dtype
        return np.asarray(random.integers(dtype.min, dtype.max, shape, kind) | kind(1))
    parts = random.uniform(0.25, 8, (2, *shape)) * random.choice([-1, 1], (2, *shape))
    values = parts[0] + 1j * parts[1] if dtype.is_complex else parts[0]
    return np.asarray(values).astype(dtype.as_numpy_dtype)


def variable_on(device, value):
    with tf.device(device):
        variable = tf.Variable(value)
    assert variable.handle.device.endswith(device)
    return variable


def assert_same_bits(actual, expected):
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes(), f"{actual} is not {expected}"
