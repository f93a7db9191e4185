"""TensorFlow: raw ops and variables' methods, eagerly and in tf.function."""

import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import tensorflow as tf

from .. import raw_op
from ..workload import Array, Form, Recipe, Workload

DEVICE = os.environ.get("PEER_DEVICE", "CPU:0")
VERSION = f"TensorFlow {tf.__version__}"
FIRST_OP: str | None = "import tensorflow as tf; tf.Variable([1.0]).assign_add([1.0])"

tf.config.threading.set_intra_op_parallelism_threads(int(os.environ["OMP_NUM_THREADS"]))


def variable(array: Array) -> Any:
    with tf.device(DEVICE):
        return tf.Variable(array)


def tensor(array: Array) -> Any:
    with tf.device(DEVICE):
        return tf.identity(array)


def host_tensor(array: Array) -> Any:
    with tf.device("CPU:0"):
        return tf.identity(array)


def traced(step: Callable[[], Any]) -> Any:
    return tf.function(step, autograph=False).get_concrete_function()


def eager_and_traced(make: Callable[[], tuple[Callable[[], Any], list[Any]]]) -> Iterator[Form]:
    """`make` returns a step and the variables that it changes."""
    for label in ("raw ops", "tf.function"):
        step, variables = make()
        names = {"step": traced(step) if label == "tf.function" else step, "variables": variables}
        yield Form("step()", names, "[v.numpy() for v in variables]", label=label)


def op_arguments(workload: Workload) -> tuple[dict[str, Any], list[Any]]:
    """The op's arguments, and the variables behind its handles."""
    function = getattr(tf.raw_ops, workload.op)
    given = raw_op.arguments(function, workload, variable, tensor, host_tensor)
    arguments = {name: getattr(value, "handle", value) for name, value in given.items()}
    if "dtype" in arguments:
        arguments["dtype"] = tf.as_dtype(workload.dtype)
    return arguments, [value for value in given.values() if isinstance(value, tf.Variable)]


def has_kernel(workload: Workload) -> bool:
    tiny = replace(workload, shapes=((1, 1),), touched=min(workload.touched, 1))
    arguments, _variables = op_arguments(tiny)
    try:
        getattr(tf.raw_ops, workload.op)(**arguments)
    except tf.errors.OpError as error:
        if "OpKernel" in error.message or "Could not find device" in error.message:
            return False
        raise
    return True


def op(workload: Workload, folder: Path) -> Iterator[Form]:
    if not has_kernel(workload):
        return
    function = getattr(tf.raw_ops, workload.op)
    result = "[out.numpy()]" if raw_op.has_output(workload) else "[variables[0].numpy()]"
    arguments, variables = op_arguments(workload)
    names = {"op": function, "variables": variables, **arguments}
    yield Form(f"out = {raw_op.call(arguments)}", names, result, label="raw op")

    arguments, variables = op_arguments(workload)

    def step() -> Any:
        out = function(**arguments)
        return out if raw_op.has_output(workload) else None

    names = {"step": traced(step), "variables": variables}
    yield Form("out = step()", names, result, label="tf.function")


def add_snapshot(workload: Workload, folder: Path) -> Iterator[Form]:
    for statement in ("s = v.read_value(); v.assign_add(x)", "s = v.read_value(); v.assign(s + x)"):
        names = {"v": variable(*workload.values()), "x": tensor(*workload.operands())}
        yield Form(statement, names, "[s.numpy(), v.numpy()]")


def adam(workload: Workload, folder: Path) -> Iterator[Form]:
    def make() -> tuple[Callable[[], None], list[Any]]:
        scalars = {"beta1": 0.9, "beta2": 0.999, "beta1_power": 0.9, "beta2_power": 0.999}
        scalars |= {"lr": 1e-3, "epsilon": 1e-7}
        constants = {name: host_tensor(workload.scalar(value)) for name, value in scalars.items()}
        rows = [
            (variable(value), variable(0 * value), variable(0 * value), tensor(gradient))
            for value, gradient in zip(workload.values(), workload.operands(), strict=True)
        ]

        def step() -> None:
            for var, m, v, grad in rows:
                tf.raw_ops.ResourceApplyAdam(
                    var=var.handle, m=m.handle, v=v.handle, grad=grad, **constants
                )

        return step, [row[0] for row in rows]

    return eager_and_traced(make)


def restore(workload: Workload, folder: Path) -> Iterator[Form]:
    def zeros() -> list[Any]:
        return [variable(0 * value) for value in workload.values()]

    result = "[v.numpy() for v in variables]"
    path = tf.train.Checkpoint(v=list(map(variable, workload.values()))).write(f"{folder}/objects")
    variables = zeros()
    names = {"checkpoint": tf.train.Checkpoint(v=variables), "path": path, "variables": variables}
    yield Form("checkpoint.read(path)", names, result)

    keys = [f"v/{i}/.ATTRIBUTES/VARIABLE_VALUE" for i in range(len(variables))]

    def make() -> tuple[Callable[[], None], list[Any]]:
        variables = zeros()

        def step() -> None:
            values = tf.raw_ops.RestoreV2(
                prefix=path,
                tensor_names=keys,
                shape_and_slices=[""] * len(keys),
                dtypes=[v.dtype for v in variables],
            )
            for v, value in zip(variables, values, strict=True):
                tf.raw_ops.AssignVariableOp(resource=v.handle, value=value)

        return step, variables

    yield from eager_and_traced(make)


RECIPES: dict[str, Recipe] = {
    "op": op,
    "add-snapshot": add_snapshot,
    "adam": adam,
    "restore": restore,
}
