"""The ops that a session computes itself, against TensorFlow's CPU kernels."""

import re

import numpy as np
import pytest
import tensorflow as tf
from graphs import assert_agree, initialized, new_graph, v1
from programs import HERE
from support import COMPLEX, FLOATING, INTEGRAL, draw, name_of

raw = tf.raw_ops
ALL = [*FLOATING, *INTEGRAL, tf.int32, *COMPLEX, tf.bool]
TOLERANCES = {tf.float16: 2**-8, tf.bfloat16: 2**-5, tf.float32: 1e-5, tf.complex64: 1e-5}


def check(build, tolerance=0):
    with new_graph() as graph:
        tensors = tf.nest.flatten(build())
    with initialized(graph) as (ours, theirs):
        assert_agree(ours, theirs, tensors, tolerance=tolerance)


def constant(dtype, shape, seed=0):
    return tf.constant(draw(np.random.default_rng(seed), dtype, shape))


@pytest.mark.parametrize("dtype", ALL, ids=name_of)
def test_constants_and_casts(dtype):
    def build():
        small = np.array([0, 1, 3, 100]).astype(dtype.as_numpy_dtype)
        forms = [constant(dtype, (2, 3)), constant(dtype, ()), constant(dtype, (0, 2))]
        forms.append(tf.constant(small[1], shape=(5, 7)))
        others = [other for other in ALL if not (dtype.is_complex and other == tf.bool)]
        casts = [raw.Cast(x=small, DstT=other) for other in others]
        return forms, casts, raw.ZerosLike(x=forms[0]), raw.Fill(dims=[3, 2], value=forms[1])

    check(build)


def test_casts_round_and_wrap():
    def build():
        floats = tf.constant([-2.7, -0.5, 0.3, 1.00390625, 2049.0, 1e9])
        wide = tf.constant([-129, 2**31 + 5, 2**53 + 1, -(2**62)], tf.int64)
        return (
            [tf.cast(floats, to) for to in (tf.int32, tf.bfloat16, tf.float16, tf.bool)],
            [tf.cast(wide, to) for to in (tf.int8, tf.uint64, tf.int32, tf.float32, tf.float64)],
        )

    check(build)


EXACT = [
    "AddV2",
    "Add",
    "Sub",
    "Mul",
    "Div",
    "RealDiv",
    "FloorDiv",
    "FloorMod",
    "Maximum",
    "Minimum",
]
COMPARISONS = ["Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual"]


def broadcasts(names, dtype):
    shapes = [
        ((3, 1, 5), (4, 1)),
        ((), (2, 3)),
        ((300,), (1, 1)),
        ((2, 300), (2, 300)),
        ((0, 1), (3,)),
    ]
    return [
        getattr(raw, name)(x=constant(dtype, left, 1), y=constant(dtype, right, 2))
        for name in names
        for left, right in shapes
    ]


@pytest.mark.parametrize("dtype", [tf.float32, tf.float64, tf.int32, tf.int64], ids=name_of)
def test_arithmetic_is_exact(dtype):
    more = ["SquaredDifference", "Mod", "TruncateMod"] + ["TruncateDiv"] * dtype.is_integer
    names = [name for name in EXACT if not (dtype.is_integer and name == "RealDiv")]
    # TensorFlow's kernel rounds every integer to 0, and tf.round does not use it.
    unary = ["Neg", "Abs", "Sign", "Square"] + ["Round", "Floor", "Ceil"] * dtype.is_floating
    x = lambda: constant(dtype, (300,))  # noqa: E731
    check(
        lambda: (
            broadcasts(names + more + COMPARISONS, dtype),
            [getattr(raw, op)(x=x()) for op in unary],
        )
    )


@pytest.mark.parametrize(
    "dtype", [tf.float16, tf.bfloat16, tf.int8, tf.uint8, tf.uint64], ids=name_of
)
def test_narrow_and_unsigned_arithmetic_is_exact(dtype):
    check(lambda: broadcasts(["AddV2", "Sub", "Mul", "Div", "Maximum", "Less", "Equal"], dtype))


@pytest.mark.parametrize("dtype", FLOATING + COMPLEX, ids=name_of)
def test_functions_and_sums_are_close(dtype):
    def build():
        x = constant(dtype, (2, 3, 4)) / 4
        positive = x if dtype.is_complex else abs(x)
        results = [getattr(raw, op)(x=positive) for op in ("Sqrt", "Rsqrt", "Log", "Reciprocal")]
        results += [getattr(raw, op)(x=x) for op in ("Exp", "Sin", "Cos", "Tanh")]
        results += [positive**x, raw.DivNoNan(x=x, y=x[0] * [0, 1, 1, 0]), tf.add_n([x, x, x])]
        return results + [op(x, [0, -1]) for op in (tf.reduce_sum, tf.reduce_mean, tf.reduce_prod)]

    check(build, TOLERANCES.get(dtype, 1e-12))


def test_reductions_logic_and_ranges():
    def build():
        x = constant(tf.int32, (3, 4, 300)) % 1000
        odd = tf.constant([1.0, np.nan, -np.inf])
        reductions = (tf.reduce_sum, tf.reduce_prod, tf.reduce_min, tf.reduce_max, tf.reduce_mean)
        return (
            [
                op(x, axes, keepdims=axes == 1)
                for op in reductions
                for axes in (None, 1, [0, 2], [])
            ],
            [op(x[:0], 0) for op in reductions[:4]],
            [op(x > 2, 2) for op in (tf.reduce_all, tf.reduce_any)],
            [(x > 300) & ~(x > 600) | (x < 9), x**3],
            [tf.math.is_nan(odd), tf.math.is_finite(odd), tf.math.is_nan(tf.maximum(0.0, odd))],
            [tf.range(7), tf.range(9, -4, -3, tf.int64), tf.range(0.5, 3, 0.25), tf.range(0)],
        )

    check(build)


@pytest.mark.parametrize("dtype", [tf.bool, tf.float16, tf.float32, tf.complex128], ids=name_of)
def test_shapes_and_rearrangements(dtype):
    def build():
        x, y = constant(dtype, (3, 4, 5)), constant(dtype, (3, 4, 5), 1)
        mask = constant(tf.bool, (3,))
        return [
            [raw.Shape(input=x, out_type=tf.int64), raw.ShapeN(input=[x, x[0]])],
            [raw.Size(input=x), raw.Rank(input=x), raw.OnesLike(x=x)],
            [tf.reshape(x, [2, -1]), tf.expand_dims(x, -2), tf.squeeze(x[:1, :, :1])],
            [tf.squeeze(x[:1, :, :1], -1), tf.ensure_shape(x, [3, None, 5]), raw.Snapshot(input=x)],
            [tf.stack([x, y], 1), tf.unstack(x, axis=-1), tf.concat([x, y[:, :0], y[:, :2]], 1)],
            [tf.slice(x, [1, 0, 2], [2, -1, 1]), tf.transpose(x, [2, 0, 1]), tf.tile(x, [2, 1, 3])],
            [
                x[1],
                x[-1, ::-2],
                x[..., None, 1:9:3],
                x[:, 5:1],
                x[None, -9:2, ..., -1],
                x[2:0:-1, 3],
            ],
            [
                tf.broadcast_to(x[:, :1], [2, 3, 4, 5]),
                raw.GatherV2(params=x, indices=[[3], [0]], axis=1),
            ],
            [
                raw.Gather(params=x, indices=2),
                v1.where(mask, x, y),
                tf.where(mask[:, None, None], x, y[0]),
            ],
            [tf.identity_n([x, mask]), tf.stop_gradient(x), raw.PreventGradient(input=x)],
        ]

    check(build)


@pytest.mark.parametrize("shape", [[3, 101], [150_001]], ids=["one thread", "several"])
@pytest.mark.parametrize("dtype", FLOATING, ids=name_of)
def test_seeded_draws_are_tensorflows(dtype, shape):
    """Twice, since a stateful op goes on along its stream."""
    with new_graph() as graph:
        v1.set_random_seed(3)
        seed = tf.constant([-5, 2**40], tf.int64)
        stateful = (tf.random.uniform, tf.random.normal, tf.random.truncated_normal)
        draws = [op(shape, dtype=dtype, seed=4) for op in stateful]
        for name in ("RandomUniform", "RandomNormal", "TruncatedNormal"):
            draws.append(getattr(raw, f"Stateless{name}")(shape=shape, seed=seed, dtype=dtype))
        for name in ("uniform", "normal", "truncated_normal"):
            draws.append(getattr(tf.random, f"stateless_{name}")(shape, [1, -2], dtype=dtype))
    with initialized(graph) as (ours, theirs):
        assert_agree(ours, theirs, draws)
        assert_agree(ours, theirs, draws)


@pytest.mark.parametrize("dtype", [tf.int32, tf.int64], ids=name_of)
def test_seeded_integers_are_tensorflows(dtype):
    def build():
        bounds = {"minval": tf.constant(-7, dtype), "maxval": tf.constant(dtype.max, dtype)}
        return [
            tf.random.uniform([301], dtype=dtype, seed=4, **bounds),
            tf.random.stateless_uniform([301], [1, 2], dtype=dtype, **bounds),
            raw.StatelessRandomUniformInt(shape=[301], seed=[1, 2], **bounds),
            raw.StatelessRandomGetKeyCounterAlg(seed=[1, 2]),
            raw.StatelessRandomGetAlg(),
        ]

    check(build)


def test_the_docs_list_the_ops_that_exist():
    """A node without inputs is refused either for that or, if Tenon lacks the op, for its op."""
    import tenon

    section = (HERE.parent / "docs/sessions.md").read_text().split("## Ops")[1].split("\n## ")[0]
    rows = "".join(re.findall(r"^\|.*", section, re.MULTILINE))
    listed = set(re.findall(r"`(\w+)`", rows))
    on_devices = set(
        re.findall(r"^### (\w+)", (HERE.parent / "docs/ops.md").read_text(), re.MULTILINE)
    )
    on_devices |= {name.removeprefix("Resource") for name in on_devices}
    session = tenon.Session(tenon.Graph())
    known = set()
    for op in filter(str.isidentifier, dir(raw)):
        try:
            session.run(session.graph.add(op))
        except tenon.Error as error:
            if "Tenon lacks this op" in str(error):
                continue
        known.add(op)
    assert known - on_devices == listed - on_devices
