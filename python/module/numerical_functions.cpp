// Linear algebra and quadrature.

#include "call.hpp"
#include "isobit/integrate.hpp"
#include "isobit/linalg.hpp"

namespace isobit::python {
namespace {

Value describe(const WithStatus& result) { return tuple({result.value, result.status}); }

Integrand integrand_of(nb::handle function) {
  return [function](const Array& points) {
    const Locked gil;
    const nb::object result = call_python(function, nb::make_tuple(wrap(points)));
    const Array* values = unwrap(result);
    if (values == nullptr) throw nb::type_error("the integrand must return an array");
    return *values;
  };
}

void add_linalg(nb::module_& m) {
  define(m, "matmul", matmul);
  define(m, "det", det);
  define(m, "solve", solve);
  define(m, "inv", inv);
  define(m, "cholesky", cholesky);
  define(m, "slogdet", [](const Array& a) {
    const SignAndLog result = slogdet(a);
    return tuple({result.sign, result.logabsdet});
  });
  define(m, "det_with_status", [](const Array& a) { return describe(det_with_status(a)); });
  define(m, "solve_with_status", [](const Array& a, const Array& b) { return describe(solve_with_status(a, b)); });
  define(m, "inv_with_status", [](const Array& a) { return describe(inv_with_status(a)); });
  define(m, "cholesky_with_status",
         [](const Array& a, bool upper) { return describe(cholesky_with_status(a, upper)); });
  define(m, "slogdet_with_status", [](const Array& a) {
    const SignAndLogWithStatus result = slogdet_with_status(a);
    return tuple({result.sign, result.logabsdet, result.status});
  });
}

void add_quadrature(nb::module_& m) {
  define(m, "gauss_legendre", [](std::int64_t nodes, DType dtype, const Device& device) {
    const QuadratureRule rule = gauss_legendre(nodes, dtype, device);
    return tuple({rule.nodes, rule.weights});
  });
  define(m, "integrate", [](nb::handle function, const Operand& lo, const Operand& hi, std::int64_t nodes) {
    return integrate(integrand_of(function), lo, hi, nodes);
  });
  define(m, "integrate_adaptive",
         [](nb::handle function, const Operand& lo, const Operand& hi, std::optional<double> tolerance,
            std::optional<double> absolute, std::int64_t depth, std::int64_t intervals) {
           const AdaptiveIntegral result =
               integrate_adaptive(integrand_of(function), lo, hi, {tolerance, absolute, depth, intervals});
           return tuple({result.value, result.error, result.converged});
         });
}

}  // namespace

void add_numerical_functions(nb::module_& module) {
  add_linalg(module);
  add_quadrature(module);
}

}  // namespace isobit::python
