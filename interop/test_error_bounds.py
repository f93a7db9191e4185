"""TensorFlow's own CPU kernels are within the error bounds of the tensorflow profile."""

import ctypes
import math
import subprocess

import numpy as np
import pytest
import tensorflow as tf
from programs import COMPILER, HERE, OURS
from support import FLOATING, name_of, variable_on
from tensorflow.python.framework import kernels, op_def_registry

INPUT_CALLBACK = ctypes.CFUNCTYPE(
    None,
    ctypes.c_char_p,
    ctypes.c_int,
    ctypes.c_int,
    ctypes.POINTER(ctypes.c_int64),
    ctypes.c_void_p,
)
STEP_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_bool)


def has_cpu_kernel(op, dtype):
    return any(
        constraint.name == "T" and dtype.as_datatype_enum in constraint.allowed_values.list.type
        for kernel in kernels.get_registered_kernels_for_op(op).kernel
        if kernel.device_type == "CPU"
        for constraint in kernel.constraint
    )


KERNELS = [
    pytest.param(op, dtype, id=f"{op}-{name_of(dtype)}")
    for op in dir(tf.raw_ops)
    if op.startswith(("ResourceApply", "ResourceSparseApply"))
    for dtype in FLOATING
    if has_cpu_kernel(op, dtype)
]


@pytest.fixture(scope="module")
def checker(tmp_path_factory):
    """Compiled from the reference's sources, since the install tree's copy also loads the host."""
    path = tmp_path_factory.mktemp("checker") / "libkernel_checker.so"
    sources = [
        source for source in HERE.parent.glob("reference/*.cc") if not source.stem.endswith("_test")
    ]
    flags = ["-std=c++20", "-shared", "-fPIC", "-I", OURS]
    subprocess.run([COMPILER, *flags, *sources, HERE / "kernel_checker.cc", "-o", path], check=True)
    library = ctypes.CDLL(path)
    library.CheckKernel.restype = ctypes.c_char_p
    return library


def check_kernel(checker, op, dtype, seed=1, gradient_scale=1):
    arrays = {}
    variable_names = [
        argument.name
        for argument in op_def_registry.get(op).input_arg
        if argument.type == tf.resource
    ]

    def set_input(name, type_number, rank, extents, data):
        shape, element_type = extents[:rank], tf.as_dtype(type_number)
        buffer = (ctypes.c_char * (math.prod(shape) * element_type.size)).from_address(data)
        arrays[name.decode()] = np.frombuffer(buffer, element_type.as_numpy_dtype).reshape(shape)

    def run_step(flag, value):
        variables = {name: variable_on("CPU:0", arrays[name].copy()) for name in variable_names}
        arguments = arrays | {name: variable.handle for name, variable in variables.items()}
        if gradient_scale != 1:
            arguments["grad"] = arguments["grad"] * gradient_scale
        with tf.device("CPU:0"):
            getattr(tf.raw_ops, op)(**arguments, **({flag.decode(): value} if flag else {}))
            for name, variable in variables.items():
                arrays[name][...] = variable.numpy()

    return checker.CheckKernel(
        op.encode(),
        dtype.as_datatype_enum,
        ctypes.c_uint64(seed),
        INPUT_CALLBACK(set_input),
        STEP_CALLBACK(run_step),
    ).decode()


@pytest.mark.parametrize(("op", "dtype"), KERNELS)
def test_a_cpu_kernel_is_within_the_bounds(checker, op, dtype):
    assert check_kernel(checker, op, dtype) == ""


def test_a_slightly_wrong_gradient_is_outside_the_bounds(checker):
    message = check_kernel(checker, "ResourceApplyAdam", tf.float32, gradient_scale=1.0001)
    assert message.startswith("v at step 1: ")
