#pragma once

#include "core/rows.hpp"
#include "ops/layers/common.hpp"

// What `interpolate` and `grid_sample` share.

namespace isobit {

constexpr registry::Words words_of(Resampler /*tag*/) {
  return {"a mode", "nearest, nearest_exact, linear, cubic, area"};
}

namespace layers {

/// Along `axis`, each place gets a chain of `fma` over some elements and their weights, in the weights' type. The
/// tables are (taps, places), or have x's first axis between those. A negative index leaves its tap out.
Array weigh_taps(const Array& x, std::size_t axis, const Array& indices, const Array& weights);

// Keys's cubic filter at distances up to 1 and from 1 to 2, for numbers or arrays.
inline constexpr double cubic_sharpness = -0.75;
auto cubic_near(const auto& x, double a = cubic_sharpness) { return ((a + 2) * x - (a + 3)) * x * x + 1; }
auto cubic_far(const auto& x, double a = cubic_sharpness) { return (((x - 5) * x + 8) * x - 4) * a; }
auto cubic_near_slope(const auto& x) { return (3 * (cubic_sharpness + 2) * x - 2 * (cubic_sharpness + 3)) * x; }
auto cubic_far_slope(const auto& x) { return ((3 * x - 10) * x + 8) * cubic_sharpness; }

}  // namespace layers
}  // namespace isobit
