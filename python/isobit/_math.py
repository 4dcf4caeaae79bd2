"""Maths functions: within 1 ULP, with the same bits on every device. Integers are cast to a float type first."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._core import binary, unary
from ._typing import ArrayLike

if TYPE_CHECKING:
    from ._array import Array


def exp(x: ArrayLike, /) -> Array:
    """e to the power `x`, within 1 ULP."""
    return unary("exp", x)


def exp2(x: ArrayLike, /) -> Array:
    """2 to the power `x`, within 1 ULP."""
    return unary("exp2", x)


def expm1(x: ArrayLike, /) -> Array:
    """`exp(x) - 1`, within 1 ULP even near 0."""
    return unary("expm1", x)


def log(x: ArrayLike, /) -> Array:
    """The natural logarithm, within 1 ULP."""
    return unary("log", x)


def log2(x: ArrayLike, /) -> Array:
    """The logarithm to base 2, within 1 ULP."""
    return unary("log2", x)


def log10(x: ArrayLike, /) -> Array:
    """The logarithm to base 10, within 1 ULP."""
    return unary("log10", x)


def log1p(x: ArrayLike, /) -> Array:
    """`log(1 + x)`, within 1 ULP even near 0."""
    return unary("log1p", x)


def pow(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1` to the power `x2`, within 1 ULP. Integers stay integers, and wrap."""
    return binary("pow", x1, x2)


def sin(x: ArrayLike, /) -> Array:
    """The sine of an angle in radians, of any size, within 1 ULP."""
    return unary("sin", x)


def cos(x: ArrayLike, /) -> Array:
    """The cosine of an angle in radians, of any size, within 1 ULP."""
    return unary("cos", x)


def tan(x: ArrayLike, /) -> Array:
    """The tangent of an angle in radians, of any size, within 1 ULP."""
    return unary("tan", x)


def asin(x: ArrayLike, /) -> Array:
    """The inverse sine in radians, within 1 ULP."""
    return unary("asin", x)


def acos(x: ArrayLike, /) -> Array:
    """The inverse cosine in radians, within 1 ULP."""
    return unary("acos", x)


def atan(x: ArrayLike, /) -> Array:
    """The inverse tangent in radians, within 1 ULP."""
    return unary("atan", x)


def atan2(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The angle of the point with ordinate `x1` and abscissa `x2`, in [-pi, pi], within 1 ULP."""
    return binary("atan2", x1, x2)


def sinh(x: ArrayLike, /) -> Array:
    """The hyperbolic sine, within 1 ULP."""
    return unary("sinh", x)


def cosh(x: ArrayLike, /) -> Array:
    """The hyperbolic cosine, within 1 ULP."""
    return unary("cosh", x)


def tanh(x: ArrayLike, /) -> Array:
    """The hyperbolic tangent, within 1 ULP."""
    return unary("tanh", x)


def erf(x: ArrayLike, /) -> Array:
    """The error function, within 1 ULP."""
    return unary("erf", x)


def hypot(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`sqrt(x1 * x1 + x2 * x2)` within 1 ULP, with no overflow or underflow on the way."""
    return binary("hypot", x1, x2)


def cbrt(x: ArrayLike, /) -> Array:
    """The cube root, within 1 ULP."""
    return unary("cbrt", x)


power = pow
arcsin = asin
arccos = acos
arctan = atan
arctan2 = atan2
