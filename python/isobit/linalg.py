"""Linear algebra. The last two axes hold a matrix, and any before them a batch.

A matrix gives the same bits alone or in any batch. A bad one gives NaN and affects no other; nothing raises for it,
and the `_with_status` forms say what was wrong. Half types work in float32, and integers in float64.
"""

from __future__ import annotations

import enum
from typing import TYPE_CHECKING, NamedTuple

from . import _core
from ._manipulation import matrix_transpose
from ._reductions import vecdot
from ._typing import ArrayLike, Axes

if TYPE_CHECKING:
    from ._array import Array

__all__ = [
    "MatrixStatus",
    "SignAndLog",
    "SignAndLogWithStatus",
    "WithStatus",
    "cholesky",
    "cholesky_with_status",
    "det",
    "det_with_status",
    "inv",
    "inv_with_status",
    "matmul",
    "matrix_transpose",
    "norm",
    "slogdet",
    "slogdet_with_status",
    "solve",
    "solve_with_status",
    "vecdot",
]


class MatrixStatus(enum.IntEnum):
    """The values of a status array, which is uint8 and has the shape of the batch."""

    FINE = 0
    #: A pivot is 0. For `cholesky`, the matrix is not positive definite.
    SINGULAR = 1
    #: An input holds NaN or infinity, or a factor or the solution overflows.
    NOT_FINITE = 2
    #: The estimated reciprocal condition number, in the 1-norm, is under the type's epsilon.
    ILL_CONDITIONED = 3


class SignAndLog(NamedTuple):
    """A determinant's sign (1, -1, 0 or NaN) and the logarithm of its magnitude."""

    sign: Array
    logabsdet: Array


class WithStatus(NamedTuple):
    """A result, and a MatrixStatus for each matrix."""

    value: Array
    status: Array


class SignAndLogWithStatus(NamedTuple):
    """A SignAndLog, and a MatrixStatus for each matrix."""

    sign: Array
    logabsdet: Array
    status: Array


def matmul(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 @ x2`. Each element is a chain of `fma` in rising order, from +0. Integers stay integers, and wrap."""
    return _core.matmul(x1, x2)


def norm(x: ArrayLike, ord: object = None, axis: Axes = None, keepdims: bool = False) -> Array:
    """The true root of the sum of squares, rounded once: a vector's Euclidean norm, or a matrix's Frobenius norm."""
    if ord is None:
        return _core.norm(x, axis, keepdims)

    def checked(values: ArrayLike) -> Array:
        array = _core.asarray(values)
        count = array.ndim if axis is None else len(axis) if isinstance(axis, (tuple, list)) else 1
        if (ord, count) not in ((2, 1), ("fro", 2)):
            raise ValueError(
                f"norm: ord={ord!r} over {count} axes is not supported; only 2 over one and 'fro' over two"
            )
        return _core.norm(array, axis, keepdims)

    return _core.compose(checked, x)


def det(a: ArrayLike, /) -> Array:
    """The determinant. 0 if a pivot is 0, and NaN if the matrix is not finite."""
    return _core.det(a)


def slogdet(a: ArrayLike, /) -> SignAndLog:
    """The determinant's sign, and the logarithm of its magnitude."""
    return SignAndLog(*_core.slogdet(a))


def solve(a: ArrayLike, b: ArrayLike, /) -> Array:
    """The x with `a @ x == b`, or NaN where `a` is singular. As in NumPy 2, `b` is one vector or else matrices."""
    return _core.solve(a, b)


def inv(a: ArrayLike, /) -> Array:
    """The inverse, or NaN where `a` is singular."""
    return _core.inv(a)


def cholesky(a: ArrayLike, /, *, upper: bool = False) -> Array:
    """The lower triangular L with `L @ L.T == a`, or its transpose. NaN where `a` is not positive definite."""
    return _core.cholesky(a, upper)


def det_with_status(a: ArrayLike, /) -> WithStatus:
    """`det`, with the same bits, and each matrix's status."""
    return WithStatus(*_core.det_with_status(a))


def slogdet_with_status(a: ArrayLike, /) -> SignAndLogWithStatus:
    """`slogdet`, with the same bits, and each matrix's status."""
    return SignAndLogWithStatus(*_core.slogdet_with_status(a))


def solve_with_status(a: ArrayLike, b: ArrayLike, /) -> WithStatus:
    """`solve`, with the same bits, and each matrix's status."""
    return WithStatus(*_core.solve_with_status(a, b))


def inv_with_status(a: ArrayLike, /) -> WithStatus:
    """`inv`, with the same bits, and each matrix's status."""
    return WithStatus(*_core.inv_with_status(a))


def cholesky_with_status(a: ArrayLike, /, *, upper: bool = False) -> WithStatus:
    """`cholesky`, with the same bits, and each matrix's status."""
    return WithStatus(*_core.cholesky_with_status(a, upper))
