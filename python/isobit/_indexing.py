"""NumPy's indexing, with index arrays and masks."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any, SupportsIndex

from . import _core
from ._conversion import SEQUENCES, NotAnArrayError, asarray, values_for
from ._creation import arange
from ._typing import ArrayLike

if TYPE_CHECKING:
    from ._array import Array

_BASIC = frozenset({int, slice, type(None), type(...)})
_WHOLE = slice(None)


def take(a: ArrayLike, indices: ArrayLike, /, axis: SupportsIndex | None = None) -> Array:
    """The elements at `indices` along `axis`, or of the flattened array. Waits for the device, to check them."""
    return _core.take(a, indices, axis)


def put(a: ArrayLike, indices: ArrayLike, values: ArrayLike, /, *, axis: SupportsIndex | None = None) -> Array:
    """A copy in which what `take` would select is `values`. Of equal indices the last wins. `a` does not change.

    A value that the type of `a` cannot hold is an error.
    """
    return _core.put(a, indices, values_for(a, values), axis)


def put_slice(a: ArrayLike, index: Any, values: ArrayLike, /) -> Array:
    """A copy in which `a[index]` is `values`, taken as by `put`. `s_[1:, ::2]` writes an index."""
    items = index if isinstance(index, tuple) else (index,)
    values = values_for(a, values)
    if _BASIC.issuperset(map(type, items)):
        return _core.put_slice(a, items, values)
    array = asarray(a)
    positions = _core.reshape(arange(array.size, device=array.device), array.shape)
    return _core.put(array, select(positions, items), values, None)


def flatnonzero(a: ArrayLike, /) -> Array:
    """The positions of the non-zero elements in the flattened array. Waits for the device, to count them."""
    mask = _core.reshape(_core.astype(a, bool), -1)
    count = int(_core.sum(mask, None, False))
    if count == 0:
        return arange(0, device=mask.device)
    # Each other element adds 0 to the bin of a neighbour, so that they do not all contend for one.
    bins = _core.binary("maximum", _core.cumsum(mask, 0) - 1, 0)
    return _core.scatter_add(arange(mask.size, device=mask.device) * mask, bins, count)


def nonzero(a: ArrayLike, /) -> tuple[Array, ...]:
    """For each axis, the positions of the non-zero elements, in row-major order."""
    mask = _core.astype(a, bool)
    if mask.ndim == 0:
        raise ValueError("nonzero: the array has no axes")
    flat = flatnonzero(mask)
    return tuple(flat // math.prod(mask.shape[axis + 1 :]) % length for axis, length in enumerate(mask.shape))


def _index_item(item: Any, device: str) -> Any:
    """A basic index, or an array of integers or booleans on the device."""
    if type(item) in _BASIC:
        return item
    if isinstance(item, SupportsIndex) and not hasattr(item, "ndim") and not isinstance(item, bool):
        return operator.index(item)
    try:
        array = asarray(item, device=device)
    except NotAnArrayError:
        raise IndexError(f"an index cannot be of type {type(item).__name__}") from None
    if array.size == 0 and isinstance(item, SEQUENCES):
        return _core.astype(array, int)
    if array.dtype.kind == "f":
        raise IndexError(f"an index must hold integers or booleans, not {array.dtype}")
    is_host_integer = array.ndim == 0 and array.dtype.kind != "b" and not hasattr(item, "__dlpack__")
    return operator.index(item) if is_host_integer else array


def _is_mask(item: Any) -> bool:
    return isinstance(item, _core.ArrayBase) and item._dtype_name == "bool"


def _axes_used(item: Any) -> int:
    return 0 if item is None or item is ... else item.ndim if _is_mask(item) else 1


def _split(array: Array, items: list[Any]) -> tuple[Array, dict[int, Array]]:
    """The view that the slices give, and the index array for each axis of it that has one."""
    unused = array.ndim - sum(map(_axes_used, items))
    if unused < 0:
        raise IndexError(f"{array.ndim - unused} indices are too many for an array of shape {array.shape}")
    if sum(item is ... for item in items) > 1:
        raise IndexError("an index can hold only one ellipsis")
    basic: list[Any] = []
    indices: dict[int, Array] = {}
    for item in items:
        if item is ...:
            basic += [_WHOLE] * unused
        elif item is None or type(item) is slice:
            basic.append(item)
        elif not _is_mask(item):
            indices[len(basic)] = asarray(item, device=array.device)
            basic.append(_WHOLE)
        elif item.ndim == 0:
            indices[len(basic)] = flatnonzero(item)
            basic.append(None)
        else:
            first = sum(entry is not None for entry in basic)
            if item.shape != array.shape[first : first + item.ndim]:
                raise IndexError(f"a mask of shape {item.shape} does not fit shape {array.shape} from axis {first} on")
            indices.update(enumerate(nonzero(item), len(basic)))
            basic += [_WHOLE] * item.ndim
    return _core.slice(array, basic), indices


def _gather(view: Array, indices: dict[int, Array], place: int) -> Array:
    """Merges the indexed axes into one at `place`, and takes from that."""
    flat: Any = 0
    for axis, index in indices.items():
        # This checks the range, and counts negative indices from the end.
        checked = _core.take(arange(view.shape[axis], device=view.device), index, 0)
        try:
            flat = flat * view.shape[axis] + checked
        except ValueError:
            shapes = ", ".join(str(index.shape) for index in indices.values())
            raise IndexError(f"index arrays of shapes {shapes} do not broadcast together") from None
    others = [axis for axis in range(view.ndim) if axis not in indices]
    moved = _core.transpose(view, [*others[:place], *indices, *others[place:]])
    shape = [view.shape[axis] for axis in others]
    shape.insert(place, math.prod(view.shape[axis] for axis in indices))
    return _core.take(_core.reshape(moved, shape), flat, place)


def select(array: Array, index: Any) -> Array:
    """`array[index]`, by NumPy's rules. Slices give views; index arrays and masks copy, and wait for the device."""
    items = index if isinstance(index, tuple) else (index,)
    if _BASIC.issuperset(map(type, items)):
        return _core.slice(array, items)
    converted = [_index_item(item, array._device_name) for item in items]
    if _BASIC.issuperset(map(type, converted)):
        return _core.slice(array, converted)
    view, indices = _split(array, converted)
    if len(indices) == 1:
        [(axis, only)] = indices.items()
        return _core.take(view, only, axis)
    # The new axes go where the index arrays were, or first if anything stands between those.
    positions = [at for at, item in enumerate(converted) if type(item) is int or type(item) not in _BASIC]
    return _gather(view, indices, min(indices) if positions[-1] - positions[0] < len(positions) else 0)


class _IndexWriter:
    """`s_[1:, ::2]` is the index itself."""

    def __getitem__(self, index: Any) -> Any:
        return index


s_ = _IndexWriter()
