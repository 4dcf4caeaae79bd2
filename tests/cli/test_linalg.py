"""Matrices and integrals in `isobit eval`, against LAPACK through NumPy, and against SciPy."""

import numpy as np
import pytest
import scipy.integrate
import scipy.linalg
from driver import assert_same_bits, computed, printed, refused, run


@pytest.fixture(autouse=True)
def in_a_new_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def files(**arrays):
    for name, values in arrays.items():
        np.save(f"{name}.npy", values)
    return [f"{name}={name}.npy" for name in arrays]


def hard_matrices(n, dtype):
    random = np.random.default_rng(n)
    plain = random.standard_normal((20, n, n))
    scaled = plain[:4] * np.logspace(-8, 8, n)[:, None] * np.logspace(3, -3, n)
    return np.concatenate([plain, scaled, [scipy.linalg.hilbert(n), np.eye(n)[random.permutation(n)]]]).astype(dtype)


def backward_errors(a, b, x):
    a, b, x = (values.astype(np.longdouble) for values in (a, b, x))
    size = np.abs(a).sum(-1).max(-1) * np.abs(x).max((-2, -1)) + np.abs(b).max((-2, -1))
    return np.abs(b - a @ x).max((-2, -1)) / size


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n", [2, 6, 20, 50])
def test_solutions_are_as_good_as_lapacks(n, dtype):
    a = hard_matrices(n, dtype)
    b = np.random.default_rng(0).standard_normal((len(a), n, 2)).astype(dtype)
    ours = computed("solve(a, b)", *files(a=a, b=b))
    theirs = np.array([scipy.linalg.lu_solve(scipy.linalg.lu_factor(m), side) for m, side in zip(a, b, strict=True)])
    assert ours.dtype == theirs.dtype
    assert np.all(backward_errors(a, b, ours) <= 2 * backward_errors(a, b, theirs) + np.finfo(dtype).eps)


@pytest.mark.parametrize("n", [1, 5, 12, 40])
def test_the_rest_agree_with_lapack(n):
    a = hard_matrices(n, np.float64)[:24]
    s = a[:20] @ a[:20].mT + np.eye(n)
    inputs = files(a=a, s=s)
    np.testing.assert_allclose(computed("det(a)", *inputs), np.linalg.det(a), rtol=1e-10)
    np.testing.assert_allclose(computed("stack(slogdet(a))", *inputs), np.linalg.slogdet(a), atol=1e-10)
    np.testing.assert_allclose(computed("inv(s)", *inputs), np.linalg.inv(s), atol=1e-13)
    np.testing.assert_allclose(computed("cholesky(s)", *inputs), np.linalg.cholesky(s), atol=1e-13)
    np.testing.assert_allclose(computed("cholesky(s, upper=True)", *inputs), np.linalg.cholesky(s).mT, atol=1e-13)


@pytest.mark.parametrize("n", [4, 16, 36])
def test_ill_conditioned_means_what_numpy_measures(n):
    random = np.random.default_rng(n)
    u, v = np.linalg.qr(random.standard_normal((2, 60, n, n))).Q
    a = ((u * np.logspace(0, -np.linspace(3, 9, 60), n).T[:, None, :]) @ v).astype(np.float32)
    excess = np.linalg.cond(a.astype(np.float64), 1) * np.finfo(np.float32).eps
    status = computed("inv_with_status(a)[1]", *files(a=a))
    assert set(status[excess < 0.5]) == {0}
    assert {3} <= set(status[excess > 2]) <= {1, 3}


def test_the_counts_are_reported():
    a = np.array([np.eye(2), np.ones((2, 2)), np.zeros((2, 2)), [[1, np.nan], [0, 1]], [[1, 0], [0, 1e-20]]])
    result = run("eval", "solve(a, [1, 2])[:, 0]", *files(a=a))
    assert result.returncode == 0
    assert result.stderr == b"isobit: solve: of 5 matrices, 1 fine, 2 singular, 1 not finite, 1 ill-conditioned\n"
    assert b"1 not positive definite" in run("eval", "cholesky([[-1.0]])").stderr
    assert run("eval", "det([[2, 0], [0, 2]])").stderr == b""


def test_the_matrix_product_has_an_operator():
    a = np.arange(24, dtype=np.int32).reshape(2, 3, 4)
    assert_same_bits(computed("a @ a[0].T @ a[1, :, 0]", *files(a=a)), a @ a[0].T @ a[1, :, 0])


def test_fixed_rules_agree_with_scipy():
    p = np.linspace(0.1, 30, 7)
    theirs = [scipy.integrate.fixed_quad(lambda x, q=q: np.exp(-q * x * x), 0, 1, n=9)[0] for q in p]
    np.testing.assert_allclose(computed("integrate(exp(-p*x*x), x, 0, 1, nodes=9)", *files(p=p)), theirs, rtol=1e-14)
    np.testing.assert_allclose(computed("stack(gauss_legendre(20))"), np.polynomial.legendre.leggauss(20), atol=1e-14)


def test_adaptive_rules_agree_with_scipy():
    p = np.array([0.5, 3, 40])
    value, error = computed("stack(integrate_adaptive(cos(p*t) * exp(-t) / sqrt(t), t, 0, 9)[:2])", *files(p=p))
    for k, q in enumerate(p):
        theirs, bound = scipy.integrate.quad(lambda t, q=q: np.cos(q * t) * np.exp(-t) / t**0.5, 0, 9, limit=500)
        assert abs(value[k] - theirs) <= error[k] + bound
    assert error.max() < 2e-10


def test_a_formula_has_its_own_variable():
    assert computed("integrate(integrate(x * y, y, 0, x, 2), x, 0, 2, 2)") == pytest.approx(2, abs=1e-15)
    assert printed("integrate(x, x, 0, x, nodes=1) + x", *files(x=np.float32(4))) == "12.0"
    assert printed("integrate(3, e, 0, 2, 1, dtype=float32).dtype") == "float32"


def test_an_integral_that_does_not_converge_says_so():
    result = run("eval", "integrate_adaptive(x ** [1, -1], x, 0, 1, max_depth=20)[2]")
    assert result.stdout == b"[ True, False]\n"
    assert b"1 of 2 did not converge within max_depth=20" in result.stderr


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("det(ones((2, 3)))", "shape (2, 3)"),
        ("solve(ones((3, 3)), ones(2))", "a has shape (3, 3) and b has shape (2,)"),
        ("ones((2, 3)) @ ones((2, 3))", "shapes (2, 3) and (2, 3) do not fit"),
        ("integrate(x, 0, 1)", "the name of its variable"),
        ("integrate(f=1, x=2, lo=0, hi=1)", "the name of its variable"),
        ("integrate(y, x, 0, 1)", "unknown name 'y'"),
        ("integrate(x, x, 0, x)", "unknown name 'x'"),
        ("integrate(x, x, 0, 1, nodes=5000)", "from 1 to 4096"),
        ("integrate('x', x, 0, 1)", "the integrand"),
        ("x" + ".integrate(x, 0, 1)" * 8, "nested at most 7 deep"),
    ],
)
def test_bad_input(expression, message):
    assert message in refused("eval", expression)
