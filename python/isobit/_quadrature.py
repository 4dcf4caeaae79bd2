"""Integrals: one for each element of a batch, with the same bits alone or in any batch.

The batch has the shape of the limits and of the integrand's own parameters, broadcast together.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from . import _core
from ._conversion import asarray
from ._typing import ArrayLike, DeviceLike, DTypeLike

if TYPE_CHECKING:
    from ._array import Array


class QuadratureRule(NamedTuple):
    """Rising nodes inside (-1, 1), and their weights."""

    nodes: Array
    weights: Array


class AdaptiveIntegral(NamedTuple):
    """Values, estimates of their absolute errors, and whether each met the tolerance."""

    value: Array
    error: Array
    converged: Array


def _returning_arrays(f: Callable[[Array], ArrayLike]) -> Callable[[Array], Array]:
    return lambda points: asarray(f(points), device=points.device)


def _placed(lo: ArrayLike, hi: ArrayLike, device: DeviceLike) -> tuple[ArrayLike, ArrayLike]:
    """A plain number stays one if it can, so that it does not widen the other limit."""
    if device is None:
        return lo, hi
    if type(lo) in (int, float) and type(hi) in (int, float):
        return asarray(lo, float, device=device), hi
    low, high = (end if type(end) in (int, float) else asarray(end, device=device) for end in (lo, hi))
    return low, high


def gauss_legendre(nodes: int, *, dtype: DTypeLike = None, device: DeviceLike = None) -> QuadratureRule:
    """The Gauss-Legendre rule with up to 4,096 nodes, within 1 ULP, in float32 or (by default) float64."""
    return QuadratureRule(*_core.gauss_legendre(nodes, float if dtype is None else dtype, device))


def integrate(
    f: Callable[[Array], ArrayLike], lo: ArrayLike, hi: ArrayLike, nodes: int = 64, *, device: DeviceLike = None
) -> Array:
    """Gauss-Legendre quadrature from `lo` to `hi`, fused with `f` into one exact weighted sum.

    `f` maps an array of points to values, element by element. The points are on `device`, by default that of the
    limits. A limit that is not finite gives NaN.
    """
    return _core.integrate(_returning_arrays(f), *_placed(lo, hi, device), nodes)


def integrate_adaptive(
    f: Callable[[Array], ArrayLike],
    lo: ArrayLike,
    hi: ArrayLike,
    *,
    tolerance: float | None = None,
    absolute_tolerance: float | None = None,
    max_depth: int = 100,
    max_intervals: int = 200,
    device: DeviceLike = None,
) -> AdaptiveIntegral:
    """Gauss-Kronrod quadrature that splits each integral's worst interval until either tolerance is met.

    Limits may be infinite. `tolerance` is relative, by default 1e-10 in float64 and 1e-4 in float32;
    by default `absolute_tolerance` follows the size of the integrand. Waits for the device.
    """
    limits = _placed(lo, hi, device)
    options = (tolerance, absolute_tolerance, max_depth, max_intervals)
    return AdaptiveIntegral(*_core.integrate_adaptive(_returning_arrays(f), *limits, *options))
