"""Elementwise functions, with the keywords and methods of NumPy's ufuncs."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import isobit as ib

from .._consumers import written

__all__ = [
    "deg2rad", "degrees", "fabs", "float_power", "fmax", "fmin", "fmod", "heaviside", "isneginf", "isposinf", "modf",
    "rad2deg", "radians", "real", "rint", "sinc", "ufunc",
]  # fmt: skip

_REDUCTIONS: dict[str, Callable[..., ib.Array]] = {
    "add": ib.sum,
    "multiply": ib.prod,
    "maximum": ib.max,
    "minimum": ib.min,
    "fmax": ib.nanmax,
    "fmin": ib.nanmin,
    "logical_and": ib.all,
    "logical_or": ib.any,
    "logaddexp": ib.logsumexp,
}
_RUNNING: dict[str, Callable[..., ib.Array]] = {
    "add": ib.cumsum,
    "multiply": ib.cumprod,
    "maximum": ib.cummax,
    "minimum": ib.cummin,
}


class ufunc:
    """An elementwise function that also takes `where` and `dtype`."""

    __name__: str

    def __init__(self, function: Callable[..., ib.Array], nin: int) -> None:
        functools.update_wrapper(self, function)
        self._function, self.nin = function, nin

    def __repr__(self) -> str:
        return f"<ufunc {self.__name__!r}>"

    def __call__(self, *inputs: Any, out: Any = None, where: Any = True, dtype: Any = None) -> ib.Array:
        if len(inputs) == self.nin + 1 and out is None:
            inputs, out = inputs[:-1], inputs[-1]
        if dtype is not None:
            inputs = tuple(ib.asarray(value, dtype) for value in inputs)
        result = self._function(*inputs)
        if out is None and where is True:
            return result
        if out is None:
            return ib.where(where, result, False)
        (out,) = out if isinstance(out, tuple) else (out,)
        return written(ib.broadcast_to(result, out.shape) if where is True else ib.where(where, result, out), out)

    def _method(self, name: str, table: dict[str, Callable[..., ib.Array]]) -> Callable[..., ib.Array]:
        if self.__name__ not in table:
            raise NotImplementedError(f"{self.__name__}.{name} is absent; {', '.join(table)} have it")
        return table[self.__name__]

    def reduce(self, array: Any, axis: Any = 0, **options: Any) -> ib.Array:
        return self._method("reduce", _REDUCTIONS)(array, axis, **options)

    def accumulate(self, array: Any, axis: int = 0, **options: Any) -> ib.Array:
        return self._method("accumulate", _RUNNING)(array, axis, **options)

    def outer(self, a: Any, b: Any, /, **options: Any) -> ib.Array:
        a, b = ib.asarray(a), ib.asarray(b)
        return self(a.reshape(a.shape + (1,) * b.ndim), b, **options)

    def at(self, a: ib.Array, indices: Any, b: Any, /) -> None:
        """Each element takes the true sum of its terms."""
        combine = self._method("at", {"add": ib.add, "subtract": ib.subtract})
        places = ib.arange(a.size, device=a.device).reshape(a.shape)[indices]
        terms = ib.broadcast_to(ib.asarray(b, device=a.device), places.shape)
        sums = ib.scatter_add(terms.ravel(), places.ravel(), a.size).reshape(a.shape)
        a[...] = combine(a, sums).astype(a.dtype)


def wrapped(names: dict[str, Any]) -> dict[str, ufunc]:
    """Those whose operands are `x`, or `x1` and `x2`, and that take `out` or are defined here."""
    made: dict[Any, ufunc] = {}
    for function in filter(inspect.isfunction, names.values()):
        parameters = function.__code__.co_varnames[: function.__code__.co_argcount]
        if function.__module__ == __name__ and function is not modf and function is not real:
            parameters += ("out",)
        if parameters in (("x", "out"), ("x1", "x2", "out")):
            made[function] = ufunc(function, len(parameters) - 1)
    return {name: made[value] for name, value in names.items() if inspect.isfunction(value) and value in made}


def floats(x: Any) -> ib.Array:
    x = ib.asarray(x)
    return x if x.dtype.kind == "f" else x.astype(ib.promote_types(x.dtype, ib.float16))


def real(x: Any) -> ib.Array:
    return ib.asarray(x)


def rint(x: Any) -> ib.Array:
    return ib.round(floats(x))


def fabs(x: Any) -> ib.Array:
    return abs(floats(x))


def deg2rad(x: Any) -> ib.Array:
    return floats(x) * (ib.pi / 180)


def rad2deg(x: Any) -> ib.Array:
    return floats(x) * (180 / ib.pi)


radians, degrees = deg2rad, rad2deg


def sinc(x: Any) -> ib.Array:
    angle = ib.multiply(x, ib.pi)
    return ib.where(angle == 0, 1, ib.sin(angle) / angle)


def isposinf(x: Any) -> ib.Array:
    return ib.equal(x, ib.inf)


def isneginf(x: Any) -> ib.Array:
    return ib.equal(x, -ib.inf)


def modf(x: Any) -> tuple[ib.Array, ib.Array]:
    x = floats(x)
    return ib.copysign(ib.where(ib.isinf(x), 0, x - ib.trunc(x)), x), ib.trunc(x)


def float_power(x1: Any, x2: Any) -> ib.Array:
    return ib.asarray(x1, ib.float64) ** x2


def fmax(x1: Any, x2: Any) -> ib.Array:
    return _unless_nan(ib.maximum(x1, x2), x1, x2)


def fmin(x1: Any, x2: Any) -> ib.Array:
    return _unless_nan(ib.minimum(x1, x2), x1, x2)


def fmod(x1: Any, x2: Any) -> ib.Array:
    remainder = ib.remainder(x1, x2)
    x, y = (ib.asarray(value, remainder.dtype, device=remainder.device) for value in (x1, x2))
    if remainder.dtype.kind == "f":
        return ib.copysign(abs(x) % abs(y), x)
    return ib.where((remainder != 0) & ((x < 0) != (y < 0)), remainder - y, remainder)


def heaviside(x1: Any, x2: Any) -> ib.Array:
    x = floats(x1)
    return ib.where(x == 0, x2, ib.maximum(ib.sign(x), 0))


def _unless_nan(extreme: ib.Array, x1: Any, x2: Any) -> ib.Array:
    first = ib.asarray(x1, extreme.dtype, device=extreme.device)
    return ib.where(ib.isnan(extreme), ib.where(ib.isnan(first), x2, first), extreme)
