"""Checks results against exact rational arithmetic, sharing no code with the library."""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np
from workloads import Floats, Workload

SAMPLES = 24
CHUNK = 1 << 15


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


def expected(work: Workload, inputs: list[Floats]) -> Floats:
    """The right values at `sample_outputs`."""
    a = inputs[0]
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
