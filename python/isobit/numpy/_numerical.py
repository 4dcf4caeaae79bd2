"""Products, statistics and polynomials, where NumPy's form is not Isobit's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import isobit as ib

from .. import _core
from .._consumers import written
from ._building import vander
from ._indices import digitize
from .linalg import LinAlgError

__all__ = [
    "allclose", "array_equal", "blackman", "clip", "dot", "einsum", "gradient", "hamming", "hanning", "histogram",
    "histogram2d", "inner", "matmul", "nancumsum", "nanmedian", "nanprod", "polyder", "polyfit", "ptp", "vdot",

]  # fmt: skip


def _into(out: Any, result: ib.Array) -> ib.Array:
    return result if out is None else written(result, out)


def _pair(a: Any, b: Any) -> tuple[ib.Array, ib.Array]:
    """Lists and numbers go to the other's device."""
    device = next((one.device for one in (a, b) if isinstance(one, ib.Array)), None)
    return ib.asarray(a, device=device), ib.asarray(b, device=device)


def dot(a: Any, b: Any, out: Any = None) -> ib.Array:
    a, b = _pair(a, b)
    return _into(out, a.dot(b).astype(ib.promote_types(a.dtype, b.dtype)))


def vdot(a: Any, b: Any, /) -> ib.Array:
    return dot(*map(ib.ravel, _pair(a, b)))


def inner(a: Any, b: Any, /) -> ib.Array:
    a, b = _pair(a, b)
    return ib.tensordot(a, b, (-1, -1)) if a.ndim and b.ndim else a * b


def matmul(x1: Any, x2: Any, /, out: Any = None, **options: Any) -> ib.Array:
    return _into(out, ib.matmul(x1, x2, **options))


def einsum(subscripts: str, *operands: Any, out: Any = None, optimize: Any = False) -> ib.Array:
    """The order of contraction is always Isobit's."""
    result = ib.einsum(subscripts, *operands)
    # NumPy may give a view of a lone operand, and a write that was meant for that must not get lost.
    given, _, kept = subscripts.partition("->")
    is_view = len(operands) == 1 and result.ndim > 0 and (not kept or set(given) <= set(kept + " "))
    return _into(out, _core.read_only(result) if is_view else result)


def allclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> bool:
    return bool(ib.allclose(a, b, rtol, atol, equal_nan))


def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    a, b = _pair(a1, a2)
    return a.shape == b.shape and bool(ib.all((a == b) | (ib.isnan(a) & ib.isnan(b) & equal_nan)))


def clip(a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, **bounds: Any) -> ib.Array:
    return ib.clip(a, out=out, **{"min": a_min, "max": a_max, **bounds})


def ptp(a: Any, axis: Any = None, *, keepdims: bool = False) -> ib.Array:
    return ib.max(a, axis, keepdims=keepdims) - ib.min(a, axis, keepdims=keepdims)


def nanprod(a: Any, axis: Any = None, **options: Any) -> ib.Array:
    return ib.prod(ib.where(ib.isnan(a), True, a), axis, **options)


def nancumsum(a: Any, axis: int | None = None) -> ib.Array:
    return ib.cumsum(ib.where(ib.isnan(a), False, a), axis)


def nanmedian(a: Any, axis: int | None = None) -> ib.Array:
    lines = ib.sort(ib.ravel(a) if axis is None else ib.moveaxis(a, axis, -1))
    counts = ib.count_nonzero(~ib.isnan(lines), -1, keepdims=True)
    return ib.mean(ib.take_along_axis(lines, ib.concatenate([(counts - 1) // 2, counts // 2], -1)), -1)


def gradient(f: Any, *varargs: Any, axis: Any = None, edge_order: int = 1) -> Any:
    f = ib.asarray(f)
    axes = range(f.ndim) if axis is None else axis if isinstance(axis, (tuple, list)) else [axis]
    spacings = varargs if len(varargs) > 1 else (varargs or (1,)) * len(axes)
    slopes = tuple(ib.derivative(f, step, one, edge_order) for step, one in zip(spacings, axes, strict=True))
    return slopes[0] if len(slopes) == 1 else slopes


def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None
) -> tuple[ib.Array, ib.Array]:
    counts, edges = ib.histogram(a, bins, range, weights=weights)
    return (counts / ib.diff(edges) / counts.sum() if density else counts), edges


def histogram2d(
    x: Any, y: Any, bins: Any = 10, range: Any = None, *, weights: Any = None
) -> tuple[ib.Array, ib.Array, ib.Array]:
    both = bins if isinstance(bins, (tuple, list)) and len(bins) == 2 else (bins, bins)
    x, y = _pair(x, y)
    x_edges, y_edges = (ib.histogram(*given).edges for given in zip((x, y), both, range or (None, None), strict=True))
    # The first and the last bin of each axis take what lies outside.
    rows, columns = (digitize(values, edges) - (values == edges[-1]) for values, edges in ((x, x_edges), (y, y_edges)))
    shape = len(x_edges) + 1, len(y_edges) + 1
    counts = ib.bincount(rows * shape[1] + columns, weights, shape[0] * shape[1])
    return counts.reshape(shape)[1:-1, 1:-1].astype(float), x_edges, y_edges


def _cosine_window(*weights: float) -> Callable[[int], ib.Array]:
    def window(M: int) -> ib.Array:
        angles = ib.linspace(-ib.pi, ib.pi, M) if M > 1 else ib.zeros(max(M, 0))
        return ib.eval(sum(weight * ib.cos(k * angles) for k, weight in enumerate(weights)))

    return window


hanning, hamming, blackman = _cosine_window(0.5, 0.5), _cosine_window(0.54, 0.46), _cosine_window(0.42, 0.5, 0.08)


def polyder(p: Any, m: int = 1) -> ib.Array:
    result = ib.asarray(p)
    for _ in range(m):
        result = result[:-1] * ib.arange(len(result) - 1, 0, -1, device=result.device)
    return result


def polyfit(x: Any, y: Any, deg: int, *, w: Any = None) -> ib.Array:
    """By the modified Gram-Schmidt method, which is stable if the values are reduced along with the powers."""
    x, y = (values.astype(float) for values in _pair(x, y))
    if x.ndim != 1 or y.ndim > 2 or y.shape[:1] != x.shape or deg < 0:
        raise ValueError(f"polyfit: cannot fit degree {deg} to x of shape {x.shape} and y of shape {y.shape}")
    count = deg + 1
    lines = ib.vstack([vander(x, count, increasing=True).T, y.T]) * (1 if w is None else w)
    lengths = ib.norm(lines[:count], axis=1)
    triangle = ib.zeros((count, len(lines)), device=x.device)
    for k in range(count):
        unit = ib.eval(lines[k] / ib.norm(lines[k]))
        triangle[k, k:] = ib.vecdot(lines[k:], unit)
        lines[k + 1 :] -= triangle[k, k + 1 :, None] * unit
    if not ib.all(triangle.diagonal() > len(x) * ib.finfo(float).eps * lengths):
        raise LinAlgError(f"polyfit: the points do not determine a polynomial of degree {deg}")
    return +ib.linalg.solve(triangle[:, :count], triangle[:, count:])[::-1].reshape(count, *y.shape[1:])
