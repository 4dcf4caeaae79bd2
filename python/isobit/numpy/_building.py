"""Making, joining and rearranging arrays."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable
from typing import Any

import isobit as ib

from .. import _core
from .._errors import choice

__all__ = [
    "append", "apply_along_axis", "arange", "array", "asanyarray", "asarray", "ascontiguousarray", "atleast_1d",
    "atleast_2d", "atleast_3d", "block", "copyto", "delete", "dsplit", "eye", "fill_diagonal", "fliplr", "flipud",
    "fromfunction", "fromiter", "geomspace", "hsplit", "identity", "insert", "linspace", "logspace", "meshgrid", "put",
    "putmask", "ravel", "reshape", "resize", "rot90", "tri", "vander", "vectorize", "vsplit",
]  # fmt: skip


def asarray(a: Any, dtype: Any = None, order: str | None = None, *, device: Any = None, copy: Any = None) -> ib.Array:
    """Other libraries' arrays go to the default device, where the program's others are. Isobit chooses the layout."""
    if order is not None:
        choice("an order", order, "CFAK")
    if device is None and not isinstance(a, (ib.Array, list, tuple)):
        device = ib.Device()
    return ib.asarray(a, dtype, device=device, copy=copy)


asanyarray = asarray


def array(
    object: Any,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    order: str | None = None,
    ndmin: int = 0,
    device: Any = None,
) -> ib.Array:
    result = asarray(object, dtype, order, device=device, copy=copy)
    return result if result.ndim >= ndmin else result[(None,) * (ndmin - result.ndim)]


def ascontiguousarray(a: Any, dtype: Any = None) -> ib.Array:
    result = atleast_1d(asarray(a, dtype))
    return result if _core.is_contiguous(result) else result.copy()


def arange(*bounds: Any, **options: Any) -> ib.Array:
    """Floats are stored: each is rounded once, which is too much work to repeat at every use."""
    result = ib.arange(*bounds, **options)
    return ib.eval(result) if result.dtype.kind == "f" else result


def linspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, retstep: bool = False, dtype: Any = None, **place: Any
) -> Any:
    width = ib.subtract(stop, ib.multiply(start, 1.0))
    intervals = num - 1 if endpoint else num
    if width.ndim == 0:
        result = ib.linspace(start, stop, num, endpoint, dtype=dtype, **place)
    else:
        shares = ib.linspace(0, 1, num, endpoint, device=width.device)[(..., *[None] * width.ndim)]
        result = ib.where(shares == 1, stop, shares * width + start)
        result = (result if dtype is None or ib.dtype(dtype).kind == "f" else ib.floor(result)).astype(dtype or float)
    ib.eval(result)
    return (result, width / intervals if intervals > 0 else ib.nan) if retstep else result


def logspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, base: Any = 10.0, dtype: Any = None
) -> ib.Array:
    return ib.eval(ib.pow(base, linspace(start, stop, num, endpoint)).astype(dtype or float))


def geomspace(start: float, stop: float, num: int = 50, endpoint: bool = True) -> ib.Array:
    if start * stop <= 0:
        raise ValueError(f"geomspace: no geometric sequence leads from {start} to {stop}")
    result = logspace(ib.log10(abs(start)), ib.log10(abs(stop)), num, endpoint) * ib.sign(start)
    result[max(num - 1, 1) if endpoint else num :] = stop
    result[:1] = start
    return result


def meshgrid(*xi: Any, indexing: Any = "xy", sparse: bool = False, copy: bool = True) -> tuple[ib.Array, ...]:
    grids = ib.meshgrid(*xi, indexing=indexing)
    if not sparse:
        return grids
    axes = [1 - k if indexing == "xy" and k < 2 <= len(xi) else k for k in range(len(xi))]
    return tuple(
        +grid[tuple(slice(None if axis == own else 1) for axis in range(len(xi)))]
        for grid, own in zip(grids, axes, strict=True)
    )


def eye(N: int, M: int | None = None, k: int = 0, dtype: Any = float, *, device: Any = None) -> ib.Array:
    return ib.eye(N, M, k, dtype, device=device)


def identity(n: int, dtype: Any = None) -> ib.Array:
    return ib.eye(n, dtype=dtype)


def tri(N: int, M: int | None = None, k: int = 0, dtype: Any = float) -> ib.Array:
    return ib.tril(ib.ones((N, N if M is None else M), dtype), k)


def vander(x: Any, N: int | None = None, increasing: bool = False) -> ib.Array:
    x = ib.asarray(x)
    count = len(x) if N is None else N
    powers = ib.cumulative_prod(ib.broadcast_to(x[:, None], (len(x), count)), axis=1, include_initial=True)[:, :count]
    return +(powers if increasing else powers[:, ::-1])


def fromiter(iter: Iterable[Any], dtype: Any, count: int = -1) -> ib.Array:
    items = list(iter if count < 0 else itertools.islice(iter, count))
    if len(items) < count:
        raise ValueError(f"fromiter: there are {len(items)} items, not {count}")
    return ib.asarray(items, dtype)


def fromfunction(function: Callable[..., Any], shape: Any, *, dtype: Any = float, **keywords: Any) -> Any:
    return function(*ib.meshgrid(*(ib.arange(length, dtype=dtype) for length in shape), indexing="ij"), **keywords)


def vectorize(pyfunc: Callable[..., Any], otypes: Any = None) -> Callable[..., ib.Array]:
    """As in NumPy, it is a loop in Python, and the first result decides the type."""

    def each(*arguments: Any) -> ib.Array:
        arrays = ib.broadcast_arrays(*arguments)
        results = [pyfunc(*items) for items in zip(*(one.ravel().tolist() for one in arrays), strict=True)]
        dtype = otypes[0] if otypes else ib.asarray(results[:1]).dtype
        return ib.asarray(results, dtype, device=arrays[0].device).reshape(arrays[0].shape)

    return each


def apply_along_axis(func1d: Callable[..., Any], axis: int, arr: Any, *arguments: Any, **keywords: Any) -> ib.Array:
    lines = ib.moveaxis(arr, axis, -1)
    results = ib.asarray([func1d(line, *arguments, **keywords) for line in lines.reshape(-1, lines.shape[-1])])
    first, added = axis % lines.ndim, results.ndim - 1
    results = results.reshape(lines.shape[:-1] + results.shape[1:])
    return ib.moveaxis(results, range(-added, 0), range(first, first + added))


def reshape(a: Any, /, shape: Any, order: str = "C", *, copy: bool | None = None) -> ib.Array:
    return ib.reshape(a, shape, copy=copy) if order == "C" else ib.asarray(a).reshape(shape, order=order)


def ravel(a: Any, order: str = "C") -> ib.Array:
    return ib.ravel(a) if order == "C" else ib.asarray(a).flatten(order)


def resize(a: Any, new_shape: Any) -> ib.Array:
    flat, result = ib.ravel(a), ib.zeros(new_shape, ib.asarray(a).dtype)
    return +ib.tile(flat, -(-result.size // flat.size))[: result.size].reshape(result.shape) if flat.size else result


def _with_axes(*indices: Any) -> Callable[..., Any]:
    """There is an index for each rank that is too low."""

    def at_least(*arys: Any) -> Any:
        results = [one if one.ndim >= len(indices) else one[indices[one.ndim]] for one in map(ib.asarray, arys)]
        return results[0] if len(results) == 1 else tuple(results)

    return at_least


atleast_1d = _with_axes(None)
atleast_2d = _with_axes((None, None), None)
atleast_3d = _with_axes((None, None, None), (None, ..., None), (..., None))


def flipud(m: Any) -> ib.Array:
    return ib.flip(m, 0)


def fliplr(m: Any) -> ib.Array:
    return ib.flip(m, 1)


def rot90(m: Any, k: int = 1, axes: tuple[int, int] = (0, 1)) -> ib.Array:
    result = ib.asarray(m)[...]
    for _ in range(k % 4):
        result = ib.swapaxes(ib.flip(result, axes[1]), *axes)
    return result


def hsplit(ary: Any, indices_or_sections: Any) -> tuple[ib.Array, ...]:
    return ib.split(ary, indices_or_sections, int(ib.asarray(ary).ndim > 1))


def vsplit(ary: Any, indices_or_sections: Any) -> tuple[ib.Array, ...]:
    return ib.split(ary, indices_or_sections, 0)


def dsplit(ary: Any, indices_or_sections: Any) -> tuple[ib.Array, ...]:
    return ib.split(ary, indices_or_sections, 2)


def block(arrays: Any) -> ib.Array:
    def joined(item: Any) -> tuple[ib.Array, int]:
        if not isinstance(item, list):
            return ib.asarray(item), 0
        parts, depths = zip(*map(joined, item), strict=True)
        if len(set(depths)) > 1:
            raise ValueError("block: the lists are nested to different depths")
        rank = max(depths[0] + 1, *(part.ndim for part in parts))
        return ib.concatenate([array(part, copy=None, ndmin=rank) for part in parts], -depths[0] - 1), depths[0] + 1

    return +joined(arrays)[0]


def append(arr: Any, values: Any, axis: int | None = None) -> ib.Array:
    return ib.concatenate([arr, values], axis)


def _lines_first(arr: Any, axis: int | None) -> ib.Array:
    return ib.ravel(arr) if axis is None else ib.moveaxis(arr, axis, 0)


def delete(arr: Any, obj: Any, axis: int | None = None) -> ib.Array:
    lines = _lines_first(arr, axis)
    stays = ib.ones(len(lines), bool, device=lines.device)
    stays[obj] = False
    return ib.moveaxis(lines[stays], 0, axis or 0)


def insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> ib.Array:
    lines = _lines_first(arr, axis)
    count = len(lines)
    places = ib.asarray(range(count)[obj] if isinstance(obj, slice) else obj, device=lines.device)
    if places.ndim > 1 or places.dtype.kind == "b" or ib.any((places < -count) | (places > count)):
        raise IndexError(f"insert: the positions must be integers from {-count} to {count}")
    added = array(values, lines.dtype, ndmin=lines.ndim, device=lines.device)
    if places.ndim > 0:
        added = ib.moveaxis(added, axis or 0, 0)
    places = ib.where(places < 0, places + count, places).astype(int).ravel()
    if places.size == 1:
        places = ib.broadcast_to(places, len(added))
    keys = ib.concatenate([2 * ib.arange(count, device=lines.device) + 1, 2 * places])
    joined = ib.concatenate([lines, ib.broadcast_to(added, (places.size, *lines.shape[1:]))])
    return ib.moveaxis(joined[ib.argsort(keys)], 0, axis or 0)


def _own(caller: str, target: Any) -> ib.Array:
    if not isinstance(target, ib.Array):
        raise TypeError(f"{caller}: writes to one of Isobit's arrays, not to a {type(target).__name__}")
    return ib.asarray(target)


def put(a: Any, ind: Any, v: Any) -> None:
    """`a.flat[ind] = v`, with `v` repeated as needed."""
    places = ib.asarray(ind, device=_own("put", a).device).ravel()
    if places.size:
        a.flat[places] = resize(ib.asarray(v, a.dtype, device=a.device), places.size)


def putmask(a: Any, mask: Any, values: Any) -> None:
    repeated = resize(ib.asarray(values, _own("putmask", a).dtype, device=a.device), a.shape)
    copyto(a, repeated, where=ib.asarray(mask, device=a.device).reshape(a.shape))


def copyto(dst: Any, src: Any, *, where: Any = True) -> None:
    _own("copyto", dst)[...] = src if where is True else ib.where(where, src, dst)


def fill_diagonal(a: Any, val: Any) -> None:
    line = _own("fill_diagonal", a).diagonal()
    while line.ndim > 1:
        line = line.diagonal()
    line[...] = val if isinstance(val, (int, float)) else resize(ib.asarray(val, device=a.device), line.size)
