#pragma once

#include "isobit/elementwise.hpp"

// Elementwise, with the same bits on every device. Each is within 1 ULP over the whole range and has C99's special
// values; docs/numerics.md gives the measured errors. Integers are cast to a float type first, as in NumPy.

namespace isobit {

Array exp(const Operand& x);
Array exp2(const Operand& x);
/// `exp(x) - 1`, accurate near 0.
Array expm1(const Operand& x);

Array log(const Operand& x);
Array log2(const Operand& x);
Array log10(const Operand& x);
/// `log(1 + x)`, accurate near 0.
Array log1p(const Operand& x);

/// `a` to the power `b`. Integers stay integers: the result is exact, and wraps. For them a negative number as `b` is
/// an error, and a negative element of an array `b` gives 0 unless the base is 1 or -1.
Array pow(const Operand& a, const Operand& b);

/// Angles are in radians, and may be of any size.
Array sin(const Operand& x);
Array cos(const Operand& x);
Array tan(const Operand& x);
Array asin(const Operand& x);
Array acos(const Operand& x);
Array atan(const Operand& x);
/// The angle of the point with ordinate `a` and abscissa `b`, in [-pi, pi].
Array atan2(const Operand& a, const Operand& b);

Array sinh(const Operand& x);
Array cosh(const Operand& x);
Array tanh(const Operand& x);

Array erf(const Operand& x);
/// `sqrt(a * a + b * b)`, with no overflow or underflow on the way.
Array hypot(const Operand& a, const Operand& b);
Array cbrt(const Operand& x);

}  // namespace isobit
