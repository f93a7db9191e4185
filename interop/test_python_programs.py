"""Random programs of every op, run by Tenon's host and by TensorFlow's CPU kernels side by side.

Indices are distinct, since TensorFlow's order for duplicates varies. A list form is compared with
TensorFlow's single op on each variable, and AdamW with a decay followed by Adam.
"""

import inspect
import itertools
import re

import ml_dtypes
import numpy as np
import pytest
import tenon
import tensorflow as tf
from outside import REFERENCE_FORM
from support import NUMERIC, assert_same_bits, draw, name_of
from test_optimizers import TOLERANCES, draw_scalar

# The bundled plugins have no kernels for reference variables, which sessions map to these ops.
OPS = [name for name in dir(tenon.raw_ops) if not re.fullmatch(REFERENCE_FORM, name)]
OPTIMIZERS = [name for name in OPS if "Apply" in name]
# TensorFlow destroys only a variable that has a shared name.
NAMES = (f"twin{number}" for number in itertools.count())
PROGRAMS = 2
POOL = 3  # How many variables a program's ops choose from.


class Twin:
    """One variable in each host."""

    def __init__(self, program, value):
        self.program = program
        self.dtype, self.shape = program.dtype, value.shape
        self.ours, self.theirs = program.call(
            "VarHandleOp", dtype=self.dtype, shape=[None], shared_name=next(NAMES)
        )
        self.assign(value)

    def assign(self, value):
        self.shape = value.shape
        self.program.call("AssignVariableOp", resource=self, value=value)

    def read(self):
        return self.program.call("ReadVariableOp", resource=self, dtype=self.dtype)


class Program:
    def __init__(self, device, dtype, seed):
        self.device, self.dtype = device, dtype
        self.random = np.random.default_rng(seed)
        self.ran = set()
        self.results = []  # Compared only at the end, so later ops run while they are held.
        self.pool = [Twin(self, self.draw(self.draw_shape())) for _ in range(POOL)]

    def draw_shape(self):
        return tuple(self.random.choice([2, 3, 7, 17], self.random.integers(2, 4)).tolist())

    def draw(self, shape):
        return draw(self.random, self.dtype, shape)

    def choose(self, options):
        return options[self.random.integers(len(options))]

    def ours(self, op, **keywords):
        def convert(value):
            if isinstance(value, list):
                return [convert(item) for item in value]
            if isinstance(value, np.ndarray):
                return self.choose([value, tenon.tensor(value, device=self.device)])
            return value.ours if isinstance(value, Twin) else value

        self.ran.add(op)
        keywords = {key: convert(value) for key, value in keywords.items()}
        return getattr(tenon.raw_ops, op)(**keywords, device=self.device)

    def theirs(self, op, **keywords):
        keywords = {key: getattr(value, "theirs", value) for key, value in keywords.items()}
        with tf.device("CPU:0"):
            return getattr(tf.raw_ops, op)(**keywords)

    def call(self, op, **keywords):
        if op.endswith("List") or "AdamW" in op.removesuffix("WithAmsgrad"):
            self.emulate(op, dict(keywords))
            return self.ours(op, **keywords), None
        return self.ours(op, **keywords), self.theirs(op, **keywords)

    def emulate(self, op, keywords):
        if op.endswith("List"):
            lists = {key: value for key, value in keywords.items() if isinstance(value, list)}
            for items in zip(*lists.values(), strict=True):
                self.emulate(
                    op.removesuffix("List"), keywords | dict(zip(lists, items, strict=True))
                )
        elif op == "ResourceApplyAdamW":
            var, rate = keywords["var"], keywords["lr"] * keywords.pop("weight_decay")
            value = self.theirs("ReadVariableOp", resource=var, dtype=self.dtype)
            self.theirs("ResourceApplyGradientDescent", var=var, alpha=rate, delta=value)
            self.theirs("ResourceApplyAdam", **keywords)
        else:
            self.theirs(op, **keywords)

    def check(self, op, pair, tolerance=0):
        self.results.append((op, *pair, tolerance))

    def check_now_and_then(self, op, twin, tolerance=0):
        """An inexact result is checked at once, and replaced so that errors do not add up."""
        if tolerance or self.random.random() < 0.7:
            pair = twin.read()
            self.check(op, pair, tolerance)
            if tolerance:
                twin.assign(pair[1].numpy())

    def finish(self):
        for twin in self.pool:
            self.check("the end", twin.read())
        for op, ours, theirs, tolerance in self.results:
            if tolerance:
                np.testing.assert_allclose(
                    ours, theirs, tolerance, tolerance, err_msg=op, strict=True
                )
            else:
                np.testing.assert_array_equal(ours, theirs, err_msg=op)
                assert_same_bits(ours, theirs)

    def indices(self, values):
        return np.asarray(values, self.choose([np.int32, np.int64]))

    def positions(self, shape):
        depth = self.random.integers(1, len(shape) + 1)
        rows = self.random.permutation(np.prod(shape[:depth]))[: self.random.integers(1, 6)]
        return self.indices(np.stack(np.unravel_index(rows, shape[:depth]), axis=-1))

    def rows(self, shape):
        return self.indices(
            self.random.permutation(shape[0])[: self.random.integers(1, shape[0] + 1)]
        )

    # The steps.

    def query(self, op):
        twin = self.choose(self.pool)
        keywords = {
            "ReadVariableOp": {"resource": twin, "dtype": self.dtype},
            "VarIsInitializedOp": {"resource": twin},
            "VariableShape": {"input": twin, "out_type": self.choose([tf.int32, tf.int64])},
        }
        self.check(op, self.call(op, **keywords[op]))

    def renew(self, op):
        old = self.pool.pop(0)
        self.call("DestroyResourceOp", resource=old)
        self.check(op, self.call("VarIsInitializedOp", resource=old))
        self.pool.append(Twin(self, self.draw(self.draw_shape())))

    def share(self, op):
        self.call(op, resource=self.choose(self.pool))

    def count(self, op):
        counter = Twin(self, np.array(3, self.dtype.as_numpy_dtype))
        self.check(op, self.call(op, resource=counter, limit=5, T=self.dtype))
        self.check(op, counter.read())

    def assign(self, op):
        twins = self.pool[:2] if op.endswith("List") else [self.choose(self.pool)]
        if op.startswith("AssignVariable"):
            for twin in twins:
                twin.shape = self.draw_shape()
        values = [self.draw(twin.shape) for twin in twins]
        if op.endswith("List"):
            self.call(op, resource=twins, value=values)
        else:
            self.call(op, resource=twins[0], value=values[0])
        self.check_now_and_then(op, twins[-1])

    def gather(self, op):
        twin = self.choose(self.pool)
        if op.endswith("Nd"):
            keywords = {"indices": self.positions(twin.shape)}
        else:
            batch = int(self.random.integers(len(twin.shape)))
            indices = self.random.integers(twin.shape[batch], size=(*twin.shape[:batch], 3))
            keywords = {"indices": self.indices(indices), "batch_dims": batch}
        self.check(op, self.call(op, resource=twin, dtype=self.dtype, **keywords))

    def scatter(self, op):
        twin = self.choose(self.pool)
        if "Nd" in op:
            indices = self.positions(twin.shape)
            updates = self.draw((len(indices), *twin.shape[indices.shape[1] :]))
            self.call(op, ref=twin, indices=indices, updates=updates)
        else:
            indices = self.rows(twin.shape)
            updates = self.draw(self.choose([(len(indices), *twin.shape[1:]), ()]))
            self.call(op, resource=twin, indices=indices, updates=updates)
        is_inexact = (op.endswith("Div") and self.dtype.is_floating) or (
            op.endswith(("Mul", "Div")) and self.dtype.is_complex
        )
        eps = ml_dtypes.finfo(self.dtype.as_numpy_dtype).eps if is_inexact else 0
        self.check_now_and_then(op, twin, 4 * float(eps))

    def assign_slice(self, op):
        twin = self.choose(self.pool)
        row_count = twin.shape[0]
        begin, stride = int(self.random.integers(row_count)), self.choose([1, 2, -1])
        end = row_count if stride > 0 else -row_count - 1
        value = self.draw((len(range(row_count)[begin:end:stride]), *twin.shape[1:]))
        begins, ends, strides = self.indices([[begin], [end], [stride]])
        self.call(op, ref=twin, begin=begins, end=ends, strides=strides, value=value)
        self.check_now_and_then(op, twin)

    def optimize(self, op):
        kind = self.dtype.as_numpy_dtype
        twins = self.pool[:2] if op.endswith("List") else [self.choose(self.pool)]
        for twin in twins:  # Tolerances hold for values of order 1.
            twin.assign(np.tanh(twin.read()[1].numpy()))
        ranges = {
            "linear": (-2, 2),
            "m": (-1, 1),
            "mg": (-0.5, 0.5),
            "grad": (-1, 1),
            "delta": (-1, 1),
        }

        def values(name, shape):
            return self.random.uniform(*ranges.get(name, (1, 2)), shape).astype(kind)

        function = getattr(tenon.raw_ops, op)
        indices, step = self.rows(twins[0].shape), self.random.integers(4)
        keywords, touched = {}, []
        for name, parameter in inspect.signature(function).parameters.items():
            if re.search(rf"  {name}: (list of )?resource", function.__doc__):
                items = (
                    twins if name == "var" else [Twin(self, values(name, t.shape)) for t in twins]
                )
                keywords[name] = items if op.endswith("List") else items[0]
                touched += items
            elif name in ("grad", "delta"):
                rows = (len(indices),) if "Sparse" in op else None
                items = [values(name, (rows or t.shape[:1]) + t.shape[1:]) for t in twins]
                keywords[name] = items if op.endswith("List") else items[0]
            elif name == "indices":
                keywords[name] = indices
            elif isinstance(parameter.default, bool):
                keywords[name] = self.choose([False, True])
            elif parameter.default is parameter.empty:
                scalar = draw_scalar(self.random, name, step)
                keywords[name] = scalar if name == "global_step" else kind(scalar)
        self.call(op, **keywords)
        for twin in touched:
            self.check_now_and_then(op, twin, TOLERANCES[self.dtype])


STEPS = {
    "ReadVariableOp|VarIsInitializedOp|VariableShape": Program.query,
    "VarHandleOp|DestroyResourceOp": Program.renew,
    "DisableCopyOnRead": Program.share,
    "ResourceCountUpTo": Program.count,
    "Assign.*": Program.assign,
    "ResourceGather.*": Program.gather,
    "ResourceScatter.*": Program.scatter,
    "ResourceStridedSliceAssign": Program.assign_slice,
    "Resource.*Apply.*": Program.optimize,
}


def ops_for(dtype):
    """Those that both hosts have, and for which TensorFlow's arithmetic is the reference."""
    lacking = ["CountUpTo"] if dtype not in (tf.int32, tf.int64) else []
    lacking += ["Apply"] if dtype not in TOLERANCES else []
    lacking += ["Min", "Max"] if dtype.is_complex or dtype.is_bool else []
    lacking += ["Add", "Sub", "Mul", "Div"] if dtype.is_bool else []
    return [op for op in OPS if not any(word in op for word in lacking)]


DTYPES = [*NUMERIC, tf.int32, tf.bool]


def test_every_op_has_a_program():
    assert {op for dtype in DTYPES for op in ops_for(dtype)} == set(OPS)
    assert len(OPTIMIZERS) == 2 * 19 + 12


@pytest.mark.parametrize("dtype", DTYPES, ids=name_of)
def test_random_programs(device, dtype):
    for seed in range(PROGRAMS):
        program = Program(device, dtype, seed)
        plain = [op for op in ops_for(dtype) if op not in OPTIMIZERS]
        for op in program.random.permutation(ops_for(dtype) + plain).tolist():
            (step,) = (step for pattern, step in STEPS.items() if re.fullmatch(pattern, op))
            step(program, op)
        program.finish()
        assert program.ran == set(ops_for(dtype))
