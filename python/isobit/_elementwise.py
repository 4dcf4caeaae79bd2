"""Elementwise functions. Operands broadcast and promote as in NumPy 2, and results are computed when first needed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import _core
from ._core import binary, unary
from ._typing import ArrayLike

if TYPE_CHECKING:
    from ._array import Array


def add(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 + x2`. Integers wrap."""
    return binary("add", x1, x2)


def subtract(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 - x2`. Integers wrap."""
    return binary("subtract", x1, x2)


def multiply(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 * x2`. Integers wrap."""
    return binary("multiply", x1, x2)


def divide(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 / x2`. Integers are cast to float64 first."""
    return binary("divide", x1, x2)


def floor_divide(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The quotient, rounded down. For integers, `x // 0` is 0."""
    return binary("floor_divide", x1, x2)


def remainder(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """What `floor_divide` leaves, with the sign of `x2`. For integers, `x % 0` is 0."""
    return binary("remainder", x1, x2)


def negative(x: ArrayLike, /) -> Array:
    """`-x`."""
    return unary("negative", x)


def abs(x: ArrayLike, /) -> Array:
    """The magnitude. The lowest signed integer stays as it is."""
    return unary("abs", x)


def sqrt(x: ArrayLike, /) -> Array:
    """The square root, correctly rounded."""
    return unary("sqrt", x)


def floor(x: ArrayLike, /) -> Array:
    """Rounds down to an integer."""
    return unary("floor", x)


def ceil(x: ArrayLike, /) -> Array:
    """Rounds up to an integer."""
    return unary("ceil", x)


def round(x: ArrayLike, /) -> Array:
    """Rounds to the nearest integer, ties to even."""
    return unary("round", x)


def minimum(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The lesser of each pair. NaN if either is NaN; -0 is below +0."""
    return binary("minimum", x1, x2)


def maximum(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The greater of each pair. NaN if either is NaN; -0 is below +0."""
    return binary("maximum", x1, x2)


def equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 == x2`."""
    return binary("equal", x1, x2)


def not_equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 != x2`."""
    return binary("not_equal", x1, x2)


def less(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 < x2`."""
    return binary("less", x1, x2)


def less_equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 <= x2`."""
    return binary("less_equal", x1, x2)


def greater(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 > x2`."""
    return binary("greater", x1, x2)


def greater_equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 >= x2`."""
    return binary("greater_equal", x1, x2)


def isnan(x: ArrayLike, /) -> Array:
    """Whether each element is NaN."""
    return unary("isnan", x)


def isfinite(x: ArrayLike, /) -> Array:
    """Whether each element is neither infinite nor NaN."""
    return unary("isfinite", x)


def logical_and(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Whether both are non-zero."""
    return binary("logical_and", x1, x2)


def logical_or(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Whether either is non-zero."""
    return binary("logical_or", x1, x2)


def logical_xor(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Whether exactly one is non-zero."""
    return binary("logical_xor", x1, x2)


def logical_not(x: ArrayLike, /) -> Array:
    """Whether each element is zero."""
    return unary("logical_not", x)


def bitwise_and(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 & x2`, for integers and booleans."""
    return binary("bitwise_and", x1, x2)


def bitwise_or(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 | x2`, for integers and booleans."""
    return binary("bitwise_or", x1, x2)


def bitwise_xor(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 ^ x2`, for integers and booleans."""
    return binary("bitwise_xor", x1, x2)


def invert(x: ArrayLike, /) -> Array:
    """`~x`, for integers and booleans."""
    return unary("invert", x)


def left_shift(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 << x2`. A count that is negative, or the width or more, gives 0."""
    return binary("left_shift", x1, x2)


def right_shift(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 >> x2`. A count that is negative, or the width or more, shifts every bit out."""
    return binary("right_shift", x1, x2)


def fma(x1: ArrayLike, x2: ArrayLike, x3: ArrayLike, /) -> Array:
    """`x1 * x2 + x3` with one rounding."""
    return _core.fma(x1, x2, x3)


def where(condition: ArrayLike, x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1` where `condition` is not zero, else `x2`. The chosen bits are copied."""
    return _core.where(condition, x1, x2)


def clip(x: ArrayLike, /, min: ArrayLike | None = None, max: ArrayLike | None = None) -> Array:
    """`minimum(maximum(x, min), max)`. Either bound may be absent."""
    return _core.clip(x, min, max)


def positive(x: ArrayLike, /) -> Array:
    """`+x`: the same values."""
    return _core.asarray(x)


def square(x: ArrayLike, /) -> Array:
    """`x * x`, correctly rounded. It is faster than `x ** 2`, which is `pow`."""
    return binary("multiply", x, x)


def isinf(x: ArrayLike, /) -> Array:
    """Whether each element is infinite."""
    return _core.compose(lambda values: logical_not(logical_or(isfinite(values), isnan(values))), x)


absolute = abs
true_divide = divide
mod = remainder
bitwise_invert = invert
bitwise_left_shift = left_shift
bitwise_right_shift = right_shift
