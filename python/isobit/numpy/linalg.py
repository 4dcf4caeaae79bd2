"""`isobit.linalg`, but a singular matrix raises, as in NumPy. So these wait for the device."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import isobit as ib

from .._errors import absent
from ..linalg import *  # noqa: F403

__all__ = ["LinAlgError", "multi_dot", *ib.linalg.__all__]


class LinAlgError(ValueError):
    """A matrix is singular, or not positive definite."""


def _raising(
    name: str, message: str, faults: tuple[int, ...] = (ib.linalg.MatrixStatus.SINGULAR,)
) -> Callable[..., Any]:
    plain, with_status = getattr(ib.linalg, name), getattr(ib.linalg, f"{name}_with_status")

    @functools.wraps(plain)
    def function(*arguments: Any, **options: Any) -> Any:
        result = plain(*arguments, **options)
        # A fault always leaves NaN, and the status costs more than a look.
        has_nan = ib.any(ib.isnan(result[0] if isinstance(result, tuple) else result))
        if has_nan and ib.any(ib.isin(with_status(*arguments, **options).status, faults)):
            raise LinAlgError(message)
        return result

    return function


_solve = _raising("solve", "Singular matrix")
_inv = _raising("inv", "Singular matrix")


def _matrix_power(a: Any, n: int) -> ib.Array:
    return ib.linalg.matrix_power(_inv(a) if n < 0 else a, abs(n))


def multi_dot(arrays: Any) -> ib.Array:
    """From left to right."""
    return functools.reduce(ib.matmul, arrays)


def _vecdot(x1: Any, x2: Any, /, *, axis: int = -1, keepdims: bool = False) -> ib.Array:
    """Integers keep their type, as in NumPy."""
    dtype = ib.promote_types(ib.asarray(x1).dtype, ib.asarray(x2).dtype)
    return ib.vecdot(x1, x2, axis=axis, keepdims=keepdims).astype(dtype)


globals().update(
    vecdot=_vecdot,
    solve=_solve,
    inv=_inv,
    cholesky=_raising("cholesky", "Matrix is not positive definite"),
    matrix_power=_matrix_power,
)


def __getattr__(name: str) -> Any:
    raise absent(__name__, name)
