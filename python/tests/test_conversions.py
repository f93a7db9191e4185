"""`dtype=` between every two dtypes, against exact arithmetic."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
import tenon
from support import DTYPES, assert_same, fails


def edges():
    """Numbers at and beside each dtype's limits, and the ties of each floating dtype."""
    for power in -1074, -149, -134, -25, -14, -1, 0, 1, 7, 8, 15, 16, 31, 32, 53, 63, 64, 127, 128:
        unit = Fraction(2) ** power
        ties = [unit * (1 + Fraction(odd, 2**bits)) for bits in (8, 11, 24) for odd in (1, 3)]
        tops = [unit * (1 - Fraction(1, 2**bits)) for bits in (9, 12, 25)]
        for number in unit, *ties, *tops:
            for nudge in 0, 1, unit / 2**23, unit / 2**52:
                yield from (number + nudge, number - nudge, nudge - number, -nudge - number)


def is_integral(dtype):
    return dtype.kind in "biu"


def fit(number, dtype):
    """The Python number that `dtype` makes of a Fraction, or None if it does not fit."""
    if is_integral(dtype):
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return int(number) if number.denominator == 1 and low <= number <= high else None
    info = ml_dtypes.finfo(dtype)
    exponent = abs(number.numerator).bit_length() - number.denominator.bit_length()
    step = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    rounded = round(number / step) * step
    return math.copysign(rounded, number) if abs(rounded) < 2**info.maxexp else None


EDGES = sorted(set(edges()))


@pytest.mark.parametrize("source", DTYPES, ids=str)
def test_a_number_is_rounded_once_or_refused(source):
    numbers = [number for number in EDGES if fit(number, source) == number]
    values = np.array([fit(number, source) for number in numbers], source)
    for dtype in DTYPES:
        results = [fit(number, dtype) for number in numbers]
        fits = np.array([result is not None for result in results])
        expected = np.array([result for result in results if result is not None], dtype)
        assert_same(tenon.tensor(values[fits], dtype=dtype), expected)
        assert_same(tenon.tensor(values[fits].tolist(), dtype=dtype), expected)
        among_zeros = np.zeros(200, source)  # So that the vectorized loop has it.
        for among_zeros[70] in values[~fits]:
            with pytest.raises(tenon.Error):
                tenon.tensor(among_zeros, dtype=dtype)


@pytest.mark.parametrize("source", [dtype for dtype in DTYPES if not is_integral(dtype)], ids=str)
def test_only_a_floating_dtype_takes_what_is_not_finite(source):
    for number in math.inf, -math.inf, math.nan:
        values = np.full(200, number, source)
        for dtype in DTYPES:
            if is_integral(dtype):
                with fails("does not fit"):
                    tenon.tensor(values, dtype=dtype)
            else:
                assert_same(tenon.tensor(values, dtype=dtype), np.full(200, number, dtype))


def test_the_first_misfit_is_named(device):
    values = np.zeros((400, 500), "c8")
    values[399, 1], values[0, 499] = 2j, 0.5
    with fails(r"^\(0\.5\+0j\) does not fit in int8"):
        tenon.tensor(values, dtype="int8", device=device)
    with fails(r"^\(0\+2j\) does not fit in int8"):
        tenon.tensor(values.T, dtype="int8", device=device)


def test_a_tensor_is_converted_where_it_is(device):
    converted = tenon.tensor(tenon.tensor([1, 2], device=device), dtype="float16")
    assert converted.device == device
    assert_same(converted, np.array([1, 2], "f2"))
