#include <fmt/format.h>

#include "core/rows.hpp"
#include "isobit/error.hpp"
#include "isobit/reductions.hpp"
#include "isobit/views.hpp"
#include "ops/integrate/legendre.hpp"
#include "ops/integrate/range.hpp"

namespace isobit {
namespace {

void check_nodes(std::string_view caller, std::int64_t nodes) {
  if (nodes >= 1 && nodes <= max_quadrature_nodes) return;
  throw ValueError(fmt::format("{}: nodes must be from 1 to {}, not {}", caller, max_quadrature_nodes, nodes));
}

}  // namespace

QuadratureRule gauss_legendre(std::int64_t nodes, DType dtype, const Device& device) {
  check_nodes("gauss_legendre", nodes);
  if (dtype != DType::f32 && dtype != DType::f64) {
    throw ValueError(fmt::format("gauss_legendre: dtype must be float32 or float64, not {}", dtype_name(dtype)));
  }
  const Array table =
      kept_table(device, fmt::format("legendre {}", nodes), dtype, {2, nodes}, [&] { return legendre_rule(nodes); });
  return {slice(table, {0}), slice(table, {1})};
}

Array integrate(const Integrand& f, const Operand& lo, const Operand& hi, std::int64_t nodes) {
  check_nodes("integrate", nodes);
  const Range range = make_range("integrate", f, lo, hi);
  const Device& device = range.lo.device();
  const Array half = half_width(range.lo, range.hi);
  const Array middle = midpoint(range.lo, range.hi);
  // A CPU would work them out again at every node.
  if (device.kind() == DeviceKind::cpu && half.size() >= 64 && half.size() <= 1 << 18) eval(half, middle);
  const Array x = fma(half, along_front(gauss_legendre(nodes, half.dtype(), device).nodes, range.batch), middle);
  // The width goes into the weights, since scaling the sums would take a second copy of them. An infinite one becomes
  // NaN on the way.
  const Array weights =
      along_front(gauss_legendre(nodes, range.dtype, device).weights, range.batch) * (half + half * 0);
  return vecdot(weights, integrand_values("integrate", f, x, range), 0);
}

IB_FUNCTIONS(fixed_quadrature, "integrals") {
  rows.add(gauss_legendre, "gauss_legendre(nodes, dtype=float64, *, device=None) -> QuadratureRule(nodes, weights)",
           "The Gauss-Legendre rule with up to 4,096 rising nodes inside (-1, 1), within 1 ULP, in float32 or float64.",
           "float32: 7, float32");
  rows.add(
      [](const Integrand& f, const Operand& lo, const Operand& hi, std::int64_t nodes, std::optional<DType> dtype,
         const std::optional<Device>& device) {
        return integrate(f, placed_limit(lo, hi, dtype, device), placed_limit(hi, lo, dtype, device), nodes);
      },
      "integrate(f, lo, hi, nodes=64, *, dtype=None, device=None)",
      "Gauss-Legendre quadrature from `lo` to `hi`, fused with `f` into one exact weighted sum. `f` maps an array "
      "of points to values, element by element. A limit that is not finite gives NaN.",
      "square: x * x, x, 0, w[0], 5");
}

}  // namespace isobit
