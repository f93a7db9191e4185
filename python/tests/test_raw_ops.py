"""Ops by name. interop/ compares their results with TensorFlow's."""

import inspect

import numpy as np
import pytest
import tenon
from support import PROBE, assert_same, fails
from tenon import raw_ops


def test_inputs_may_be_anything(device):
    v = tenon.Variable(np.zeros((3, 2), "f2"), device=device)
    on_device = tenon.tensor([0, 2], device=device)
    for resource, indices, updates in [
        (v.handle, np.array([0, 2], "i4"), np.ones((2, 2), "f2")),
        (v, on_device, 1),
        (v, [0, 2], [[1, 1], [1, 1]]),
        (v, [], 1),
    ]:
        assert (
            raw_ops.ResourceScatterAdd(resource=resource, indices=indices, updates=updates) is None
        )
    rows = raw_ops.ResourceGather(resource=v, indices=[2, 1], dtype=np.float16, name="unused")
    assert rows.device == device
    assert_same(rows, np.array([[3, 3], [0, 0]], "f2"))


def test_a_kernel_is_not_reused_for_another_call():
    for _ in range(2):
        for dtype in "float32", "float64", "int8":
            for device in "EIGEN:0", "VULKAN:0":
                v = tenon.Variable([[1, 2], [3, 4]], dtype=dtype, device=device)
                gather = raw_ops.ResourceGather
                assert_same(gather(resource=v, indices=[1, 0]), np.array([[3, 4], [1, 2]], dtype))
                assert gather(resource=v, indices=[1, 0], batch_dims=1).tolist() == [2, 3]


def test_a_variable_from_ops_alone(device):
    handle = raw_ops.VarHandleOp(dtype="int64", shape=[None], debug_name="n", device=device)
    assert not raw_ops.VarIsInitializedOp(resource=handle)
    raw_ops.AssignVariableOp(resource=handle, value=1)
    assert raw_ops.ResourceCountUpTo(resource=handle, limit=np.int32(2)).item() == 1
    with fails("'n'", "OUT_OF_RANGE"):
        raw_ops.ResourceCountUpTo(resource=handle, limit=2)
    assert raw_ops.VarHandleOp(dtype="int64", shape=[]).device == "EIGEN:0"


def test_slice_assignment(device):
    v = tenon.Variable(np.zeros((2, 3), "f2"), device=device, name="v")
    assign = raw_ops.ResourceStridedSliceAssign
    assign(ref=v, begin=[0, 2], end=[0, 0], strides=[1, -1], value=[1, 2], end_mask=1)
    assert v.tolist() == [[0, 2, 1], [0, 2, 1]]
    assign(ref=v, begin=[], end=[], strides=[], value=3)
    assert v.tolist() == [[3, 3, 3], [3, 3, 3]]
    with fails("'v'"):
        assign(ref=v, begin=[2], end=[3], strides=[1], value=0, shrink_axis_mask=1)


def test_list_forms_keep_a_rates_precision(device):
    a, b = (tenon.Variable(np.zeros(n), device=device) for n in (1, 2))
    raw_ops.ResourceApplyGradientDescentList(var=[a, b.handle], alpha=0.1, delta=([1], np.ones(2)))
    assert (a.tolist(), b.tolist()) == ([-0.1], [-0.1, -0.1])
    with fails("'value': its length differs"):
        raw_ops.AssignVariableOpList(resource=[a, b], value=[[1]])
    with fails("'N': it differs"):
        raw_ops.AssignVariableOpList(resource=[a], value=[[1]], N=2)


def test_a_plugins_own_op():
    (probe,) = tenon.load_plugin(PROBE)
    assert "Echo" in dir(raw_ops)
    assert str(inspect.signature(raw_ops.Echo)) == (
        "(*, alike, mixed, N=None, T=None, Tmixed=None, label, scale=0.5, flag=False, axes=(1,), "
        "device=None, name=None)"
    )
    alike, mixed, text = raw_ops.Echo(
        alike=[1, np.ones(2, "i2")],
        mixed=[True, 0.5, 2],
        label="é",
        scale=2,
        flag=True,
        device=probe,
    )
    assert [str(x.dtype) for x in alike + mixed] == ["int16", "int16", "bool", "float32", "int64"]
    assert text.numpy().tobytes().decode() == "é 200 yes"

    _, (typed,), text = raw_ops.Echo(
        alike=alike, mixed=[1], Tmixed=["uint8"], label=b"x", axes=range(2)
    )
    assert (typed.dtype, text.numpy().tobytes()) == (np.uint8, b"x 50 no")
    with fails("Echo on EIGEN:0: the device has no kernel", "UNIMPLEMENTED"):
        raw_ops.Echo(alike=[1], mixed=[1], label="")


def test_bad_calls():
    v = tenon.Variable([1.0, 2.0], name="w")
    gather = raw_ops.ResourceGather
    for call, pattern in [
        (lambda: gather(v, [0]), "takes only keywords"),
        (lambda: gather(resource=v), "needs the input 'indices'"),
        (lambda: gather(resource=v, indices=0, axis=0), "has no input or attribute 'axis'"),
        (lambda: raw_ops.ResourceCountUpTo(resource=v), "needs the attribute 'limit'"),
    ]:
        with pytest.raises(TypeError, match=pattern):
            call()
    for keywords, pattern in [
        ({"indices": [2]}, r"indices\[0\] = 2 .*variable 'w'"),
        ({"indices": [0.5]}, "on EIGEN:0: variable 'w': 'indices': 0.5 does not fit in int64"),
        ({"batch_dims": "one"}, "'batch_dims': expected"),
        ({"batch_dims": [0]}, "'batch_dims': expected one number"),
        ({"dtype": "float64"}, "is float32, the op is for float64"),
        ({"dtype": "real"}, "no dtype 'real'"),
        ({"resource": [1.0]}, "'resource': expected a variable, got list"),
        ({"device": "VULKAN:0"}, "variable 'w' is on EIGEN:0"),
    ]:
        with fails(pattern):
            gather(**{"resource": v, "indices": [0], **keywords})
    with pytest.raises(AttributeError, match="MatMul"):
        _ = raw_ops.MatMul
