"""What the array API standard asks about types, shapes and devices."""

from __future__ import annotations

from typing import Any, NamedTuple

from . import _core, _dtypes
from ._array import Array
from ._conversion import MAX_AXES
from ._devices import Device, list_devices
from ._dtypes import DType
from ._errors import choice, named
from ._typing import ArrayLike, DeviceLike, DTypeLike, ShapeLike

_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "",
    "numeric": "iuf",
}
_FRACTION_BITS = {"float16": 10, "bfloat16": 7, "float32": 23, "float64": 52}


class FloatInfo(NamedTuple):
    """The limits of a float type, under the standard's names and then NumPy's."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType
    smallest_subnormal: float
    tiny: float
    precision: int
    resolution: float
    nmant: int


class IntegerInfo(NamedTuple):
    """The limits of an integer type."""

    bits: int
    max: int
    min: int
    dtype: DType


def _type_of(item: Any, kinds: str = "biuf") -> DType:
    found = _dtypes.find(item) or _dtypes.dtype(getattr(item, "dtype", item))
    if found.kind not in kinds:
        raise ValueError(named(f"{found} is not {'a float' if kinds == 'f' else 'an integer'} type"))
    return found


def finfo(type: DTypeLike | Array, /) -> FloatInfo:
    """The limits of a float type, or of an array's."""
    dtype = _type_of(type, "f")
    bits, fraction = 8 * dtype.itemsize, _FRACTION_BITS[dtype.name]
    top = 2 ** (bits - fraction - 2) - 1
    eps, tiny, digits = 2.0**-fraction, 2.0 ** (1 - top), fraction * 3 // 10
    largest = (2 - eps) * 2.0**top
    return FloatInfo(bits, eps, largest, -largest, tiny, dtype, tiny * eps, tiny, digits, 1 / 10**digits, fraction)


def iinfo(type: DTypeLike | Array, /) -> IntegerInfo:
    """The limits of an integer type, or of an array's."""
    dtype = _type_of(type, "iu")
    bits = 8 * dtype.itemsize
    lowest = -(2 ** (bits - 1)) if dtype.kind == "i" else 0
    return IntegerInfo(bits, lowest + 2**bits - 1, lowest, dtype)


def isdtype(dtype: DTypeLike, kind: DTypeLike | tuple[DTypeLike, ...]) -> bool:
    """Whether a type is another, or of a kind such as "integral" or "real floating", or any of a tuple of these."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, one) for one in kind)
    if isinstance(kind, str):
        return _dtypes.dtype(dtype).kind in list(_KINDS.values())[choice("a kind", kind, list(_KINDS))]
    return _dtypes.dtype(dtype) == kind


def can_cast(from_: DTypeLike | Array, to: DTypeLike, /) -> bool:
    """Whether the first type promotes to the second."""
    return _dtypes.promote_types(_type_of(from_), to) == to


def broadcast_shapes(*shapes: ShapeLike) -> tuple[int, ...]:
    """The shape that all broadcast to."""
    arrays = _core.broadcast_arrays([_core.zeros(shape, "bool", "cpu") for shape in ((), *shapes)])
    return arrays[0].shape


def imag(x: ArrayLike, /) -> Array:
    """Zeros, since there are no complex types."""
    return _core.zeros_like(x, None, None)


class __array_namespace_info__:
    """The standard's answers about this package."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_AXES}

    def default_device(self) -> Device:
        return Device()

    def devices(self) -> tuple[Device, ...]:
        return tuple(Device(status.info.name) for status in list_devices() if not status.problem)

    def default_dtypes(self, *, device: DeviceLike = None) -> dict[str, DType]:
        return {"real floating": _dtypes.float64, "integral": _dtypes.int64, "indexing": _dtypes.int64}

    def dtypes(self, *, device: DeviceLike = None, kind: str | tuple[str, ...] | None = None) -> dict[str, DType]:
        """The standard has no half types."""
        lacks = ("float16", "bfloat16") if Device(device).info.has_f64 else ("float16", "bfloat16", "float64")
        chosen = ("bool", "numeric") if kind is None else kind
        return {name: dtype for name, dtype in _dtypes.BY_NAME.items() if name not in lacks and isdtype(dtype, chosen)}
