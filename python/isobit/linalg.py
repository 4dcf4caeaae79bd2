"""Linear algebra. The last two axes hold a matrix, and any before them a batch.

A matrix gives the same bits alone or in any batch. A bad one gives NaN and affects no other; nothing raises for it,
and the `_with_status` forms say what was wrong. Half types work in float32, and integers in float64.
"""

from __future__ import annotations

import enum

from . import _core, _generated_linalg
from ._array import Array
from ._generated_functions import cross, matmul, matrix_transpose, norm, outer, tensordot, vecdot
from ._generated_linalg import *  # noqa: F403
from ._typing import ArrayLike, DTypeLike

__all__ = ["MatrixStatus", "matmul", "matrix_transpose", "norm", "vecdot"]
__all__ += ["cross", "diagonal", "outer", "tensordot", "trace"]
__all__ += _generated_linalg.__all__


class MatrixStatus(enum.IntEnum):
    """The values of a status array, which is uint8 and has the shape of the batch."""

    FINE = 0
    #: A pivot is 0. For `cholesky`, the matrix is not positive definite.
    SINGULAR = 1
    #: An input holds NaN or infinity, or a factor or the solution overflows.
    NOT_FINITE = 2
    #: The estimated reciprocal condition number, in the 1-norm, is under the type's epsilon.
    ILL_CONDITIONED = 3


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> Array:
    """`isobit.diagonal` of the last two axes."""
    return _core.diagonal(x, offset, -2, -1)


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike = None) -> Array:
    """`isobit.trace` of the last two axes."""
    return _core.trace(x, offset, -2, -1, dtype)
