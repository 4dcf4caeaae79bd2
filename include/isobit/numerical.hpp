#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "isobit/elementwise.hpp"
#include "isobit/reductions.hpp"

// NumPy's numerical tools, composed of the other functions. docs/functions.md says what each does.

namespace isobit {

Array round(const Operand& x, int decimals);
Array trunc(const Operand& x);
Array reciprocal(const Operand& x);
Array logaddexp(const Operand& a, const Operand& b);
Array nan_to_num(const Array& x, double for_nan = 0, std::optional<double> for_infinity = std::nullopt,
                 std::optional<double> for_minus_infinity = std::nullopt);
Array isclose(const Operand& a, const Operand& b, double relative = 1e-5, double absolute = 1e-8,
              bool equal_nan = false);
Array allclose(const Operand& a, const Operand& b, double relative = 1e-5, double absolute = 1e-8,
               bool equal_nan = false);

// These work on the bits, and so store a lazy operand first.
Array signbit(const Operand& x);
Array copysign(const Operand& magnitude, const Operand& sign_source);
Array nextafter(const Operand& from, const Operand& toward);

Array diff(const Array& array, std::int64_t order = 1, int axis = -1,
           const std::optional<Operand>& before = std::nullopt, const std::optional<Operand>& after = std::nullopt);
/// `spacing` is one step, or a vector of positions.
Array derivative(const Array& values, const Operand& spacing = 1, int axis = -1, int edge_order = 1);
Array trapezoid(const Array& y, const std::optional<Array>& x = std::nullopt, const Operand& step = 1.0, int axis = -1);
Array interp(const Array& x, const Array& knots, const Array& values, std::optional<double> left = std::nullopt,
             std::optional<double> right = std::nullopt);
Array polyval(const Array& coefficients, const Operand& x);

/// Which shifts count: all that overlap, as many as the longer vector has elements, or those that overlap fully.
enum class Overlap : std::uint8_t { full, same, valid };
Array convolve(const Array& a, const Array& b, Overlap overlap = Overlap::full);
Array correlate(const Array& a, const Array& b, Overlap overlap = Overlap::valid);

Array cumprod(const Array& array, std::optional<int> axis = std::nullopt);
Array cumulative_prod(const Array& array, std::optional<int> axis = std::nullopt, bool include_initial = false);
Array cummax(const Array& array, std::optional<int> axis = std::nullopt);
Array cummin(const Array& array, std::optional<int> axis = std::nullopt);

Array percentile(const Array& array, const Array& percents, const Axes& axes = all_axes, bool keepdims = false);
Array average(const Array& array, const Axes& axes = all_axes, const std::optional<Array>& weights = std::nullopt,
              bool keepdims = false);
/// Each row is a variable, and each column an observation.
Array cov(const Array& variables, std::int64_t ddof = 1);
Array corrcoef(const Array& variables);

}  // namespace isobit
