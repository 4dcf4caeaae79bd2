// Special functions, composed in float64 from series whose terms are stated here. They are good to about 1e-13, which
// is less than the library's own maths promises, so only PyTorch's operators have them.

#include <numbers>

#include "rows.hpp"

namespace isobit::python::torch {
namespace {

using std::numbers::inv_sqrtpi;
using std::numbers::pi;

/// The Bernoulli numbers B2, B4, ...
constexpr std::array bernoulli_numbers{1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66, -691.0 / 2730, 7.0 / 6};
/// Asymptotic series start this far up, and a recurrence comes back.
constexpr int shift = 10;

/// The sum over k from 1 of `B(2k) * factor(k) / z^(2k - 2)`.
Array bernoulli_series(const Array& z, double (*factor)(double)) {
  const Array inverse_square = 1 / (z * z);
  Array total = zeros_like(z);
  for (std::size_t k = bernoulli_numbers.size(); k > 0; --k) {
    total = fma(total, inverse_square, bernoulli_numbers.at(k - 1) * factor(static_cast<double>(k)));
  }
  return total;
}

/// `exp(x * x) * erfc(x)` from 2 up, by Laplace's continued fraction.
Array scaled_tail(const Array& x) {
  Array fraction = x;
  for (int k = 56; k > 0; --k) fraction = x + k / 2.0 / fraction;
  return eval(inv_sqrtpi / fraction);
}

Array complement_of_erf(const Array& x) { return where(x < 2, 1 - erf(x), scaled_tail(x) * exp(-x * x)); }
Array scaled_complement(const Array& x) { return where(x < 2, (1 - erf(x)) * exp(x * x), scaled_tail(x)); }

/// The x from 0 up with `erfc(x) == rest`, or `erf(x) == size`: whichever of the two keeps more digits.
Array inverse_of_erf(const Array& size, const Array& rest, bool has_far_tail) {
  // Winitzki's approximation, then Halley's method.
  constexpr double a = 0.147;
  const Array logarithm = where(size < 0.5, log1p(-size * size), log(rest * (2 - rest)));
  const Array middle = 2 / (pi * a) + logarithm / 2;
  Array x = eval(sqrt(maximum(sqrt(middle * middle - logarithm / a) - middle, 0)));
  for (int round = 0; round < (has_far_tail ? 6 : 2); ++round) {
    const Array excess = has_far_tail ? where(size < 0.5, erf(x) - size, rest - complement_of_erf(x)) : erf(x) - size;
    const Array step = excess * exp(x * x) / (2 * inv_sqrtpi);
    x = eval(x - step / fma(x, step, 1));
  }
  return where(rest == 0, infinity, x);
}

/// `pi * x`, less whole turns of pi.
Array half_turns(const Array& x) { return pi * (x - round(x)); }

Array digamma(const Array& x) {
  const Array above = where(x < 0, 1 - x, x);
  const Array z = above + shift;
  Array value = log(z) - 0.5 / z - bernoulli_series(z, [](double k) { return 0.5 / k; }) / (z * z);
  for (int k = shift; k-- > 0;) value -= 1 / (above + k);
  return where(x == 0, -1 / x,
               where(x < 0, where(x == floor(x), not_a_number, value - pi / tan(half_turns(x))), value));
}

Array trigamma(const Array& x) {
  const Array above = where(x < 0, 1 - x, x);
  const Array z = above + shift;
  Array value = (1 + (0.5 + bernoulli_series(z, [](double /*k*/) { return 1.0; }) / z) / z) / z;
  for (int k = shift; k-- > 0;) value += 1 / square(above + k);
  return where(x < 0, square(pi / sin(half_turns(x))) - value, value);
}

/// `exp(-|x|)` times the modified Bessel function of order 0 or 1.
Array scaled_bessel(const Array& x, int order) {
  const Array size = abs(x);
  const Array quarter_square = size * size / 4;
  Array near = ones_like(x);
  for (int k = 36; k > 0; --k) near = fma(near, quarter_square / (k * (k + order)), 1);
  Array far = ones_like(x);
  for (int k = 20; k > 0; --k) far = fma(far, ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8.0 * k) / size, 1);
  const Array value =
      where(size < 18, eval(near) * exp(-size) * (order == 0 ? Operand(1) : size / 2), far / sqrt(2 * pi * size));
  return order == 0 ? value : value * sign(x);
}

/// The exponential comes in halves, since it overflows before the result does.
Array bessel(const Array& x, int order) { return scaled_bessel(x, order) * exp(abs(x) / 2) * exp(abs(x) / 2); }

}  // namespace

Array log_gamma(const Array& x) {
  const Array above = where(x < 0, 1 - x, x);
  const Array is_small = above < shift;
  const Array z = where(is_small, above + shift, above);
  Array rising = above;
  for (int k = 1; k < shift; ++k) rising *= above + k;
  constexpr double log_of_root_of_two_pi = 0.91893853320467274178;
  const Array stirling = (z - 0.5) * log(z) - z + log_of_root_of_two_pi +
                         bernoulli_series(z, [](double k) { return 1 / (2 * k * (2 * k - 1)); }) / z;
  const Array value = where((above == 1) | (above == 2), 0, where(is_small, stirling - log(rising), stirling));
  return where(isinf(x), infinity, where(x < 0, log(pi / abs(sin(half_turns(x)))) - value, value));
}

void add_special_rows(Rows& rows) {
  const auto add = [&](const char* names, Array (*function)(const Array&)) {
    rows.pointwise(names, "self", 1, Promotion::to_float, [=](In x) { return function(astype(x, DType::f64)); });
  };
  add("erfc", complement_of_erf);
  add("special_erfcx", scaled_complement);
  add("lgamma", log_gamma);
  add("digamma", digamma);
  add("i0 special_modified_bessel_i0", [](const Array& x) { return bessel(x, 0); });
  add("special_i1 special_modified_bessel_i1", [](const Array& x) { return bessel(x, 1); });
  add("special_i0e", [](const Array& x) { return scaled_bessel(x, 0); });
  add("special_i1e", [](const Array& x) { return scaled_bessel(x, 1); });
  add("special_ndtri", [](const Array& p) {
    return sign(p - 0.5) * std::numbers::sqrt2 * inverse_of_erf(abs(2 * p - 1), 2 * minimum(p, 1 - p), true);
  });
  rows.pointwise("erfinv", "self", 1, Promotion::to_float, [](In x) {
    const Array size = abs(astype(x, DType::f64));
    return where(x == 0, x, sign(x) * inverse_of_erf(size, 1 - size, x->dtype() == DType::f64));
  });
  rows.pointwise("polygamma", "self n", 1, Promotion::to_float, [](In x, In order) {
    check(order.integer() >= 0, "the order must not be negative");
    if (order.integer() > 1) throw Unsupported("its order is above 1");
    return (order.integer() == 0 ? digamma : trigamma)(astype(x, DType::f64));
  });
}

}  // namespace isobit::python::torch
