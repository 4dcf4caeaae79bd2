// Matrices and integrals. The orders take each kind of kernel.

#include <fmt/format.h>

#include <limits>

#include "isobit/isobit.hpp"
#include "verify/checks.hpp"
#include "verify/inputs.hpp"

namespace isobit::checks {
namespace {

using Checks = std::vector<Check>;

/// Item 1 is singular, item 2 not finite, and item 3 ill-conditioned. With `diagonal` added, the rest are definite.
Array matrices(const Device& device, DType dtype, std::int64_t n, double diagonal = 0) {
  const Device cpu = Device::cpu();
  const Array index = arange(n, DType::i64, cpu);
  Array a = moderate_values(cpu, dtype, {n < 32 ? 67 : 5, n, n}, -2, 0);
  a = where(index == reshape(index, {n, 1}), a + diagonal, a);
  a = put_slice(a, {1, 0}, 0);
  a = put_slice(a, {2, -1, 0}, std::numeric_limits<double>::infinity());
  return put_slice(a, {3, 0, 0}, 1e25).to(device);
}

Checks factorisations(const Device& device, DType dtype, std::int64_t n) {
  const auto name = [&](std::string_view operation) { return fmt::format("{}_{}", check_name(operation, dtype), n); };
  const Array a = matrices(device, dtype, n);
  const WithStatus x = solve_with_status(a, moderate_values(device, dtype, {n, 2}));
  const SignAndLog logarithm = slogdet(a);
  return {
      {name("det"), det(a)},
      {name("slogdet_sign"), logarithm.sign},
      {name("slogdet"), logarithm.logabsdet},
      {name("solve"), x.value},
      {name("solve_status"), x.status},
      {name("inv"), inv(a)},
      {name("cholesky"), cholesky(matrices(device, dtype, n, 2.0 * static_cast<double>(n)))},
  };
}

Checks products(const Device& device, DType dtype) {
  const Array a = moderate_values(device, dtype, {3, 70, 45});
  const Array b = moderate_values(device, dtype, {45, 150}, -2, 2);
  const Array small = moderate_values(device, dtype, {67, 3, 3});
  return {{check_name("matmul", dtype), matmul(a, b)}, {check_name("matmul_small", dtype), matmul(small, small)}};
}

Checks integer_products(const Device& device) {
  const Array a = astype(index_values(Device::cpu(), {20, 20}, -100000, 100000), DType::i32).to(device);
  return {{"matmul/int32", matmul(a, a)}};
}

Checks integrals(const Device& device, DType dtype) {
  const Array p = moderate_values(device, dtype, {input_length}, -2, 2);
  const QuadratureRule rule = gauss_legendre(101, dtype, device);
  return {
      {check_name("gauss_legendre_nodes", dtype), rule.nodes},
      {check_name("gauss_legendre_weights", dtype), rule.weights},
      {check_name("integrate", dtype), integrate([&](const Array& x) { return exp(-p * x * x); }, 0, p, 24)},
  };
}

Checks adaptive_integrals(const Device& device) {
  const Array p = moderate_values(device, DType::f32, {37}, -2, 2);
  const AdaptiveIntegral result = integrate_adaptive([&](const Array& x) { return sqrt(abs(x * p - 1)); }, 0, p);
  const auto bell = [&](const Array& x) { return exp(-(x - 40 * p) * (x - 40 * p)); };
  const AdaptiveIntegral unbounded = integrate_adaptive(bell, p, std::numeric_limits<double>::infinity());
  return {{"integrate_adaptive/float32", result.value},
          {"integrate_adaptive_unbounded/float32", unbounded.value},
          {"integrate_adaptive_error/float32", result.error},
          {"integrate_adaptive_converged/float32", result.converged}};
}

}  // namespace

std::vector<Batch> batched_batches() {
  std::vector<Batch> batches;
  for (const auto& [dtype, n] : {std::pair{DType::f32, 3}, {DType::f64, 6}, {DType::f64, 11}, {DType::f32, 35}}) {
    batches.push_back({"linalg", dtype == DType::f64, std::bind(factorisations, std::placeholders::_1, dtype, n)});
  }
  batches.push_back({"linalg", false, integer_products});
  for (const DType dtype : {DType::f32, DType::bf16, DType::f64}) {
    batches.push_back({"linalg", dtype == DType::f64, [=](const Device& device) { return products(device, dtype); }});
  }
  for (const DType dtype : {DType::f32, DType::f64}) {
    batches.push_back(
        {"integrals", dtype == DType::f64, [=](const Device& device) { return integrals(device, dtype); }});
  }
  batches.push_back({"integrals", false, adaptive_integrals});
  return batches;
}

}  // namespace isobit::checks
