"""Element types."""

from __future__ import annotations

import builtins
import sys
from typing import Any

from . import _core
from ._errors import named
from ._typing import DTypeLike


class DType:
    """The type of an array's elements. It equals its name, and the same type of NumPy, PyTorch or JAX."""

    __slots__ = ("itemsize", "kind", "name")

    def __init__(self, name: str, kind: str, itemsize: int) -> None:
        #: NumPy's name, such as "float32".
        self.name = name
        #: "b" for bool, "i" and "u" for integers, "f" for floats.
        self.kind = kind
        self.itemsize = itemsize

    @property
    def dtype(self) -> Any:
        """The NumPy type, which lets NumPy take this object as a `dtype` argument. bfloat16 needs ml_dtypes."""
        import numpy

        if self.name != "bfloat16":
            return numpy.dtype(self.name)
        try:
            import ml_dtypes
        except ImportError:
            raise ValueError("NumPy has no bfloat16; install ml_dtypes, or cast the array to float32") from None
        return numpy.dtype(ml_dtypes.bfloat16)

    def __call__(self, value: Any = 0, /) -> Any:
        """The value in this type, as NumPy's `float32(x)` gives it."""
        return +sys.modules["isobit"].asarray(float(value) if isinstance(value, str) else value, self)

    @property
    def type(self) -> DType:
        """Itself, since it also serves as NumPy's scalar type."""
        return self

    def __eq__(self, other: object) -> builtins.bool:
        return self is other or find(other) is self

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"isobit.{self.name}"

    def __str__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return dtype, (self.name,)


bool = DType("bool", "b", 1)
int8 = DType("int8", "i", 1)
int16 = DType("int16", "i", 2)
int32 = DType("int32", "i", 4)
int64 = DType("int64", "i", 8)
uint8 = DType("uint8", "u", 1)
uint16 = DType("uint16", "u", 2)
uint32 = DType("uint32", "u", 4)
uint64 = DType("uint64", "u", 8)
float16 = DType("float16", "f", 2)
bfloat16 = DType("bfloat16", "f", 2)
float32 = DType("float32", "f", 4)
float64 = DType("float64", "f", 8)

BY_NAME = {value.name: value for value in list(globals().values()) if isinstance(value, DType)}
RANKS = {"b": 0, "i": 1, "u": 1, "f": 2}
_BUILT_IN = {builtins.bool: bool, int: int64, float: float64}


def find(kind: object) -> DType | None:
    if isinstance(kind, DType):
        return kind
    if isinstance(kind, str) and kind in BY_NAME:
        return BY_NAME[kind]
    if isinstance(kind, type) and kind in _BUILT_IN:
        return _BUILT_IN[kind]
    if type(kind).__module__ == "torch":
        return BY_NAME.get(str(kind).removeprefix("torch."))
    numpy = sys.modules.get("numpy")
    if numpy is None or not isinstance(kind, (str, type, numpy.dtype)):
        return None
    try:
        return BY_NAME.get(numpy.dtype(kind).name)
    except (TypeError, ValueError, SyntaxError):
        return None


def dtype(kind: DTypeLike, /) -> DType:
    """The type that a name, Python's bool, int or float, or a type of NumPy, PyTorch or JAX stands for."""
    found = find(kind)
    if found is None:
        raise ValueError(named(f"{kind!r} is not a type that arrays can hold; those are {', '.join(BY_NAME)}"))
    return found


def promote_types(type1: DTypeLike, type2: DTypeLike, /) -> DType:
    """The type that NumPy 2 gives to a combination of two arrays. float16 with bfloat16 gives float32."""
    return BY_NAME[_core.promote_types(type1, type2)]


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The type of a combination of arrays, types and plain numbers. A plain number does not widen an array."""
    strong = None
    weak = None
    for item in arrays_and_dtypes:
        if type(item) in _BUILT_IN:
            weak = promote_types(weak or bool, type(item))
        else:
            strong = promote_types(strong or bool, find(item) or getattr(item, "dtype", item))
    if strong is not None and (weak is None or RANKS[strong.kind] >= RANKS[weak.kind]):
        return strong
    if weak is None:
        raise ValueError("result_type: at least one array or type is needed")
    return weak
