"""Values, with rational arithmetic as the oracle."""

import itertools
from fractions import Fraction

import isobit as ib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from support import assert_same, device_names


@st.composite
def vectors(draw, count=1):
    dtype = draw(st.sampled_from(["float16", "float32", "float64"]))
    elements = hnp.from_dtype(np.dtype(dtype), allow_nan=False, allow_infinity=False)
    size = draw(st.integers(2, 12))
    return [draw(hnp.arrays(dtype, size, elements=elements, fill=st.nothing())) for _ in range(count)]


def exact(values):
    return [Fraction(float(value)) for value in values]


def rounded(value, dtype):
    """To nearest, ties to even."""
    limits = np.finfo(dtype)
    exponent = value.numerator.bit_length() - value.denominator.bit_length()
    exponent -= abs(value) < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, limits.minexp) - limits.nmant)
    result = round(value / unit) * unit
    if abs(result) > Fraction(float(limits.max)):
        return dtype.type(np.inf if result > 0 else -np.inf)
    return dtype.type(float(result))


@given(vectors())
def test_sum_mean_variance_and_running_sums(given_vectors):
    [x] = given_vectors
    terms = exact(x)
    mean = sum(terms) / len(terms)
    assert_same(ib.sum(x), rounded(sum(terms), x.dtype))
    assert_same(ib.mean(x), rounded(mean, x.dtype))
    assert_same(ib.var(x, ddof=1), rounded(sum((term - mean) ** 2 for term in terms) / (len(terms) - 1), x.dtype))
    assert_same(ib.cumsum(x[::-1]), [rounded(total, x.dtype) for total in itertools.accumulate(reversed(terms))])


@given(vectors(3))
def test_products_enter_unrounded(given_vectors):
    x, y, z = given_vectors
    products = [a * b for a, b in zip(exact(x), exact(y), strict=True)]
    assert_same(ib.dot(x, y), rounded(sum(products), x.dtype))
    assert_same(ib.fma(x, y, z), [rounded(p + c, x.dtype) for p, c in zip(products, exact(z), strict=True)])


@given(vectors(), st.randoms())
def test_scatter_add(given_vectors, random):
    [x] = given_vectors
    index = [random.randrange(-3, 3) for _ in x]
    bins = [sum((v for v, i in zip(exact(x), index, strict=True) if i % 3 == k), Fraction(0)) for k in range(3)]
    assert_same(ib.scatter_add(x, index, 3), [rounded(total, x.dtype) for total in bins])


@pytest.mark.parametrize("device", device_names())
def test_every_device_from_python(device):
    x = ib.asarray([1e30, 1, -1e30, 0.5], ib.float32, device=device)
    total = ib.sum(x * [1, 2, 1, np.float32(1)], dtype="float32")
    assert total.device == ib.Device(device)
    assert total.item() == 2.5
    assert_same(total, np.float32(2.5))
    assert_same(ib.asarray(np.from_dlpack(x, device="cpu")), np.float32([1e30, 1, -1e30, 0.5]))
    if device != "cpu":
        with pytest.raises(ValueError, match="different devices"):
            x + np.ones(4)
        with pytest.raises(BufferError, match="host memory"):
            memoryview(x)
        with pytest.raises(ValueError, match="must be copied"):
            np.asarray(x, copy=False)
