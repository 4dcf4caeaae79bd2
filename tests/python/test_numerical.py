"""Linear algebra and quadrature: that each argument and result is in its place."""

import math

import isobit as ib
import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra import numpy as hnp
from support import assert_same

MATRICES = np.array([[[4.0, 2], [2, 10]], [[1, 2], [2, 4]], [[np.nan, 0], [0, 1]]])


@given(hnp.mutually_broadcastable_shapes(signature=np.matmul.signature, max_dims=2, min_side=0, max_side=3))
def test_matmul_shapes(shapes):
    a, b = (np.arange(math.prod(shape), dtype="float32").reshape(shape) for shape in shapes.input_shapes)
    for product in (ib.matmul(a, b), ib.asarray(a) @ b, a @ ib.asarray(b)):
        assert_same(product, a @ b)


@pytest.mark.parametrize(
    ("name", "arguments", "options"),
    [("det", (), {}), ("inv", (), {}), ("solve", ([1.0, 2],), {}), ("cholesky", (), {"upper": True})],
)
def test_linalg(name, arguments, options):
    plain = getattr(ib.linalg, name)(MATRICES, *arguments, **options)
    np.testing.assert_allclose(plain[0], getattr(np.linalg, name)(MATRICES[0], *arguments, **options), 1e-14)
    value, status = getattr(ib.linalg, f"{name}_with_status")(MATRICES, *arguments, **options)
    assert_same(value, plain)
    states = ib.linalg.MatrixStatus
    assert status.tolist() == [states.FINE, states.SINGULAR, states.NOT_FINITE]
    assert (status == states.FINE).tolist() == [True, False, False]


def test_slogdet():
    for result in (ib.linalg.slogdet([[0, 2], [3, 0]]), ib.linalg.slogdet_with_status([[0, 2], [3, 0]])):
        assert (result.sign.item(), result.logabsdet.item()) == (-1, pytest.approx(math.log(6)))


def test_quadrature():
    np.testing.assert_allclose(ib.gauss_legendre(5), np.polynomial.legendre.leggauss(5), atol=1e-15)
    powers = np.arange(4.0)
    np.testing.assert_allclose(ib.integrate(lambda x: x**powers, 0, 2, 8), 2 ** (powers + 1) / (powers + 1), 1e-14)
    assert ib.integrate(lambda x: 3, 0, np.float32([1, 2]), device="cpu").tolist() == pytest.approx([3, 6])

    gauss = ib.integrate_adaptive(lambda x: ib.exp(-x * x), -ib.inf, ib.inf, device="cpu")
    assert gauss.converged
    assert abs(gauss.value - math.sqrt(math.pi)) <= gauss.error < 1e-9
    assert not ib.integrate_adaptive(lambda x: 1 / ib.sqrt(x), 0, 1, max_intervals=2).converged


def test_an_integrands_error_reaches_the_caller():
    with pytest.raises(KeyError, match="mine"):
        ib.integrate(lambda x: {}["mine"], 0, 1)
    with pytest.raises(TypeError, match="NoneType"):
        ib.integrate_adaptive(lambda x: None, 0, 1)
