"""NumPy's names for types, and its questions about any object."""

from __future__ import annotations

import builtins
import contextlib
import numbers
import warnings
from typing import Any

import isobit as ib

from .. import _core

__all__ = [
    "bool_",
    "double",
    "errstate",
    "euler_gamma",
    "floating",
    "half",
    "inexact",
    "int_",
    "intc",
    "integer",
    "intp",
    "iscomplexobj",
    "isrealobj",
    "isscalar",
    "issubdtype",
    "longlong",
    "may_share_memory",
    "ndarray",
    "ndim",
    "number",
    "set_printoptions",
    "seterr",
    "shape",
    "signedinteger",
    "single",
    "size",
    "uint",
    "uintp",
    "unsignedinteger",
]  # fmt: skip

ndarray = ib.Array
bool_, half, single, double, intc = ib.bool, ib.float16, ib.float32, ib.float64, ib.int32
int_ = intp = longlong = ib.int64
uint = uintp = ib.uint64
euler_gamma = 0.5772156649015329


class _Kind(type):
    kinds: str

    def __instancecheck__(cls, value: object) -> builtins.bool:
        return isinstance(value, ib.Array) and _core.is_number(value) and value.dtype.kind in cls.kinds


number = _Kind("number", (), {"kinds": "iuf"})
integer = _Kind("integer", (), {"kinds": "iu"})
signedinteger = _Kind("signedinteger", (), {"kinds": "i"})
unsignedinteger = _Kind("unsignedinteger", (), {"kinds": "u"})
floating = _Kind("floating", (), {"kinds": "f"})
inexact = floating


def issubdtype(arg1: Any, arg2: Any) -> builtins.bool:
    return ib.dtype(arg1).kind in arg2.kinds if isinstance(arg2, _Kind) else ib.dtype(arg1) == arg2


def isscalar(element: Any) -> builtins.bool:
    if isinstance(element, ib.Array):
        return _core.is_number(element)
    return isinstance(element, (numbers.Number, str, bytes))


def shape(a: Any) -> tuple[int, ...]:
    return tuple(a.shape if hasattr(a, "shape") else ib.asarray(a, device="cpu").shape)


def ndim(a: Any) -> int:
    return len(shape(a))


def size(a: Any, axis: int | None = None) -> int:
    return ib.zeros(shape(a), device="cpu").size if axis is None else shape(a)[axis]


def iscomplexobj(x: Any) -> builtins.bool:
    return isinstance(x, complex) or "complex" in str(getattr(x, "dtype", ""))


def isrealobj(x: Any) -> builtins.bool:
    return not iscomplexobj(x)


def may_share_memory(a: Any, b: Any) -> builtins.bool:
    """Whether both are, or are views of, one array."""
    return isinstance(a, ib.Array) and isinstance(b, ib.Array) and _core.are_related(a, b)


def seterr(**actions: str | None) -> dict[str, str]:
    """Isobit never reports an overflow or an invalid operation, so only "ignore" and "warn" are taken."""
    for condition, action in actions.items():
        if action not in (None, "ignore", "warn"):
            raise NotImplementedError(f"{condition}={action!r}: Isobit has no floating-point traps; test with isfinite")
    return dict.fromkeys(("divide", "over", "under", "invalid"), "ignore")


def errstate(**actions: str | None) -> contextlib.AbstractContextManager[None]:
    seterr(**actions)
    return contextlib.nullcontext()


def set_printoptions(*_values: Any, **_options: Any) -> None:
    warnings.warn("set_printoptions has no effect: Isobit prints the digits that tell each value apart", stacklevel=2)
