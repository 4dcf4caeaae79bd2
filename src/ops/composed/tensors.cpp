#include "isobit/tensors.hpp"

#include "ops/composed/common.hpp"

namespace isobit {
namespace {

using NormOrder = registry::NumberOrText;

void require_matrices(std::string_view caller, const Array& array) {
  if (array.ndim() >= 2) return;
  throw ShapeError(fmt::format("{}: an array of shape {} holds no matrix", caller, shape_text(array.shape())));
}

/// Of sizes, so the greatest of none is 0.
Array extreme_size(const Array& sizes, const Axes& axes, bool keepdims, bool is_greatest) {
  if (!is_greatest) return min(sizes, axes, keepdims);
  return sizes.size() == 0 ? sum(sizes, axes, keepdims) : max(sizes, axes, keepdims);
}

Array matrix_norm_of_order(const Array& array, bool keepdims, const NormOrder& order) {
  require_matrices("matrix_norm", array);
  if (const auto* number = std::get_if<double>(&order)) return matrix_norm(array, *number, keepdims);
  const auto& word = std::get<std::string>(order);
  if (word == "fro") return norm(array, {-2, -1}, keepdims);
  throw ValueError(
      fmt::format("matrix_norm: ord='{}' is not supported; the only named norm is 'fro'", word.substr(0, 40)));
}

Array norm_as_in_numpy(const Array& array, const std::optional<NormOrder>& order, const Axes& axes, bool keepdims) {
  if (!order) return norm(array, axes, keepdims);
  const std::size_t count = axes.list() ? axes.list()->size() : array.shape().size();
  if (const auto* number = std::get_if<double>(&*order); count == 1 && number != nullptr) {
    return vector_norm(array, axes, keepdims, *number);
  }
  if (count != 2) {
    throw ValueError(fmt::format("norm: there is no ord={} over {} axes",
                                 std::visit([](const auto& given) { return fmt::to_string(given); }, *order), count));
  }
  const std::vector<int> chosen = axes.list().value_or(std::vector{0, 1});
  const Array result = matrix_norm_of_order(moveaxis(array, chosen, {-2, -1}), false, *order);
  return keepdims ? expand_dims(result, chosen) : result;
}

}  // namespace

Array outer(const Array& a, const Array& b) { return laid_along(a, 0, 2) * ravel(b); }

Array kron(const Array& a, const Array& b) {
  const std::size_t rank = std::max(a.shape().size(), b.shape().size());
  const Shape blocks = with_rank(a, rank).shape();
  const Shape block = with_rank(b, rank).shape();
  Shape left;
  Shape right;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    left.insert(left.end(), {blocks[axis], 1});
    right.insert(right.end(), {1, block[axis]});
  }
  const Array products = reshape(a, left) * reshape(b, right);
  Shape shape(rank);
  std::ranges::transform(blocks, block, shape.begin(), std::multiplies());
  return reshape(products, shape);
}

Array cross(const Array& a, const Array& b, int axis) {
  const auto parts = [&](const Array& array) {
    if (array.shape()[resolve_axis("cross", axis, array.shape())] == 3) return unstack(array, axis);
    throw ShapeError(fmt::format("cross: axis {} of shape {} is not of length 3", axis, shape_text(array.shape())));
  };
  const std::vector<Array> x = parts(a);
  const std::vector<Array> y = parts(b);
  return stack({x[1] * y[2] - x[2] * y[1], x[2] * y[0] - x[0] * y[2], x[0] * y[1] - x[1] * y[0]}, axis);
}

Array trace(const Array& array, std::int64_t offset, int first, int second) {
  return sum(diagonal(array, offset, first, second), -1);
}

Array matrix_power(const Array& a, std::int64_t exponent) {
  require_matrices("matrix_power", a);
  const std::int64_t order = a.shape().back();
  if (a.shape()[a.ndim() - 2] != order) {
    throw ShapeError(fmt::format("matrix_power: the matrices of shape {} are not square", shape_text(a.shape())));
  }
  if (exponent == 0) return broadcast_to(eye(order, order, 0, a.dtype(), a.device()), a.shape());
  Array factor = exponent < 0 ? inv(a) : a;
  std::optional<Array> product;
  for (;; factor = matmul(factor, factor)) {
    if (exponent % 2 != 0) product = product ? matmul(*product, factor) : factor;
    exponent /= 2;
    if (exponent == 0) return product.value();
  }
}

Array vector_norm(const Array& array, const Axes& axes, bool keepdims, double order) {
  if (order == 2) return norm(array, axes, keepdims);
  const Array sizes = abs(as_floats(array));
  if (order == 0) return astype(count_nonzero(array, axes, keepdims), sizes.dtype());
  if (order == 1) return sum(sizes, axes, keepdims);
  if (std::abs(order) == real_infinity) return extreme_size(sizes, axes, keepdims, order > 0);
  const Array wide = astype(sizes, working_float_type(sizes.dtype()));
  return astype(pow(sum(pow(wide, order), axes, keepdims), 1 / order), sizes.dtype());
}

Array matrix_norm(const Array& array, double order, bool keepdims) {
  require_matrices("matrix_norm", array);
  const double kind = std::abs(order);
  if (kind != 1 && kind != real_infinity) {
    throw ValueError(fmt::format("matrix_norm: ord={} is not supported; 1, inf and their negatives are", order));
  }
  return extreme_size(sum(abs(as_floats(array)), kind == 1 ? -2 : -1, true), {-2, -1}, keepdims, order > 0);
}

IB_FUNCTIONS(norms_of_any_order, "statistics") {
  rows.add(norm_as_in_numpy, "norm(x, ord=None, axis=None, keepdims=False)",
           "The true root of the sum of squares, rounded once. With `ord`, `vector_norm` over one axis and "
           "`matrix_norm` over two.",
           "float32: a, axis=1");
}

IB_FUNCTIONS(tensors, "linalg") {
  rows.add(outer, "outer(a, b)", "Each element of `a` times each of `b`, as a matrix.", "rows: a[:, 0], v");
  rows.add(kron, "kron(a, b)", "The Kronecker product, of up to 4 axes.", "rows: m[0], m[1]");
  rows.add(cross, "cross(a, b, /, *, axis=-1)", "The cross products of vectors of 3.", "rows: m[:, 0], m[:, 1]");
  rows.add(trace, "trace(a, offset=0, axis1=0, axis2=1, dtype=None)", "The `sum` of `diagonal`.", "float32: w")
      .method();
  rows.add(matrix_power, "linalg.matrix_power(a, n, /)", "By repeated squaring; of the inverse if `n` is negative.",
           "float32: m, 5");
  rows.add(vector_norm, "linalg.vector_norm(x, /, *, axis=None, keepdims=False, ord=2)",
           "`sum(abs(x) ** ord) ** (1 / ord)`, or its limit; for 0, the count of non-zeros. 1 and 2 round once.",
           "float32: a, axis=1, ord=1");
  rows.add(matrix_norm_of_order, "linalg.matrix_norm(x, /, *, keepdims=False, ord='fro')",
           "Of the last two axes. `ord` is 'fro', or 1, inf or one of their negatives.", "float32: m, ord=1");
}

}  // namespace isobit
