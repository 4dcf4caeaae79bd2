"""Reductions, scans and bins. Each absorbs the elementwise operations that feed it.

`axis` is None for all axes, one axis, or a tuple. `out` is an array of NumPy, PyTorch or CuPy with the result's
shape, which is then written and returned.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex

from . import _core
from ._consumers import written
from ._errors import named
from ._typing import ArrayLike, Axes, DTypeLike

if TYPE_CHECKING:
    from ._array import Array


def _typed(function: Callable[..., Array], a: ArrayLike, dtype: DTypeLike, out: Any, *options: Any) -> Array:
    """As in NumPy, `dtype` is the type of the terms and of the result."""
    if dtype is None:
        return written(function(a, *options), out)
    result = _core.compose(lambda terms: _core.astype(function(_core.astype(terms, dtype), *options), dtype), a)
    return written(result, out)


def _freedom(ddof: float, correction: float | None) -> int:
    if correction is None and type(ddof) is int:
        return ddof
    if correction is not None and ddof != 0:
        raise ValueError(named("ddof and correction are two names for one thing; give only one"))
    value = ddof if correction is None else correction
    if not float(value).is_integer():
        raise ValueError(named(f"ddof must be a whole number, not {value}"))
    return int(value)


def sum(a: ArrayLike, axis: Axes = None, dtype: DTypeLike = None, out: Any = None, keepdims: bool = False) -> Array:
    """The true sum, rounded once. Integers and booleans sum in 64 bits, and wrap."""
    if dtype is None and out is None:
        return _core.sum(a, axis, keepdims)
    return _typed(_core.sum, a, dtype, out, axis, keepdims)


def prod(a: ArrayLike, axis: Axes = None, dtype: DTypeLike = None, out: Any = None, keepdims: bool = False) -> Array:
    """The product, by neighbouring pairs in row-major order. Integers and booleans multiply in 64 bits, and wrap."""
    if dtype is None and out is None:
        return _core.prod(a, axis, keepdims)
    return _typed(_core.prod, a, dtype, out, axis, keepdims)


def mean(a: ArrayLike, axis: Axes = None, dtype: DTypeLike = None, out: Any = None, keepdims: bool = False) -> Array:
    """The true mean, rounded once; float64 for integers and booleans. NaN over no elements."""
    if dtype is None and out is None:
        return _core.mean(a, axis, keepdims)
    return _typed(_core.mean, a, dtype, out, axis, keepdims)


def nansum(a: ArrayLike, axis: Axes = None, dtype: DTypeLike = None, out: Any = None, keepdims: bool = False) -> Array:
    """`sum` without the NaN elements."""
    if dtype is None and out is None:
        return _core.nansum(a, axis, keepdims)
    return _typed(_core.nansum, a, dtype, out, axis, keepdims)


def nanmean(a: ArrayLike, axis: Axes = None, dtype: DTypeLike = None, out: Any = None, keepdims: bool = False) -> Array:
    """`mean` without the NaN elements."""
    if dtype is None and out is None:
        return _core.nanmean(a, axis, keepdims)
    return _typed(_core.nanmean, a, dtype, out, axis, keepdims)


def var(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
) -> Array:
    """The true variance over `count - ddof`, rounded once. `correction` is another name for `ddof`."""
    if dtype is None and out is None:
        return _core.var(a, axis, _freedom(ddof, correction), keepdims)
    return _typed(_core.var, a, dtype, out, axis, _freedom(ddof, correction), keepdims)


def std(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
) -> Array:
    """The root of the unrounded variance, rounded once. `correction` is another name for `ddof`."""
    if dtype is None and out is None:
        return _core.std(a, axis, _freedom(ddof, correction), keepdims)
    return _typed(_core.std, a, dtype, out, axis, _freedom(ddof, correction), keepdims)


def nanvar(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
) -> Array:
    """`var` without the NaN elements."""
    if dtype is None and out is None:
        return _core.nanvar(a, axis, _freedom(ddof, correction), keepdims)
    return _typed(_core.nanvar, a, dtype, out, axis, _freedom(ddof, correction), keepdims)


def nanstd(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    correction: float | None = None,
) -> Array:
    """`std` without the NaN elements."""
    if dtype is None and out is None:
        return _core.nanstd(a, axis, _freedom(ddof, correction), keepdims)
    return _typed(_core.nanstd, a, dtype, out, axis, _freedom(ddof, correction), keepdims)


def min(a: ArrayLike, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Array:
    """The least element. NaN if any is NaN; -0 is below +0. An error over no elements."""
    return written(_core.min(a, axis, keepdims), out)


def max(a: ArrayLike, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Array:
    """The greatest element. NaN if any is NaN; -0 is below +0. An error over no elements."""
    return written(_core.max(a, axis, keepdims), out)


def nanmin(a: ArrayLike, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Array:
    """`min` without the NaN elements. NaN if there are no others."""
    return written(_core.nanmin(a, axis, keepdims), out)


def nanmax(a: ArrayLike, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Array:
    """`max` without the NaN elements. NaN if there are no others."""
    return written(_core.nanmax(a, axis, keepdims), out)


def argmin(a: ArrayLike, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Array:
    """The first position of `min`, counted in row-major order over the reduced axes."""
    return written(_core.argmin(a, axis, keepdims), out)


def argmax(a: ArrayLike, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Array:
    """The first position of `max`, counted in row-major order over the reduced axes."""
    return written(_core.argmax(a, axis, keepdims), out)


def any(a: ArrayLike, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Array:
    """Whether any element is non-zero."""
    return written(_core.any(a, axis, keepdims), out)


def all(a: ArrayLike, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Array:
    """Whether every element is non-zero."""
    return written(_core.all(a, axis, keepdims), out)


def median(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """The `mean` of the middle element or the middle two. NaN if any element is NaN, or if there are none."""
    return _core.median(a, axis, keepdims)


def count_nonzero(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """How many elements are not zero."""
    return _core.compose(lambda values: _core.sum(_core.astype(values, bool), axis, keepdims), a)


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: SupportsIndex = -1, keepdims: bool = False) -> Array:
    """The true sum of unrounded products along `axis` of each input, rounded once. The other axes broadcast."""
    return _core.vecdot(x1, x2, axis, keepdims)


def dot(a: ArrayLike, b: ArrayLike) -> Array:
    """`vecdot` of two vectors. For matrices, see `matmul`."""
    return _core.dot(a, b)


def softmax(x: ArrayLike, axis: Axes = None) -> Array:
    """`exp(x) / sum(exp(x))`, with no overflow. As in SciPy, the default is all axes."""
    return _core.softmax(x, axis)


def logsumexp(a: ArrayLike, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """`log(sum(exp(a)))`, with no overflow."""
    return _core.logsumexp(a, axis, keepdims)


def cumsum(a: ArrayLike, axis: SupportsIndex | None = None, dtype: DTypeLike = None, out: Any = None) -> Array:
    """The running sums along `axis`, or of the flattened array. Each is the true sum, rounded once."""
    if dtype is None and out is None:
        return _core.cumsum(a, axis)
    return _typed(_core.cumsum, a, dtype, out, axis)


def cumulative_sum(
    x: ArrayLike, /, *, axis: int | None = None, dtype: DTypeLike = None, include_initial: bool = False
) -> Array:
    """`cumsum`, which with `include_initial` starts at 0. Only a vector may leave out `axis`."""

    def scan(values: ArrayLike) -> Array:
        terms = _core.asarray(values)
        if axis is None and terms.ndim > 1:
            raise ValueError(f"cumulative_sum: an array of shape {terms.shape} needs an axis")
        sums = cumsum(terms, axis, dtype)
        widths = [(0, 0)] * sums.ndim
        widths[axis or 0] = (1, 0)
        return _core.pad(sums, widths, 0, 0) if include_initial else sums

    return _core.compose(scan, x)


def scatter_add(values: ArrayLike, index: ArrayLike, size: SupportsIndex) -> Array:
    """`size` bins, of which bin `index[i]` takes `values[i]`. Each is the true sum, rounded once.

    `index` is a vector. If `values` has more axes, its rows go to the rows of the result. Waits for the device, and
    raises IndexError for the first index that is out of range.
    """
    return _core.scatter_add(values, index, size)


def histogram(
    a: ArrayLike,
    bins: ArrayLike = 10,
    range: Sequence[float] | None = None,
    *,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array]:
    """The counts, or the exact sums of `weights`, and the edges.

    `bins` is the number of equal bins over `range`, by default the data's; or it is the edges. NaN and values outside
    are left out.
    """
    if isinstance(bins, (list, tuple)) or getattr(bins, "ndim", 0) > 0 or not isinstance(bins, SupportsIndex):
        return _core.histogram_by_edges(a, bins, weights)
    if range is not None and len(range) != 2:
        raise ValueError(f"histogram: range must be (low, high), not {range!r}")
    return _core.histogram_in_range(a, operator.index(bins), () if range is None else tuple(range), weights)


amin = min
amax = max
