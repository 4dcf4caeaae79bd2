"""Checks results against exact rational arithmetic, sharing no code with the library."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from fractions import Fraction

import batched
import numpy as np
from workloads import Floats, Input, Workload

SAMPLES = 24
CHUNK = 1 << 15

# Says what is wrong with a flattened result, or nothing.
Check = Callable[[Floats], str | None]


def exact_sum(terms: Floats) -> Fraction:
    """Peels the leading 30 bits off a chunk at a time: so few of them add up without error in float64."""
    total = Fraction(0)
    for first in range(0, terms.size, CHUNK):
        rest = terms[first : first + CHUNK].astype(np.float64)
        while (largest := float(np.abs(rest).max())) > 0:
            shifter = math.ldexp(1.5, math.frexp(largest)[1] + 22)
            leading = (rest + shifter) - shifter
            total += Fraction(float(leading.sum()))
            rest -= leading
    return total


def nearest(value: Fraction, dtype: str) -> float:
    if value == 0:
        return 0.0
    limits = np.finfo(np.dtype(dtype))
    exponent = value.numerator.bit_length() - value.denominator.bit_length()
    exponent -= abs(value) < Fraction(2) ** exponent
    unit = Fraction(2) ** (max(exponent, limits.minexp) - limits.nmant)
    return float(round(value / unit) * unit)


def rounded_sum(terms: Floats, dtype: str) -> float:
    if special := [float(value) for value in np.unique(terms[~np.isfinite(terms)])]:
        return sum(special)
    return nearest(exact_sum(terms), dtype)


def sample_outputs(work: Workload) -> list[int]:
    count = math.prod(work.result_shape)
    return sorted({int(position) for position in np.linspace(0, count - 1, SAMPLES)})


def exact_prefixes(terms: Floats, positions: list[int]) -> list[Fraction]:
    ends = [0, *(position + 1 for position in positions)]
    return list(itertools.accumulate(exact_sum(terms[first:end]) for first, end in itertools.pairwise(ends)))


def exact_variance(terms: Floats) -> Fraction:
    """Of float32 values, whose squares are exact in float64."""
    return exact_sum(np.square(terms, dtype=np.float64)) / terms.size - (exact_sum(terms) / terms.size) ** 2


def expected(work: Workload, inputs: list[Input]) -> Floats:
    """The right values at `sample_outputs`."""
    a = inputs[0]
    if work.operation == "var":
        return np.array([nearest(exact_variance(a), work.dtype)], work.dtype)
    if work.operation == "cumsum":
        return np.array([nearest(total, work.dtype) for total in exact_prefixes(a, sample_outputs(work))], work.dtype)
    if work.operation == "scatter":
        return np.array(
            [rounded_sum(a[inputs[1] == output], work.dtype) for output in sample_outputs(work)], work.dtype
        )
    if work.operation == "add":
        return 2 * a[sample_outputs(work)]
    if work.operation == "dot":
        # Products of float32 values are exact in float64.
        a = a.astype(np.float64) * inputs[1]
    rows = a.reshape(1, -1) if work.axis is None else np.moveaxis(a, work.axis, -1)
    return np.array([rounded_sum(rows[output], work.dtype) for output in sample_outputs(work)], work.dtype)


def expected_when_cancelling(work: Workload) -> Floats:
    """`cancelling_data` leaves one or two of the smallest normal number."""
    survivors = 2 - work.shape[work.axis or 0] % 2
    return np.full(len(sample_outputs(work)), survivors * np.finfo(np.dtype(work.dtype)).tiny, work.dtype)


def equals(work: Workload, right: Floats) -> Check:
    def check(result: Floats) -> str | None:
        found = result[sample_outputs(work)]
        return None if np.array_equal(found, right, equal_nan=True) else f"{found} is not {right}"

    return check


def near_expression(inputs: list[Input]) -> Check:
    """Each function may be 1 ULP off, and each of the last two operations half of one."""
    stride = 1009
    a, b = (values[::stride] for values in inputs)
    first = (a * b).astype(np.float64)
    second = np.exp((-a * a).astype(np.float64)) * np.sin(b.astype(np.float64))
    limits = np.finfo(a.dtype)
    allowed = float(limits.eps) * (np.abs(first) + 3.5 * np.abs(second)) + float(limits.tiny)

    def check(result: Floats) -> str | None:
        wrong = np.flatnonzero(~(np.abs(result[::stride] - (first + second)) <= allowed))
        return f"element {wrong[0] * stride} is {result[wrong[0] * stride]}" if wrong.size else None

    return check


def near_numpy(work: Workload, inputs: list[Input]) -> Check:
    """Loose enough for random matrices' condition. The tests hold these results to their bits."""
    right = batched.expected_start(work, inputs)
    allowed = (np.abs(right) + np.median(np.abs(right))) * (1e-4 if work.dtype == "float32" else 1e-8)

    def check(result: Floats) -> str | None:
        wrong = np.flatnonzero(~(np.abs(result[: right.size] - right) <= allowed))
        return f"element {wrong[0]} is {result[wrong[0]]}, not {right[wrong[0]]}" if wrong.size else None

    return check


def check_normal(result: Floats) -> str | None:
    """The distribution function at some points, and the correlation of neighbours, within six standard errors."""
    for point in (-4, -2, -1, -0.3, 0, 0.3, 1, 2, 4):
        share = (1 + math.erf(point / math.sqrt(2))) / 2
        found = np.count_nonzero(result < point) / result.size
        if abs(found - share) > 6 * math.sqrt(share * (1 - share) / result.size):
            return f"{found} of the draws are below {point}, not {share}"
    correlation = float(np.mean(result[1:] * result[:-1], dtype=np.float64))
    return None if abs(correlation) < 6 / math.sqrt(result.size) else f"neighbours correlate by {correlation}"


def check_for(work: Workload, inputs: list[Input]) -> Check:
    if work.operation == "normal":
        return check_normal
    if work.operation == "expression":
        return near_expression(inputs)
    if work.operation in batched.operations(np, np.asarray):
        return near_numpy(work, inputs)
    return equals(work, expected(work, inputs))
