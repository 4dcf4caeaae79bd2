#pragma once

#include <gmpxx.h>

#include <span>

// The oracle: rational arithmetic by GMP and rounding by MPFR, sharing no code with the library.

namespace isobit::test {

/// To the nearest float or double, ties to even, with subnormals and overflow.
template <class T>
T round_exactly(const mpq_class& value);

/// The sum of the values, or of their products with `factors` if there are any, over `divisor`. Rounded once. NaN and
/// infinities follow IEEE, and any NaN is the canonical one.
template <class T>
T exact_sum(std::span<const T> values, std::span<const T> factors = {}, long divisor = 1);

}  // namespace isobit::test
