"""Functions that give indices, or choose by them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import isobit as ib

from .._errors import choice
from ._building import array, atleast_1d, linspace, tri

__all__ = [
    "argpartition", "argsort", "argwhere", "c_", "choose", "compress", "diag_indices", "diag_indices_from", "digitize",
    "extract", "indices", "intersect1d", "ix_", "lexsort", "mgrid", "nanargmax", "nanargmin", "ndenumerate", "ndindex",
    "ogrid", "put_along_axis", "r_", "ravel_multi_index", "select", "setdiff1d", "sort", "tril_indices",
    "tril_indices_from", "triu_indices", "triu_indices_from", "union1d", "unique", "unravel_index", "where",
]  # fmt: skip

_SORTS = ("quicksort", "mergesort", "heapsort", "stable")


def where(condition: Any, /, *choices: Any) -> Any:
    return ib.where(condition, *choices) if choices else ib.nonzero(condition)


def argwhere(a: Any) -> ib.Array:
    return ib.stack(ib.nonzero(a), 1)


def select(condlist: Any, choicelist: Any, default: Any = 0) -> ib.Array:
    for condition, value in reversed(list(zip(condlist, choicelist, strict=True))):
        default = ib.where(condition, value, default)
    return default


def choose(a: Any, choices: Any) -> ib.Array:
    index, *options = ib.broadcast_arrays(a, *choices)
    if ib.any((index < 0) | (index >= len(options))):
        raise ValueError(f"choose: an index is not from 0 to {len(options) - 1}")
    return ib.take_along_axis(ib.stack(options), index[None], 0)[0]


def compress(condition: Any, a: Any, axis: int | None = None) -> ib.Array:
    return ib.take(a, ib.flatnonzero(condition), axis)


def extract(condition: Any, arr: Any) -> ib.Array:
    return compress(condition, arr)


def put_along_axis(arr: ib.Array, indices: Any, values: Any, axis: int) -> None:
    index: list[Any] = list(ix_(*(ib.arange(length, device=arr.device) for length in arr.shape)))
    index[axis] = indices
    arr[tuple(index)] = values


def sort(a: Any, axis: int | None = -1, kind: str | None = None, **options: Any) -> ib.Array:
    choice("a kind of sort", kind or "stable", _SORTS)
    return ib.sort(a, axis, **options)


def argsort(a: Any, axis: int | None = -1, kind: str | None = None, **options: Any) -> ib.Array:
    choice("a kind of sort", kind or "stable", _SORTS)
    return ib.argsort(a, axis, **options)


def argpartition(a: Any, kth: Any, axis: int | None = -1) -> ib.Array:
    """`argsort`, which meets the conditions for every `kth`."""
    return ib.argsort(a, axis)


def lexsort(keys: Any) -> ib.Array:
    first, *rest = (key + 0 if key.dtype.kind == "f" else key for key in map(ib.asarray, keys))
    order = ib.argsort(first)
    for key in rest:
        order = ib.take_along_axis(order, ib.argsort(ib.take_along_axis(key, order)))
    return order


def _skipping_nan(find: Callable[..., ib.Array], extreme: Callable[..., ib.Array]) -> Callable[..., ib.Array]:
    def position(a: Any, axis: int | None = None, *, keepdims: bool = False) -> ib.Array:
        best = extreme(a, axis, keepdims=True)
        if ib.any(ib.isnan(best)):
            raise ValueError("every element of a line is NaN")
        return find(ib.equal(a, best), axis, keepdims=keepdims)

    return position


nanargmax, nanargmin = _skipping_nan(ib.argmax, ib.nanmax), _skipping_nan(ib.argmax, ib.nanmin)


def digitize(x: Any, bins: Any, right: bool = False) -> ib.Array:
    edges, side = ib.asarray(bins), "left" if right else "right"
    search: Callable[..., ib.Array] = ib.searchsorted
    if ib.all(edges[1:] >= edges[:-1]):
        return search(edges, x, side)
    if not ib.all(edges[1:] <= edges[:-1]):
        raise ValueError("digitize: the bins must rise or fall")
    return len(edges) - search(edges[::-1], x, side)


def _unique_rows(rows: ib.Array) -> tuple[ib.Array, ...]:
    columns = rows.reshape(len(rows), math.prod(rows.shape[1:])).T
    order = lexsort(columns[::-1])
    ranks = ib.zeros_like(order)
    ranks[order[1:]] = ib.cumsum(ib.any(columns[:, order[1:]] != columns[:, order[:-1]], 0))
    _, first, inverse, counts = ib.unique_all(ranks)
    return rows[first], first, inverse, counts


def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
) -> Any:
    rest: Any
    if axis is not None:
        rows, *rest = _unique_rows(ib.moveaxis(ar, axis, 0))
        values = ib.moveaxis(rows, 0, axis)
    elif return_index or return_inverse:
        values, *rest = ib.unique_all(ar, equal_nan=equal_nan)
    else:
        values, counts = ib.unique_counts(ar, equal_nan=equal_nan)
        rest = None, None, counts
    wanted = tuple(itertools.compress(rest, (return_index, return_inverse, return_counts)))
    return (values, *wanted) if wanted else values


def union1d(ar1: Any, ar2: Any) -> ib.Array:
    return ib.unique(ib.concatenate([ar1, ar2], None))


def intersect1d(ar1: Any, ar2: Any) -> ib.Array:
    values = ib.unique(ar1).astype(ib.concatenate([ib.ravel(ar1)[:0], ib.ravel(ar2)[:0]]).dtype)
    return values[ib.isin(values, ar2)]


def setdiff1d(ar1: Any, ar2: Any) -> ib.Array:
    values = ib.unique(ar1)
    return values[ib.isin(values, ar2, invert=True)]


def unravel_index(indices: Any, shape: Any) -> tuple[ib.Array, ...]:
    rest, lengths = ib.asarray(indices), ib.broadcast_shapes(shape)
    if rest.dtype.kind not in "iu" or ib.any((rest < 0) | (rest >= math.prod(lengths))):
        raise ValueError(f"unravel_index: an index is no position in shape {lengths}")
    return tuple(rest // math.prod(lengths[axis + 1 :]) % length for axis, length in enumerate(lengths))


def ravel_multi_index(multi_index: Any, dims: Any) -> ib.Array:
    if any(ib.any(ib.less(index, 0)) for index in multi_index):
        raise ValueError("ravel_multi_index: an index is negative")
    return ib.arange(math.prod(dims)).reshape(dims)[tuple(multi_index)]


def ix_(*args: Any) -> tuple[ib.Array, ...]:
    lines = (ib.flatnonzero(line) if line.dtype.kind == "b" else line for line in map(ib.asarray, args))
    return tuple(line.reshape([-1 if k == axis else 1 for k in range(len(args))]) for axis, line in enumerate(lines))


def indices(dimensions: Any, dtype: Any = int) -> ib.Array:
    return ib.stack(ib.meshgrid(*(ib.arange(length, dtype=dtype) for length in dimensions), indexing="ij"))


def diag_indices(n: int, ndim: int = 2) -> tuple[ib.Array, ...]:
    return (ib.arange(n),) * ndim


def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[ib.Array, ...]:
    return ib.nonzero(tri(n, m, k, bool))


def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[ib.Array, ...]:
    return ib.nonzero(~tri(n, m, k - 1, bool))


def diag_indices_from(arr: ib.Array) -> tuple[ib.Array, ...]:
    if arr.ndim < 2 or len(set(arr.shape)) > 1:
        raise ValueError(f"diag_indices_from: shape {arr.shape} is not a square")
    return diag_indices(len(arr), arr.ndim)


def tril_indices_from(arr: ib.Array, k: int = 0) -> tuple[ib.Array, ...]:
    rows, columns = arr.shape
    return tril_indices(rows, k, columns)


def triu_indices_from(arr: ib.Array, k: int = 0) -> tuple[ib.Array, ...]:
    rows, columns = arr.shape
    return triu_indices(rows, k, columns)


def ndindex(*shape: Any) -> Iterator[tuple[int, ...]]:
    return itertools.product(*map(range, shape[0] if len(shape) == 1 and isinstance(shape[0], tuple) else shape))


def ndenumerate(arr: Any) -> Iterator[tuple[tuple[int, ...], ib.Array]]:
    values = ib.asarray(arr)
    return ((index, values[index]) for index in ndindex(values.shape))


def _range_of(item: Any) -> Any:
    """An imaginary step is a count."""
    if not isinstance(item, slice):
        return item
    if isinstance(item.step, complex):
        return linspace(item.start or 0, item.stop, int(abs(item.step)))
    return ib.arange(item.start or 0, item.stop, 1 if item.step is None else item.step)


class _Brackets:
    def __init__(self, build: Callable[..., Any]) -> None:
        self._build = build

    def __getitem__(self, key: Any) -> Any:
        return self._build(*map(_range_of, key if isinstance(key, tuple) else (key,)))


def _alike(items: tuple[Any, ...]) -> list[ib.Array]:
    """Plain numbers do not widen the arrays."""
    dtype = ib.result_type(*(item if isinstance(item, (int, float)) else ib.asarray(item) for item in items))
    return [array(item, dtype) for item in items]


r_ = _Brackets(lambda *parts: ib.concatenate([atleast_1d(part) for part in _alike(parts)]))
c_ = _Brackets(lambda *parts: ib.column_stack(_alike(parts)))
mgrid = _Brackets(lambda *lines: ib.stack(ib.meshgrid(*lines, indexing="ij")) if lines[1:] else lines[0])
ogrid = _Brackets(lambda *lines: ix_(*_alike(lines)) if lines[1:] else lines[0])
