"""Comparing bits, and checking a device."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _core
from ._typing import ArrayLike, DeviceLike, Progress


class DifferingElement(NamedTuple):
    """One position at which two arrays differ."""

    position: tuple[int, ...]
    a_text: str
    b_text: str
    a_bits: int
    b_bits: int


class Comparison(NamedTuple):
    """How many elements differ, how many of those are NaN in one array only, the largest distance, and the first."""

    differing: int
    nan_mismatches: int
    max_ulps: int
    first: DifferingElement | None


class CheckResult(NamedTuple):
    """One operation on one fixed input. `first_difference` is between the device and the reference.

    `problem` explains a failure with no elements to compare: a result of another shape, or an error.
    """

    area: str
    name: str
    digest: str
    expected: str
    first_difference: DifferingElement | None
    problem: str = ""

    @property
    def passed(self) -> bool:
        """Whether the digest is the one built into the library."""
        return not self.problem and self.digest == self.expected


def _element(fields: tuple[Any, ...] | None) -> DifferingElement | None:
    return None if fields is None else DifferingElement(*fields)


def compare_bits(a: ArrayLike, b: ArrayLike) -> Comparison:
    """Compares two arrays of one type and shape, which may be on different devices."""
    differing, nan_mismatches, max_ulps, first = _core.compare_bits(a, b)
    return Comparison(differing, nan_mismatches, max_ulps, _element(first))


def verify_areas() -> list[str]:
    """The groups that the checks of `verify` fall into, such as "maths"."""
    return list(_core.verify_areas())


def verify(
    device: DeviceLike = None, areas: Sequence[str] = (), *, reference: DeviceLike = None, progress: Progress = None
) -> list[CheckResult]:
    """Runs every operation, or those of some areas, on fixed inputs, and compares the digests with the built-in ones.

    A failed check is repeated on `reference`, by default the CPU, to find the first differing element.
    """
    results = _core.verify(device, areas, reference, progress)
    return [
        CheckResult(area, name, got, expected, _element(first), problem)
        for area, name, got, expected, first, problem in results
    ]
