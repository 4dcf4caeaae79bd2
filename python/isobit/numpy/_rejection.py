"""Draws that take several rounds. Parameters are float64 arrays of the result's shape."""

from __future__ import annotations

import itertools

import isobit as ib

from .._generated_random import exponential, integers, normal, permutation, uniform
from ..random import Key

#: Below this, counting one by one takes fewer draws than halving the problem.
_FEW = 16


def _gamma_from_one(key: Key, shape: ib.Array) -> ib.Array:
    """Marsaglia and Tsang's method, for shapes of 1 or more. Each round redraws only what was rejected."""
    d = shape.ravel() - 1 / 3
    z = normal(key.child(0), d.shape, device=d.device)
    cube = (1 + z / ib.sqrt(9 * d)) ** 3
    is_taken = -exponential(key.child(1), d.shape, device=d.device) < z * z / 2 + d * (1 - cube + ib.log(cube))
    result = d * cube
    ib.eval(result, is_taken)
    if (rejected := ib.flatnonzero(~is_taken)).size:
        result[rejected] = _gamma_from_one(key.child(2), shape.ravel()[rejected])
    return result.reshape(shape.shape)


def _gamma_and_log_factor(key: Key, shape: ib.Array) -> tuple[ib.Array, ib.Array]:
    """A shape below 1 is drawn as one above, times a power of a uniform number."""
    is_small = shape < 1
    power = -exponential(key.child(3), shape.shape, device=shape.device) / shape
    return _gamma_from_one(key, shape + is_small), ib.where(is_small, power, 0)


def gamma(key: Key, shape: ib.Array) -> ib.Array:
    if ib.all(shape >= 1):
        return _gamma_from_one(key, shape)
    draws, log_factor = _gamma_and_log_factor(key, shape)
    return draws * ib.exp(log_factor)


def log_gamma(key: Key, shape: ib.Array) -> ib.Array:
    """The logarithm of `gamma`, which would underflow for small shapes."""
    draws, log_factor = _gamma_and_log_factor(key, shape)
    return ib.log(draws) + log_factor


def beta(key: Key, a: ib.Array, b: ib.Array) -> ib.Array:
    return ib.eval(1 / (1 + ib.exp(log_gamma(key.child(0), b) - log_gamma(key.child(1), a))))


def binomial(key: Key, trials: ib.Array, chance: ib.Array) -> ib.Array:
    """The median of `trials` uniform numbers is a beta draw, and tells on which side of `chance` half of them lie."""
    successes = ib.zeros_like(trials)
    keys = map(key.child, itertools.count())
    while ib.any(is_many := trials > _FEW):
        rank = trials // 2 + 1
        median = beta(next(keys), rank, ib.maximum(trials + 1 - rank, 1))
        is_below = median < chance
        successes += ib.where(is_many & is_below, rank, 0)
        chance = ib.where(is_many, ib.where(is_below, (chance - median) / (1 - median), chance / median), chance)
        trials = ib.where(is_many, ib.where(is_below, trials - rank, rank - 1), trials)
        ib.eval(chance, trials)
    for trial in range(int(trials.max()) if trials.size else 0):
        successes = successes + ((trial < trials) & (uniform(next(keys), trials.shape, device=trials.device) < chance))
    return successes


def poisson(key: Key, rate: ib.Array) -> ib.Array:
    """The time of a late arrival is a gamma draw, and leaves a shorter wait, or a binomial count of those before it."""
    arrivals = ib.zeros_like(rate)
    keys = map(key.child, itertools.count())
    while ib.any(is_many := rate > _FEW):
        rank = ib.maximum(ib.floor(rate * 7 / 8), 1)
        time = ib.eval(gamma(next(keys), rank))
        is_late = is_many & (time >= rate)
        arrivals += ib.where(is_many & ~is_late, rank, 0)
        arrivals[is_late] += binomial(next(keys), rank[is_late] - 1, (rate / time)[is_late])
        rate = ib.eval(ib.where(is_many, ib.maximum(rate - time, 0), rate))
    share = ib.exp(-rate)
    left = uniform(next(keys), rate.shape, device=rate.device) - share
    # The chance of a count beyond this is under 2**-60.
    for count in range(1, 20 + 3 * int(rate.max() + 1) if rate.size else 0):
        arrivals = arrivals + (left >= 0)
        share = share * rate / count
        left = left - share
        if count % 8 == 0 and not ib.any(ib.eval(left, share, arrivals) >= 0):
            break
    return arrivals


def distinct_integers(key: Key, count: int, wanted: int, device: ib.Device) -> ib.Array:
    """In random order, at a cost that follows `wanted`, not `count`."""
    if count <= 8 * wanted + 1000:
        return permutation(key, count, device=device)[:wanted]
    draws = ib.eval(integers(key, 2 * wanted + 16, count, device=device))
    first = ib.sort(ib.unique_all(draws).indices)
    return draws[first[:wanted]] if len(first) >= wanted else distinct_integers(key.child(0), count, wanted, device)
