"""Arrays, lists and numbers on their way in and out."""

import array
import copy
import gc
import itertools
import pickle
import sys

import ml_dtypes
import numpy as np
import pytest
import tenon
from support import DTYPES, assert_same, fails, random_bits


def unaligned(values):
    return np.frombuffer(b"." + values.tobytes(), values.dtype, offset=1).reshape(values.shape)


LAYOUTS = {
    "plain": lambda a: a,
    "0-d": lambda a: a[1, 2, 3, ...],
    "scalar": lambda a: a[1, 2, 3],
    "empty": lambda a: a[:, :0],
    "transposed": lambda a: a.transpose(2, 0, 1),
    "stepped": lambda a: a[::2, :, ::-2],
    "rows": lambda a: a[:, 1:3],
    "broadcast": lambda a: np.broadcast_to(a[0, :, :1], (2, 4, 3)),
    "unaligned": unaligned,
}


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_layout_keeps_its_bits(device, dtype):
    for layout in LAYOUTS.values():
        value = layout(random_bits(dtype, (3, 4, 5)))
        tensor = tenon.tensor(value, device=device)
        assert (tensor.dtype, tensor.shape, tensor.device) == (dtype, value.shape, device)
        assert_same(tensor.numpy(), value)
        assert_same(tenon.Variable(value, device=device), value)


@pytest.mark.parametrize("shape", [(37, 65, 70), (2, 3, 25_000), (3, 9, 2, 41, 33)], ids=str)
@pytest.mark.parametrize("order", "<>")
def test_layouts_larger_than_a_tile_and_a_piece(shape, order):
    whole = np.arange(np.prod(shape), dtype=order + "i4").reshape(shape)
    views = [whole, whole[::-1, ..., ::2], np.broadcast_to(whole[:1, ..., :1], shape)]
    for view, axes in itertools.product(views, itertools.permutations(range(-3, 0))):
        value = np.moveaxis(view, axes, (0, -2, -1))
        for dtype, place in itertools.product(["int32", "float64"], [None, "EIGEN:0"]):
            assert_same(tenon.tensor(value, dtype=dtype, device=place), value.astype(dtype))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_swapped_bytes_are_put_in_order(dtype):
    native = np.arange(1, 25).reshape(4, 6).astype(dtype)
    if dtype.kind == "c":
        native += 2j
    swapped = native.byteswap().view(dtype.newbyteorder())
    assert_same(tenon.tensor(swapped), native)
    assert_same(tenon.tensor(swapped.T[::2]), native.T[::2])


@pytest.mark.parametrize("order", "<>")
def test_a_number_with_fields_keeps_its_value(order):
    pixels = np.array([1, 2], (order + "i4", [(name, "u1") for name in "rgba"]))
    assert tenon.tensor(pixels).tolist() == [1, 2]


def test_no_array_reaches_a_value(device):
    source = np.zeros(4, "f")
    tensor, variable = tenon.tensor(source, device=device), tenon.Variable(source, device=device)
    source += 1
    for value in tensor, variable, variable.read():
        value.numpy()[:] = 2
        np.asarray(value)[:] = 3
        np.from_dlpack(value)[:] = 4
        assert value.tolist() == [0] * 4
    with pytest.raises(ValueError, match="copy"):
        np.asarray(tensor, copy=False)
    with pytest.raises(BufferError, match="copy"):
        np.from_dlpack(tensor, copy=False)


class OnlyDlpack:
    def __init__(self, value):
        self.__dlpack__ = value.__dlpack__


@pytest.mark.parametrize("dtype", DTYPES[:-1], ids=str)
def test_dlpack_both_ways(device, dtype):
    whole = random_bits(dtype, (3, 4, 5))
    for name in "plain", "0-d", "empty", "transposed", "stepped", "broadcast":
        value = LAYOUTS[name](whole)
        tensor = tenon.tensor(OnlyDlpack(value), device=device)
        assert_same(np.from_dlpack(tensor), value)
        assert_same(tenon.tensor(tensor.__dlpack__()), value)
        assert_same(tenon.tensor(tensor.__dlpack__(max_version=(1, 0))), value)


class Flagged:
    """As a tensor of PyTorch's does, it leaves its flags out of what it exports."""

    def __init__(self, value):
        self.__dlpack__ = value.__dlpack__
        self.detach = lambda: Flagged(value + 1)
        self.resolve_conj = lambda: Flagged(value.conj())
        self.resolve_neg = lambda: Flagged(-value)


def test_the_flags_of_a_view_are_resolved():
    assert tenon.tensor(Flagged(np.array([2j]))).tolist() == [-1 + 2j]


def test_an_array_is_let_go():
    value = np.zeros(3)
    before = sys.getrefcount(value)
    kept = [tenon.tensor(value), tenon.tensor(OnlyDlpack(value)), tenon.tensor([value])]
    gc.collect()
    assert sys.getrefcount(value) == before
    assert len(kept) == 3


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (True, "bool"),
        (3, "int64"),
        (0.1, "float32"),
        (1j, "complex64"),
        ([], "float32"),
        ([[], []], "float32"),
        ([True, 2], "int64"),
        (([1, 2], (3, 4.5)), "float32"),
        (range(3), "int64"),
        (np.float64(0.1), "float64"),
        ([np.float64(0.1), 2], "float64"),
        ([np.int8(1), 0.5], "float32"),
        ([np.int32(2**24 + 1), 0.5], "float64"),
        ([np.float64(0.1), 1j], "complex128"),
        ([np.float32(0.1), 1j], "complex64"),
        ([np.ones(2, "u1"), [2, 3]], "uint8"),
        ([np.float32(1), np.float64(0.1)], "float64"),
        ([np.ones(2, "i4"), np.full(2, 0.1)], "float64"),
        (array.array("h", [1, 2]), "int16"),
    ],
    ids=repr,
)
def test_natural_dtypes(value, dtype):
    assert_same(tenon.tensor(value), np.array(value, dtype))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_lists_and_scalars_take_the_variables_dtype(dtype):
    variable = tenon.Variable(np.zeros(2, dtype))
    for value in [1, 0], (True, 0.0), 1, np.float64(1), np.int8(1), [np.ones(2, "f")]:
        variable.assign(value)
        assert_same(variable, np.array(value).astype(dtype))


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (128, "int8"),
        (-1, "uint64"),
        (2**63, "int64"),
        (-(2**63) - 1, "int64"),
        (2**64, "uint64"),
        (0.5, "int32"),
        (float("nan"), "int64"),
        (2, "bool"),
        (65520, "float16"),
        (1e39, "float32"),
        (3.4e38, "bfloat16"),
        (1j, "float64"),
        (1e39j, "complex64"),
    ],
)
def test_a_number_that_does_not_fit_is_refused(value, dtype):
    variable = tenon.Variable([0, 0], dtype=dtype, name="w")
    with fails(f"AssignVariableOp on EIGEN:0: variable 'w': .* does not fit in {dtype}$"):
        variable.assign([1, value])
    assert variable.tolist() == [0, 0]


def test_the_edges_fit():
    assert tenon.tensor([-(2**63), 2**63 - 1]).tolist() == [-(2**63), 2**63 - 1]
    assert tenon.tensor(2**64 - 1, dtype="uint64").item() == 2**64 - 1
    assert tenon.tensor(10**30, dtype="float64").item() == 1e30
    assert_same(tenon.tensor([np.inf, 65519], dtype="float16"), np.array([np.inf, 65504], "f2"))
    # Through float32 this would round twice, and end at 1.
    assert tenon.tensor(1 + 2**-11 + 2**-40, dtype="float16").item() == 1 + 2**-10


def test_an_array_is_converted_only_when_asked():
    with fails(r"variable 'w' is float32, the value is float64\[2\]"):
        tenon.Variable([1.0, 2.0], name="w").assign_add(np.ones(2))
    for dtype in "float16", np.float16, np.dtype("f2"):
        assert_same(
            tenon.tensor(np.arange(4).reshape(2, 2).T, dtype=dtype),
            np.array([[0, 2], [1, 3]], "f2"),
        )
    with fails("300 does not fit in uint8"):
        tenon.tensor(np.array([300]), dtype="uint8")


def test_what_is_no_value_is_refused():
    ring = []
    ring.append(ring)
    for value, pattern in [
        ([[1], [1, 2]], "ragged"),
        ([1, [1]], "ragged"),
        ([[1], 1], "ragged"),
        ([np.ones(1), np.ones(2)], "ragged"),
        (ring, "nested more than 254"),
        (10**400, "too large"),
        ("12", "got str"),
        ([1, None], "got NoneType"),
        ({1: 2}, "got dict"),
        (np.array(["a"]), "no dtype 'str32'"),
        (np.zeros(1, "V2"), "no dtype 'void16'"),
        (np.zeros(1, np.longdouble), "no dtype 'float128'"),
        (np.zeros(1, "M8[s]"), "no dtype 'datetime64"),
        (np.zeros(1, ml_dtypes.float8_e5m2), "no dtype 'float8_e5m2'"),
        (np.zeros(1, ml_dtypes.int4), "no dtype 'int4'"),
        (np.ma.array([1, 2], mask=[0, 1]), "masked"),
    ]:
        with fails(pattern):
            tenon.tensor(value)


def test_a_value_too_large_for_memory_is_refused():
    for value in np.broadcast_to(np.int8(1), (2**31, 2**31)), range(2**50):
        with fails("no room", "RESOURCE_EXHAUSTED"):
            tenon.tensor(value)


def test_python_numbers():
    assert (float(tenon.tensor(2.5)), int(tenon.Variable([7])), bool(tenon.tensor(0))) == (
        2.5,
        7,
        False,
    )
    with fails(r"int64\[2\] is not one number"):
        bool(tenon.tensor([1, 2]))
    assert complex(tenon.tensor(1 + 2j)) == 1 + 2j
    with fails("not one number"):
        tenon.Variable(1.0).handle.item()


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_an_item_is_as_numpys(device, dtype):
    value = random_bits(dtype, (1, 1))
    assert repr(tenon.tensor(value, device=device).item()) == repr(value.item())


def test_len_and_ndim():
    tensor = tenon.tensor(np.zeros((3, 0, 2)))
    assert (len(tensor), tensor.ndim, tenon.tensor(1).ndim) == (3, 3, 0)
    with pytest.raises(TypeError, match="no axes"):
        len(tenon.tensor(1))


def test_tensors_compare_by_their_elements(device):
    tensor = tenon.tensor([1, 2], device=device)
    assert (tensor == 2).tolist() == [False, True]
    assert (tensor != tenon.tensor([1, 3])).tolist() == [False, True]
    assert tensor in [None, tensor] and tensor in {tensor}


def test_a_tensor_can_be_pickled(device):
    for place in None, device:
        tensor = tenon.tensor([[1, 2]], dtype="bfloat16", device=place)
        for twin in pickle.loads(pickle.dumps(tensor)), copy.deepcopy(tensor):
            assert twin.device == place
            assert_same(twin, tensor)


def test_a_mask_is_not_taken_for_indices():
    variable = tenon.Variable([1.0, 2.0])
    for mask in [True, False], np.array([True, False]):
        with fails("Tindices is bool"):
            tenon.raw_ops.ResourceGather(resource=variable, indices=mask)
        with fails("bools, not indices"):
            tenon.optimizers.SparseGradient(mask, [1, 2])
