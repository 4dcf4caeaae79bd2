"""Our arrays as arguments of NumPy, PyTorch and CuPy.

`theirs + ours` is ours to compute. Any other call is the library's own, so `theirs += ours` and `out=` write its array.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from . import _core, _dtypes
from ._core import ArrayBase
from ._errors import named

#: For each ufunc that stands behind an operator, the method that Python would call with our array on the right.
_REFLECTED = {
    "add": "__radd__",
    "subtract": "__rsub__",
    "multiply": "__rmul__",
    "divide": "__rtruediv__",
    "floor_divide": "__rfloordiv__",
    "remainder": "__rmod__",
    "power": "__rpow__",
    "matmul": "__rmatmul__",
    "bitwise_and": "__rand__",
    "bitwise_or": "__ror__",
    "bitwise_xor": "__rxor__",
    "left_shift": "__rlshift__",
    "right_shift": "__rrshift__",
    "less": "__gt__",
    "less_equal": "__ge__",
    "greater": "__lt__",
    "greater_equal": "__le__",
    "equal": "__eq__",
    "not_equal": "__ne__",
}
_TENSOR_OPERATORS = frozenset(
    {"add", "sub", "mul", "div", "remainder", "pow", "matmul", "lt", "le", "gt", "ge", "eq", "ne"}
    | {"__floordiv__", "__and__", "__or__", "__xor__", "__lshift__", "__rshift__"}
)


def _refuse_ours(target: object) -> None:
    for item in target if isinstance(target, (tuple, list)) else (target,):
        if isinstance(item, ArrayBase):
            raise TypeError(named("only Isobit writes to its arrays; assign the result, as in a[...] = f(x)"))


def _converted(value: Any, convert: Callable[[Any], Any]) -> Any:
    if isinstance(value, ArrayBase):
        return convert(value)
    if type(value) is dict:
        return {key: _converted(item, convert) for key, item in value.items()}
    return type(value)(_converted(item, convert) for item in value) if type(value) in (tuple, list) else value


def _call(function: Callable[..., Any], convert: Callable[[Any], Any], arguments: Any, keywords: Any) -> Any:
    _refuse_ours(keywords.get("out"))
    return function(*_converted(arguments, convert), **_converted(keywords, convert))


def _is_cupys(value: object) -> bool:
    return "cupy" in sys.modules and isinstance(value, sys.modules["cupy"].ndarray)


def _to_cupy(array: ArrayBase) -> Any:
    cupy = sys.modules["cupy"]
    return (
        cupy.from_dlpack(array)
        if array._device_name.startswith("cuda")
        else cupy.asarray(sys.modules["numpy"].asarray(array))
    )


def _to_torch(array: ArrayBase) -> Any:
    is_addressable = not array._device_name.startswith("opencl")
    return sys.modules["torch"].from_dlpack(array if is_addressable else _core.to_device(array, "cpu"))


def numpy_call(self: ArrayBase, ufunc: Any, method: str, *inputs: Any, **keywords: Any) -> Any:
    import numpy

    left = inputs[0]
    is_operator = method == "__call__" and not keywords and ufunc.__name__ in _REFLECTED and left is not self
    is_plain = not isinstance(left, ArrayBase) and not hasattr(left, "mask")
    if is_operator and is_plain and _dtypes.find(getattr(left, "dtype", None)):
        # For a comparison NumPy makes an array of its scalar, which would then not follow ours to its device.
        is_scalar = type(left) is numpy.ndarray and left.ndim == 0
        return getattr(self, _REFLECTED[ufunc.__name__])(left[()] if is_scalar else left)
    if method == "at":
        _refuse_ours(left)
    convert = _to_cupy if any(map(_is_cupys, (*inputs, *keywords.get("out", ())))) else numpy.asarray
    return _call(getattr(ufunc, method), convert, inputs, keywords)


def torch_call(_cls: type, function: Any, _types: object, arguments: Any = (), keywords: Any = None) -> Any:
    name, keywords = getattr(function, "__name__", ""), keywords or {}
    if name in _TENSOR_OPERATORS and function is not getattr(sys.modules["torch"], name, None):
        return NotImplemented
    if name.endswith("_") or keywords.get("inplace"):
        _refuse_ours(next(iter(arguments or keywords.values())))
    return _call(function, _to_torch, arguments, keywords)


def cupy_call(_self: ArrayBase, kernel: Any, *arguments: Any, **keywords: Any) -> Any:
    _refuse_ours(arguments[kernel.nin :])
    return _call(kernel, _to_cupy, arguments, keywords)


def narrowed(array: Any, dtype: _dtypes.DType | None) -> Any:
    """`astype`, but a value that the type cannot hold is an error."""
    return (
        array
        if dtype is None or dtype.name == array._dtype_name
        else _core.put_slice(_core.zeros_like(array, dtype, None), (), array)
    )


def copied_if(copy: bool | None, result: Any, given: Any) -> Any:
    """The `copy` of `astype` and `reshape`, whose `result` is a view only where that takes no copy."""
    if copy is None:
        return result
    is_view = _core.are_related(result, given) if isinstance(given, ArrayBase) else False
    if copy:
        return +result if is_view else result
    if result.shape != getattr(given, "shape", result.shape) and not is_view and result.size > 1:
        raise ValueError(named("the new shape needs a copy"))
    is_unchanged = isinstance(given, ArrayBase) and all(
        getattr(result, name) == getattr(given, name) for name in ("shape", "_dtype_name", "_device_name")
    )
    return given if is_unchanged else result


def written(result: Any, out: Any) -> Any:
    """`out`, an array of ours, NumPy, PyTorch or CuPy, once that holds the result."""
    if not hasattr(out, "shape"):
        raise TypeError(named(f"expected an array for out, not {type(out).__name__}"))
    dtype = _dtypes.dtype(out.dtype)
    if tuple(out.shape) != result.shape or _dtypes.RANKS[dtype.kind] < _dtypes.RANKS[result.dtype.kind]:
        wanted, given = f"{result.dtype} with shape {result.shape}", f"{dtype} with shape {tuple(out.shape)}"
        raise ValueError(named(f"out is of {given}, and cannot take a result of {wanted}"))
    values = _core.astype(result, dtype, None) if isinstance(out, ArrayBase) else narrowed(result, dtype)
    out[...] = _to_cupy(values) if _is_cupys(out) else values
    return out
