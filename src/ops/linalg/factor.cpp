#include <fmt/format.h>

#include "base/dtype_traits.hpp"
#include "core/evaluate.hpp"
#include "core/rows.hpp"
#include "isobit/creation.hpp"
#include "isobit/elementwise.hpp"
#include "isobit/error.hpp"
#include "isobit/linalg.hpp"
#include "isobit/views.hpp"
#include "ops/linalg/job.hpp"
#include "ops/matmul/operands.hpp"

namespace isobit {
namespace {

enum class Status : std::uint8_t { unwanted, wanted };

/// What was not asked for is a constant, which takes no memory.
struct Results {
  Array value;
  Array sign;
  Array status;
};

bool is_square(const Array& a) { return a.ndim() >= 2 && a.shape().back() == a.shape()[a.ndim() - 2]; }

/// The operands have their working type. Each result has the axes `last`.
Results run(FactorGoal goal, Status status, const Shape& batch, const Shape& last, const Array& a,
            const std::optional<Array>& b) {
  const Device& device = a.device();
  const DType dtype = a.dtype();
  const Shape shape = with_axes(batch, last);
  // The determinant of no rows is the empty product.
  Results results{full(shape, goal == FactorGoal::det ? 1 : 0, dtype, device), ones(batch, dtype, device),
                  zeros(batch, DType::u8, device)};
  if (element_count(batch) == 0 || a.shape().back() == 0) return results;

  const MatrixOperands operands = locate_matrices(batch, a, b);
  const bool has_sign = goal == FactorGoal::slogdet || goal == FactorGoal::cholesky;
  FactorJob job{goal,
                dtype,
                operands.args,
                operands.a,
                operands.b,
                allocate_for(device, shape, dtype),
                has_sign ? allocate_for(device, batch, dtype) : nullptr,
                status == Status::wanted ? allocate_for(device, batch, DType::u8) : nullptr};
  if (goal == FactorGoal::inverse || goal == FactorGoal::cholesky) job.args.columns = job.args.rows;
  device.backend().queue(job);
  results.value = make_dense(device, dtype, shape, job.out);
  if (job.sign) results.sign = make_dense(device, dtype, batch, job.sign);
  if (job.status) results.status = make_dense(device, DType::u8, batch, job.status);
  return results;
}

void check_square(std::string_view caller, const Array& a) {
  if (is_square(a)) return;
  throw ShapeError(
      fmt::format("{}: a has shape {}, but must end in two axes of equal length", caller, shape_text(a.shape())));
}

Results factor(std::string_view caller, FactorGoal goal, Status status, const Array& a) {
  check_square(caller, a);
  const std::int64_t n = a.shape().back();
  const Shape last = goal == FactorGoal::det || goal == FactorGoal::slogdet ? Shape{} : Shape{n, n};
  return run(goal, status, batch_shape(a), last, astype(a, working_float_type(a.dtype())), std::nullopt);
}

Results factor_cholesky(Status status, const Array& a, bool upper) {
  check_square("cholesky", a);
  Results results = factor("cholesky", FactorGoal::cholesky, status, upper ? matrix_transpose(a) : a);
  if (upper) results.value = matrix_transpose(results.value);
  return results;
}

void check_system(const Array& a, const Array& b) {
  const auto refuse = [&](std::string_view reason) {
    throw ShapeError(fmt::format("solve: a has shape {} and b has shape {}, but {}", shape_text(a.shape()),
                                 shape_text(b.shape()), reason));
  };
  if (!is_square(a)) refuse("a must end in two axes of equal length");
  if (b.ndim() == 0) refuse("b must have an axis");
  if (b.shape()[std::max(b.ndim() - 2, 0)] == a.shape().back()) return;
  const bool may_be_vectors = b.shape().back() == a.shape().back();
  refuse(fmt::format("b must have {} rows{}", a.shape().back(),
                     may_be_vectors ? "; for a batch of vectors, give b one more axis: b[..., None]" : ""));
}

Results factor_and_solve(Status status, const Array& a, const Array& b) {
  check_same_device("solve", a, b);
  check_system(a, b);
  const Array sides = b.ndim() == 1 ? slice(b, {Ellipsis{}, NewAxis{}}) : b;
  const Shape batch = common_batch("solve", a, sides, a, b);
  const Shape last(b.shape().end() - std::min(b.ndim(), 2), b.shape().end());
  check_shape("solve", with_axes(batch, last));
  const DType dtype = working_float_type(promote_types(a.dtype(), b.dtype()));
  return run(FactorGoal::solve, status, batch, last, astype(a, dtype), astype(sides, dtype));
}

WithStatus with_status(const Results& results) { return {results.value, results.status}; }

}  // namespace

Array det(const Array& a) { return factor("det", FactorGoal::det, Status::unwanted, a).value; }
WithStatus det_with_status(const Array& a) { return with_status(factor("det", FactorGoal::det, Status::wanted, a)); }

SignAndLog slogdet(const Array& a) {
  const Results results = factor("slogdet", FactorGoal::slogdet, Status::unwanted, a);
  return {results.sign, results.value};
}

SignAndLogWithStatus slogdet_with_status(const Array& a) {
  const Results results = factor("slogdet", FactorGoal::slogdet, Status::wanted, a);
  return {results.sign, results.value, results.status};
}

Array solve(const Array& a, const Array& b) { return factor_and_solve(Status::unwanted, a, b).value; }
WithStatus solve_with_status(const Array& a, const Array& b) {
  return with_status(factor_and_solve(Status::wanted, a, b));
}

Array inv(const Array& a) { return factor("inv", FactorGoal::inverse, Status::unwanted, a).value; }
WithStatus inv_with_status(const Array& a) {
  return with_status(factor("inv", FactorGoal::inverse, Status::wanted, a));
}

Array cholesky(const Array& a, bool upper) { return factor_cholesky(Status::unwanted, a, upper).value; }
WithStatus cholesky_with_status(const Array& a, bool upper) {
  return with_status(factor_cholesky(Status::wanted, a, upper));
}

WithOrder cholesky_with_order(const Array& a, bool upper) {
  const Results results = factor_cholesky(Status::unwanted, a, upper);
  return {results.value, minimum(astype(results.sign, DType::i64), a.shape().back())};
}

IB_FUNCTIONS(factor, "linalg") {
  rows.add(det, "linalg.det(a, /)", "The determinant. 0 if a pivot is 0, and NaN if the matrix is not finite.",
           "float32: m");
  rows.add(slogdet, "linalg.slogdet(a, /) -> SignAndLog(sign, logabsdet)",
           "The determinant's sign (1, -1, 0 or NaN), and the logarithm of its magnitude.", "float32: m");
  rows.add(solve, "linalg.solve(a, b, /)",
           "The x with `a @ x == b`, or NaN where `a` is singular. As in NumPy 2, `b` is one vector or else matrices.",
           "float32: m, w[:3, :2]");
  rows.add(inv, "linalg.inv(a, /)", "The inverse, or NaN where `a` is singular.", "float32: m");
  rows.add(cholesky, "linalg.cholesky(a, /, *, upper=False)",
           "The lower triangular L with `L @ L.T == a`, or its transpose. NaN where `a` is not positive definite.",
           "float32: m");
  constexpr const char* also_status = "The same bits as without `_with_status`, and a `MatrixStatus` for each matrix.";
  rows.add(det_with_status, "linalg.det_with_status(a, /) -> WithStatus(value, status)", also_status, "float32: m");
  rows.add(slogdet_with_status, "linalg.slogdet_with_status(a, /) -> SignAndLogWithStatus(sign, logabsdet, status)",
           also_status, "float32: m");
  rows.add(solve_with_status, "linalg.solve_with_status(a, b, /) -> WithStatus(value, status)", also_status,
           "float32: m, w[:3, :2]");
  rows.add(inv_with_status, "linalg.inv_with_status(a, /) -> WithStatus(value, status)", also_status, "float32: m");
  rows.add(cholesky_with_status, "linalg.cholesky_with_status(a, /, *, upper=False) -> WithStatus(value, status)",
           also_status, "float32: m");
}

}  // namespace isobit
