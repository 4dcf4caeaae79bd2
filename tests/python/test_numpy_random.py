"""The distributions of `isobit.numpy.random`, held against SciPy's."""

import pickle

import isobit as ib
import isobit.numpy as inp
import numpy as np
import pytest
from support import assert_same, rows

stats = pytest.importorskip("scipy.stats")
COUNT = 40_000


def drawn(call):
    return np.asarray(eval(f"rng.{call[:-1]}, size={COUNT})".replace("(, ", "("), {"rng": inp.random.default_rng(1)}))


CONTINUOUS = {
    "random()": stats.uniform(),
    "uniform(-2, 3)": stats.uniform(-2, 5),
    "standard_normal(dtype='float32')": stats.norm(),
    "normal(3, 2)": stats.norm(3, 2),
    "exponential(3)": stats.expon(0, 3),
    "rayleigh(2)": stats.rayleigh(0, 2),
    "gumbel(1, 2)": stats.gumbel_r(1, 2),
    "logistic(1, 2)": stats.logistic(1, 2),
    "laplace(1, 2)": stats.laplace(1, 2),
    "lognormal(0, 0.5)": stats.lognorm(0.5),
    "standard_cauchy()": stats.cauchy(),
    "weibull(1.5)": stats.weibull_min(1.5),
    "pareto(3)": stats.lomax(3),
    "triangular(1, 2, 5)": stats.triang(0.25, 1, 4),
    "gamma(1, 2)": stats.gamma(1, 0, 2),
    "standard_gamma(0.2)": stats.gamma(0.2),
    "chisquare(7)": stats.chi2(7),
    "standard_t(3)": stats.t(3),
    "beta(0.5, 4)": stats.beta(0.5, 4),
}
DISCRETE = {
    "integers(-3, 4, endpoint=True)": stats.randint(-3, 5),
    "geometric(0.2)": stats.geom(0.2),
    "poisson(0.5)": stats.poisson(0.5),
    "poisson(16)": stats.poisson(16),
    "poisson(18)": stats.poisson(18),
    "poisson(5000)": stats.poisson(5000),
    "binomial(10, 0.3)": stats.binom(10, 0.3),
    "binomial(1000, 0.9)": stats.binom(1000, 0.9),
    "choice(4, p=[0.1, 0, 0.6, 0.3])": stats.rv_discrete(values=([0, 2, 3], [0.1, 0.6, 0.3])),
}


@pytest.mark.parametrize("call", CONTINUOUS)
def test_a_continuous_distribution(call):
    assert stats.kstest(drawn(call), CONTINUOUS[call].cdf).pvalue > 1e-3


@pytest.mark.parametrize("call", DISCRETE)
def test_a_discrete_distribution(call):
    values, counts = np.unique(drawn(call), return_counts=True)
    assert values.dtype == np.int64
    # Kolmogorov's bound for a chance of 0.1%.
    assert np.abs(np.cumsum(counts) / COUNT - DISCRETE[call].cdf(values)).max() < 1.95 / COUNT**0.5


def test_vectors_and_arrays_of_parameters():
    rng = inp.random.default_rng(2)
    assert np.allclose(rng.dirichlet([1, 3, 0.01], COUNT).mean(0), np.array([1, 3, 0.01]) / 4.01, atol=0.005)
    assert np.allclose(rng.multinomial(20, [0.5, 0.2, 0.3], COUNT).mean(0), [10, 4, 6], atol=0.05)
    assert np.allclose(rng.poisson([0, 3, 100], (COUNT, 3)).var(0), [0, 3, 100], rtol=0.04)
    covariances = [[4, 2, -1], [2, 1, -0.5], [-1, -0.5, 3]]
    assert np.allclose(inp.cov(rng.multivariate_normal([1, 2, 3], covariances, COUNT).T), covariances, atol=0.08)
    assert rng.binomial([0, 50, 50], [0.5, 0, 1]).tolist() == [0, 0, 50]
    assert rng.integers([0, 5], [2, 8], (99, 2)).max(0).tolist() == [1, 7]
    assert (rng.normal([0, 10]).shape, type(rng.normal()), type(rng.integers(5))) == ((2,), float, int)


def test_choices_and_shuffles():
    rng = inp.random.default_rng(3)
    for count in (60, 10**12):
        assert len(inp.unique(rng.choice(count, 50, replace=False))) == 50
    pairs = [rng.choice(3, 2, False, [0.5, 0.4, 0.1]).tolist() for _ in range(2000)]
    assert abs(pairs.count([0, 1]) / 2000 - 0.4) < 0.04
    table, words = inp.arange(40).reshape(20, 2), list("abcdefghij")
    rng.shuffle(table)
    rng.shuffle(words)
    assert sorted(words) == list("abcdefghij") != words
    assert sorted(table.tolist()) == inp.arange(40).reshape(20, 2).tolist() != table.tolist()
    assert (rng.choice(words) in words, rng.choice(table, (3, 4)).shape) == (True, (3, 4, 2))


def test_a_seed_fixes_the_stream_and_each_draw_moves_it():
    inp.random.seed(5)
    first, second = inp.random.randn(2, 3), inp.random.randn(2, 3)
    assert_same(first, ib.random.normal(ib.random.Key(0).child(5).child(0), (2, 3)))
    rng = inp.random.default_rng(5)
    assert_same(rng.normal(0, 1, (2, 3)), first)
    for copy in (pickle.loads(pickle.dumps(rng)), rng):
        assert_same(copy.standard_normal((2, 3)), second)
    streams = [*rng.spawn(2), *map(inp.random.default_rng, (None, None, [5, 0], 2**70))]
    assert len({first[0, 0].item(), second[0, 0].item(), *(one.normal() for one in streams)}) == 8


@rows("""
    normal(0, -1); normal([1, 2], 1, 1); gamma(-1); gamma(nan); beta(0, 1); poisson(inf); binomial(5, 2)
    integers(0); choice(0); choice(3, 4, False); choice(2, p=[1, 1]); choice(2, 2, False, [1, 0])
    spawn(1)[0].dirichlet([0]); multivariate_normal([0, 0], [[1, 2], [2, 1]])
""")
def test_bad_parameters_are_refused(call):
    with pytest.raises(ValueError, match=r"^\w+: "):
        eval(f"rng.{call}", {"rng": inp.random.default_rng(1), "nan": np.nan, "inf": np.inf})


@rows("""
    normal(0, 1, 1000); normal(0, 1); normal(0, 0.5); normal(); normal(5, 2, size=9); uniform(0, 10, (3, 3))
    uniform(0.0, 1.0); exponential(2.0, 9); exponential(scale=2); permutation(10)
""")
def test_numpys_form_of_a_call_is_refused_by_the_keyed_functions(call):
    with pytest.raises(TypeError, match=r"NumPy's form.*isobit\.numpy.*Key\(seed\)"):
        eval(call, vars(ib.random).copy())
