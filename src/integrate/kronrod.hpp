#pragma once

#include "integrate/range.hpp"

namespace isobit {

struct Estimate {
  Array value;
  /// Infinite where the value is not finite.
  Array error;
};

/// The 21-point Gauss-Kronrod rule on one interval of each integral. `lo` and `hi` have the batch's shape.
Estimate kronrod(const Integrand& f, const Array& lo, const Array& hi, const Range& range);

/// The distance from 1 to the next f32 or f64.
double epsilon_of(DType dtype);

}  // namespace isobit
