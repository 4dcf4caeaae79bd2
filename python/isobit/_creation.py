"""Constants and ranges. They take no memory until they are evaluated, whatever their size."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, SupportsIndex

from . import _core
from ._conversion import asarray, held
from ._typing import ArrayLike, DeviceLike, DTypeLike, Number, ShapeLike

if TYPE_CHECKING:
    from ._array import Array


def plain(number: Any) -> Any:
    """Python's own number for NumPy's scalars and for arrays of one element."""
    return number.item() if hasattr(number, "item") else number


def zeros(shape: ShapeLike, dtype: DTypeLike = None, *, device: DeviceLike = None) -> Array:
    """An array of 0, by default float64."""
    return _core.full(shape, 0.0, dtype, device)


def ones(shape: ShapeLike, dtype: DTypeLike = None, *, device: DeviceLike = None) -> Array:
    """An array of 1, by default float64."""
    return _core.full(shape, 1.0, dtype, device)


def full(shape: ShapeLike, fill_value: ArrayLike, dtype: DTypeLike = None, *, device: DeviceLike = None) -> Array:
    """An array of `fill_value`, by default of its type. A value that `dtype` cannot hold is an error."""
    if type(fill_value) in (bool, int, float):
        return _core.full(shape, fill_value, dtype, device)
    return _core.broadcast_to(held(fill_value, dtype, device), shape)


def full_like(x: ArrayLike, /, fill_value: ArrayLike, dtype: DTypeLike = None, *, device: DeviceLike = None) -> Array:
    """`full` with the shape of `x`, and by default its type and device."""

    def like(model: ArrayLike) -> Array:
        array = asarray(model)
        return full(array.shape, fill_value, array.dtype if dtype is None else dtype, device=device or array.device)

    return _core.compose(like, x)


def zeros_like(x: ArrayLike, /, dtype: DTypeLike = None, *, device: DeviceLike = None) -> Array:
    """`zeros` with the shape of `x`, and by default its type and device."""
    return full_like(x, 0, dtype, device=device)


def ones_like(x: ArrayLike, /, dtype: DTypeLike = None, *, device: DeviceLike = None) -> Array:
    """`ones` with the shape of `x`, and by default its type and device."""
    return full_like(x, 1, dtype, device=device)


def arange(
    start: Number,
    /,
    stop: Number | None = None,
    step: Number = 1,
    dtype: DTypeLike = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """`start`, `start + step`, ... up to but without `stop`. A lone bound is `stop`.

    Each value is the true one, rounded once. The type is int64 by default, or float64 if an argument is a float.
    """
    if stop is None:
        start, stop = 0, start
    return _core.arange(plain(start), plain(stop), plain(step), dtype, device)


def linspace(
    start: Number,
    stop: Number,
    /,
    num: SupportsIndex = 50,
    endpoint: bool = True,
    *,
    dtype: DTypeLike = None,
    device: DeviceLike = None,
) -> Array:
    """`num` evenly spaced values, each rounded once (down, for an integer type). With `endpoint` the last is `stop`."""
    return _core.linspace(plain(start), plain(stop), num, endpoint, float if dtype is None else dtype, device)


def eye(
    n_rows: int, n_cols: int | None = None, /, k: int = 0, dtype: DTypeLike = None, *, device: DeviceLike = None
) -> Array:
    """A matrix with 1 on the diagonal that lies `k` above the main one, and 0 elsewhere. By default float64."""
    shape = (n_rows, n_rows if n_cols is None else n_cols)
    empty = zeros(shape, dtype, device=device)
    return _core.astype(arange(shape[0], device=device)[:, None] + k == arange(shape[1], device=device), empty.dtype)
