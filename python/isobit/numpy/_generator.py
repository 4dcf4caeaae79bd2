"""NumPy's distributions, on Isobit's generator."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import MutableSequence
from typing import Any

import isobit as ib

from .._errors import named
from .._generated_random import exponential, integers, normal, permutation, uniform
from ..random import Key
from . import _rejection


def _key_of(seed: Any) -> Key:
    if seed is None:
        return Key.from_entropy()
    if isinstance(seed, Key):
        return seed
    words = list(seed) if hasattr(seed, "__len__") and getattr(seed, "ndim", None) != 0 else [seed]
    key = Key(0)
    for word in map(operator.index, words):
        if word < 0:
            raise ValueError(named(f"a seed must not be negative, but is {word}"))
        for shift in range(0, max(word.bit_length(), 1), 64):
            key = key.child((word >> shift) % 2**64)
    return key


def _require(holds: Any, rule: str) -> None:
    if not (holds if isinstance(holds, bool) else ib.all(holds)):
        raise ValueError(named(rule))


def _root_of(covariances: ib.Array) -> ib.Array:
    """Cholesky's factor, with rows of zeros for the variables that earlier ones determine."""
    rest, root = covariances.copy(), ib.zeros_like(covariances)
    for k in range(len(rest)):
        if rest[k, k] > 1e-14 * covariances[k, k]:
            root[k, k:] = rest[k, k:] / ib.sqrt(rest[k, k])
            rest -= ib.outer(root[k], root[k])
    return root


class Generator:
    """A stream of random numbers, the same on every device, but not NumPy's. Draw number `n` uses `key.child(n)`."""

    def __init__(self, seed: Any = None) -> None:
        self._key, self._draws = _key_of(seed), itertools.count()

    def __getstate__(self) -> tuple[Key, int]:
        self._draws = itertools.count(position := next(self._draws))
        return self._key, position

    def __setstate__(self, state: tuple[Key, int]) -> None:
        self._key, self._draws = state[0], itertools.count(state[1])

    def _next_key(self) -> Key:
        return self._key.child(next(self._draws))

    def spawn(self, n_children: int) -> list[Generator]:
        return [Generator(self._next_key()) for _ in range(n_children)]

    def _draw(self, recipe: Any, size: Any, *parameters: Any) -> Any:
        """`recipe` takes a key, the shape, the device and the parameters, each a number or an array."""
        given = [value if isinstance(value, (int, float)) else ib.asarray(value) for value in parameters]
        arrays = [value for value in given if isinstance(value, ib.Array)]
        shapes = [value.shape for value in arrays]
        shape = ib.broadcast_shapes(*shapes) if size is None and shapes else () if size is None else size
        # One number would be fetched from a GPU at once.
        device = arrays[0].device if arrays else "cpu" if size is None else None
        result = recipe(self._next_key(), shape, device, *given)
        if size is not None and shapes and result.shape != ib.broadcast_shapes(size):
            raise ValueError(named(f"parameters of shapes {', '.join(map(str, shapes))} do not fit the size {size}"))
        # Left lazy, they would be drawn again at every use.
        return result.item() if size is None and result.ndim == 0 else ib.eval(result)

    def _unit(self, transform: Any, size: Any, *parameters: Any, source: Any = uniform, dtype: Any = None) -> Any:
        def recipe(key: Key, shape: Any, device: Any, *given: Any) -> Any:
            return transform(source(key, shape, dtype=dtype, device=device), *given)

        return self._draw(recipe, size, *parameters)

    def _scaled(self, source: Any, transform: Any, size: Any, loc: Any, scale: Any) -> Any:
        def shifted(draws: ib.Array, centre: Any, width: Any) -> ib.Array:
            _require(width >= 0, "scale must not be negative")
            return transform(draws) * width + centre

        return self._unit(shifted, size, loc, scale, source=source)

    def random(self, size: Any = None, dtype: Any = None) -> Any:
        return self._unit(operator.pos, size, dtype=dtype)

    def standard_normal(self, size: Any = None, dtype: Any = None) -> Any:
        return self._unit(operator.pos, size, source=normal, dtype=dtype)

    def standard_exponential(self, size: Any = None, dtype: Any = None) -> Any:
        return self._unit(operator.pos, size, source=exponential, dtype=dtype)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        return self._unit(lambda u, start, end: u * (end - start) + start, size, low, high)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return self._scaled(normal, operator.pos, size, loc, scale)

    def exponential(self, scale: Any = 1.0, size: Any = None) -> Any:
        return self._scaled(exponential, operator.pos, size, 0, scale)

    def rayleigh(self, scale: Any = 1.0, size: Any = None) -> Any:
        return self._scaled(exponential, lambda e: ib.sqrt(2 * e), size, 0, scale)

    def gumbel(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return self._scaled(exponential, lambda e: -ib.log(e), size, loc, scale)

    def logistic(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        return self._scaled(exponential, lambda e: ib.log(ib.expm1(e)), size, loc, scale)

    def laplace(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        def difference(key: Key, shape: Any, **options: Any) -> ib.Array:
            return exponential(key.child(0), shape, **options) - exponential(key.child(1), shape, **options)

        return self._scaled(difference, operator.pos, size, loc, scale)

    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Any:
        _require(ib.greater_equal(sigma, 0), "sigma must not be negative")
        return self._unit(lambda z, centre, width: ib.exp(z * width + centre), size, mean, sigma, source=normal)

    def standard_cauchy(self, size: Any = None) -> Any:
        return self._unit(lambda u: ib.tan(math.pi * (u - 0.5)), size)

    def weibull(self, a: Any, size: Any = None) -> Any:
        _require(ib.greater(a, 0), "a must be positive")
        return self._unit(lambda e, power: e ** (1 / power), size, a, source=exponential)

    def pareto(self, a: Any, size: Any = None) -> Any:
        _require(ib.greater(a, 0), "a must be positive")
        return self._unit(lambda e, power: ib.expm1(e / power), size, a, source=exponential)

    def geometric(self, p: Any, size: Any = None) -> Any:
        _require(ib.greater(p, 0) & ib.less_equal(p, 1), "p must be above 0 and at most 1")

        def trials(e: ib.Array, chance: Any) -> ib.Array:
            return ib.maximum(ib.ceil(e / -ib.log1p(-ib.full_like(e, chance))), 1).astype(int)

        return self._unit(trials, size, p, source=exponential)

    def triangular(self, left: Any, mode: Any, right: Any, size: Any = None) -> Any:
        def inverse(u: ib.Array, a: Any, c: Any, b: Any) -> ib.Array:
            _require((a <= c) & (c <= b) & (a < b), "left, mode and right must be in this order")
            rising, falling = ib.sqrt(u * (b - a) * (c - a)), ib.sqrt((1 - u) * (b - a) * (b - c))
            return ib.where(u * (b - a) < c - a, a + rising, b - falling)

        return self._unit(inverse, size, left, mode, right)

    def _shaped(self, recipe: Any, size: Any, *parameters: Any) -> Any:
        """The parameters become float64 arrays of the whole shape, and must be finite and not negative."""

        def filled(key: Key, shape: Any, device: Any, *given: Any) -> Any:
            for value in given:
                _require((value >= 0) & (value < math.inf), "a parameter is negative or not finite")
            return recipe(key, *(ib.full(shape, value, float, device=device) for value in given))

        return self._draw(filled, size, *parameters)

    def gamma(self, shape: Any, scale: Any = 1.0, size: Any = None) -> Any:
        return self._shaped(lambda key, k, width: _rejection.gamma(key, k) * width, size, shape, scale)

    def standard_gamma(self, shape: Any, size: Any = None) -> Any:
        return self.gamma(shape, 1.0, size)

    def chisquare(self, df: Any, size: Any = None) -> Any:
        _require(ib.greater(df, 0), "df must be positive")
        return self._shaped(lambda key, freedom: 2 * _rejection.gamma(key, freedom / 2), size, df)

    def standard_t(self, df: Any, size: Any = None) -> Any:
        def ratio(key: Key, freedom: ib.Array) -> ib.Array:
            z = normal(key, freedom.shape, device=freedom.device)
            return z * ib.sqrt(freedom / 2 / _rejection.gamma(key, freedom / 2))

        _require(ib.greater(df, 0), "df must be positive")
        return self._shaped(ratio, size, df)

    def beta(self, a: Any, b: Any, size: Any = None) -> Any:
        _require(ib.greater(a, 0) & ib.greater(b, 0), "a and b must be positive")
        return self._shaped(_rejection.beta, size, a, b)

    def poisson(self, lam: Any = 1.0, size: Any = None) -> Any:
        _require(ib.less(lam, 2**52), "lam must be below 2**52")
        return self._shaped(lambda key, rate: _rejection.poisson(key, rate).astype(int), size, lam)

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        _require(ib.less_equal(p, 1), "p must be from 0 to 1")
        _require(ib.less(n, 2**52), "n must be below 2**52")
        return self._shaped(
            lambda key, count, chance: _rejection.binomial(key, count // 1, chance).astype(int), size, n, p
        )

    def dirichlet(self, alpha: Any, size: Any = None) -> ib.Array:
        shapes = ib.asarray(alpha, float)
        _require(
            shapes.ndim == 1 and bool(ib.all((shapes > 0) & (shapes < math.inf))), "alpha must be a positive vector"
        )
        whole = ib.broadcast_to(shapes, (*ib.broadcast_shapes(() if size is None else size), len(shapes)))
        return ib.softmax(_rejection.log_gamma(self._next_key(), whole), -1)

    def multinomial(self, n: int, pvals: Any, size: Any = None) -> ib.Array:
        shares = ib.asarray(pvals, float, device="cpu").tolist()
        _require(min(shares) >= 0 and math.fsum(shares[:-1]) <= 1 + 1e-12, "pvals must be shares that sum to 1")
        left, rest, counts = ib.full(() if size is None else size, n), 1.0, []
        for share in shares[:-1]:
            counts.append(self.binomial(left, min(share / rest, 1) if rest > 0 else 0, left.shape))
            left, rest = left - counts[-1], rest - share
        return ib.stack([*counts, left], -1)

    def multivariate_normal(self, mean: Any, cov: Any, size: Any = None) -> ib.Array:
        centre, matrix = ib.asarray(mean, float), ib.asarray(cov, float, device="cpu")
        _require(centre.ndim == 1 and matrix.shape == centre.shape * 2, "cov must be a square of the length of mean")
        root = _root_of(matrix)
        _require(ib.allclose(root.T @ root, matrix, 0, 1e-8 * float(matrix.max())), "cov is not positive semidefinite")
        draws = self.standard_normal((*ib.broadcast_shapes(() if size is None else size), len(centre)))
        return ib.eval(centre + draws.to_device(centre.device) @ root.to_device(centre.device))

    def integers(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int, endpoint: bool = False) -> Any:
        def between(key: Key, shape: Any, device: Any, start: Any, end: Any) -> ib.Array:
            end = end + int(endpoint)
            if not any(isinstance(bound, ib.Array) and bound.ndim for bound in (start, end)):
                wide = ib.uint8 if ib.dtype(dtype) == ib.bool else dtype
                return integers(key, shape, int(start), int(end), dtype=wide, device=device).astype(dtype)
            # The bias of a remainder is then under 2**-31.
            _require((start < end) & (end - start <= 2**32), "each range must hold from 1 to 2**32 integers")
            return (start + integers(key, shape, 2**63, device=device) % (end - start)).astype(dtype)

        return self._draw(between, size, *((0, low) if high is None else (low, high)))

    def permutation(self, x: Any, axis: int = 0) -> ib.Array:
        items = ib.asarray(x)
        if items.ndim == 0:
            return permutation(self._next_key(), x)
        return items.take(permutation(self._next_key(), items.shape[axis], device=items.device), axis)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        if isinstance(x, MutableSequence):
            x[:] = [x[place] for place in permutation(self._next_key(), len(x), device="cpu").tolist()]
        else:
            x[...] = self.permutation(x, axis)

    def choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None, axis: int = 0) -> Any:
        if isinstance(a, (list, tuple)) and any(isinstance(item, str) for item in a):
            _require(size is None, "arrays hold no text; draw positions with choice(len(a), size)")
            return a[self.choice(len(a), p=p)]
        items = ib.asarray(a)
        count = operator.index(items) if items.ndim == 0 else items.shape[axis]
        model = ib.zeros(() if size is None else size, device=items.device)
        places = self._places(count, model.size, replace, p, items.device).reshape(model.shape)
        if items.ndim > 0:
            return items.take(places, axis)
        return places.item() if size is None else ib.eval(places)

    def _places(self, count: int, wanted: int, replace: bool, p: Any, device: ib.Device) -> ib.Array:
        _require(count > 0 or wanted == 0, "there is nothing to choose from")
        _require(replace or wanted <= count, f"{wanted} cannot be taken from {count} without replacement")
        key = self._next_key()
        if wanted == 0:
            return ib.zeros(0, int, device=device)
        if p is None and replace:
            return integers(key, wanted, count, device=device)
        if p is None:
            return _rejection.distinct_integers(key, count, wanted, device)
        shares = ib.asarray(p, device=device)
        slack = math.sqrt(ib.finfo(shares).eps) if shares.dtype.kind == "f" else 0
        _require(shares.shape == (count,), f"p of shape {shares.shape} does not fit {count} items")
        _require(ib.all(shares >= 0) & (abs(shares.sum() - 1) <= slack), "p must be shares that sum to 1")
        shares = shares.astype(float)
        if replace:
            ends = ib.cumsum(shares)
            return ib.searchsorted(ends / ends[-1], uniform(key, wanted, device=device), "right")
        _require(ib.count_nonzero(shares) >= wanted, f"p has fewer than {wanted} shares above 0")
        # The first to ring, of clocks with these rates.
        return ib.topk(exponential(key, count, device=device) / shares, wanted, largest=False).indices
