"""Every optimizer op against CPU:0, over several steps with snapshots held."""

import itertools

import numpy as np
import pytest
import tensorflow as tf
from support import name_of, variable_on
from tensorflow.python.framework import op_def_registry

OPS = [
    name for name in dir(tf.raw_ops) if name.startswith(("ResourceApply", "ResourceSparseApply"))
]
TOLERANCES = {tf.float32: 2e-5, tf.float64: 1e-12}
SHAPE = (9, 37)
ROWS = 5


def draw_scalar(random, name, step):
    if name == "global_step":
        return np.int64(step + 1)
    if name == "lr_power":
        return [-0.5, -0.7][step % 2]
    if name == "l1" and step == 2:
        return 0.0
    return random.uniform(0.05, 0.2) if name.startswith("l") else random.uniform(0.6, 0.9)


def train(device, op, dtype, flags):
    """Returns snapshots of every variable after every step."""
    random = np.random.default_rng(1)
    kind = dtype.as_numpy_dtype
    inputs = op_def_registry.get(op).input_arg
    ranges = {"var": (-2, 2), "linear": (-2, 2), "m": (-1, 1), "mg": (-0.5, 0.5)}
    variables = {
        argument.name: variable_on(
            device, random.uniform(*ranges.get(argument.name, (1, 2)), SHAPE).astype(kind)
        )
        for argument in inputs
        if argument.type == tf.resource
    }
    snapshots = []
    for step in range(4):
        arguments = {name: variable.handle for name, variable in variables.items()}
        for name in [argument.name for argument in inputs[len(variables) :]]:
            if name == "indices":
                arguments[name] = random.permutation(SHAPE[0])[:ROWS].astype(
                    [np.int32, np.int64][step % 2]
                )
            elif name in ("grad", "delta"):
                shape = (ROWS, SHAPE[1]) if "Sparse" in op else SHAPE
                arguments[name] = random.uniform(-1, 1, shape).astype(kind)
            else:
                value = draw_scalar(random, name, step)
                arguments[name] = value if name == "global_step" else kind(value)
        with tf.device(device):
            getattr(tf.raw_ops, op)(**arguments, **flags)
            snapshots += [variable.read_value() for variable in variables.values()]
    return [snapshot.numpy() for snapshot in snapshots]


def test_every_op_is_covered():
    assert len(OPS) == 18 + 12


@pytest.mark.parametrize("dtype", TOLERANCES, ids=name_of)
@pytest.mark.parametrize("op", OPS)
def test_steps_agree_with_the_cpu(device, op, dtype):
    names = [
        attribute.name for attribute in op_def_registry.get(op).attr if attribute.type == "bool"
    ]
    for values in itertools.product([False, True], repeat=len(names)):
        flags = dict(zip(names, values, strict=True))
        np.testing.assert_allclose(
            train(device, op, dtype, flags),
            train("CPU:0", op, dtype, flags),
            rtol=TOLERANCES[dtype],
            atol=TOLERANCES[dtype],
            err_msg=str(flags),
        )


def test_a_bad_call_changes_no_variable(device):
    var, accum = variable_on(device, [1.0, 2.0]), variable_on(device, [3.0, 4.0])
    with tf.device(device):
        with pytest.raises(tf.errors.InvalidArgumentError, match=r"indices\[1\] = 2"):
            tf.raw_ops.ResourceSparseApplyAdagrad(
                var=var.handle, accum=accum.handle, lr=1.0, grad=[1.0, 1.0], indices=[0, 2]
            )
        with pytest.raises(tf.errors.InvalidArgumentError, match="twice"):
            tf.raw_ops.ResourceApplyAdagrad(
                var=var.handle, accum=var.handle, lr=1.0, grad=[1.0, 1.0]
            )
        empty = tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=[2])
        with pytest.raises(tf.errors.InternalError, match="Invalid variable reference"):
            tf.raw_ops.ResourceApplyAdagrad(var=var.handle, accum=empty, lr=1.0, grad=[1.0, 1.0])
    assert [var.numpy().tolist(), accum.numpy().tolist()] == [[1, 2], [3, 4]]
