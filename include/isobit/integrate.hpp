#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "isobit/elementwise.hpp"

// One integral for each element of a batch, whose shape is that of the limits and of the integrand's own parameters,
// broadcast together. An integral has the same bits alone or in any batch.

namespace isobit {

/// Maps points to values, element by element. It is called first with points of the limits' shape, to learn the batch's
/// shape, and after that with one more axis, in front.
using Integrand = std::function<Array(const Array& x)>;

inline constexpr std::int64_t max_quadrature_nodes = 4096;

struct QuadratureRule {
  /// Rising, inside (-1, 1).
  Array nodes;
  Array weights;
};

/// Within 1 ULP, in f32 or f64. A rule is computed once, and stays on the device.
QuadratureRule gauss_legendre(std::int64_t nodes, DType dtype = DType::f64, const Device& device = Device::preferred());

/// Gauss-Legendre quadrature from `lo` to `hi`, fused with `f` into one exact weighted sum. The points are f32 if the
/// limits promote to f32 or a half type, and else f64. They lie on the limits' device: for another than the preferred
/// one, make a limit an array. A limit that is not finite gives NaN.
Array integrate(const Integrand& f, const Operand& lo, const Operand& hi, std::int64_t nodes = 64);

struct AdaptiveOptions {
  /// Relative to the value. By default 1e-10 in f64, and 1e-4 in f32.
  std::optional<double> tolerance = std::nullopt;
  /// An error within either tolerance is enough. By default it follows the size of the integrand, and matters only
  /// where the integral cancels to nearly 0.
  std::optional<double> absolute_tolerance = std::nullopt;
  /// How often a part of the range may be split.
  std::int64_t max_depth = 100;
  /// How many parts the range may be cut into.
  std::int64_t max_intervals = 200;
};

struct AdaptiveIntegral {
  Array value;
  /// An estimate of the absolute error.
  Array error;
  /// False where a limit of `AdaptiveOptions` was reached first, the value is not finite, or the integrand was 0
  /// wherever a wide range was searched.
  Array converged;
};

/// 21-point Gauss-Kronrod quadrature, which splits each integral's worst interval until the tolerance is met. Limits
/// may be infinite, and every scale of the range is searched for peaks. It waits for the device.
AdaptiveIntegral integrate_adaptive(const Integrand& f, const Operand& lo, const Operand& hi,
                                    const AdaptiveOptions& options = {});

}  // namespace isobit
