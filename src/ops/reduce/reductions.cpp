#include "isobit/reductions.hpp"

#include <fmt/format.h>

#include <array>
#include <numeric>

#include "core/node.hpp"
#include "core/promotion.hpp"
#include "core/rows.hpp"
#include "isobit/error.hpp"
#include "isobit/views.hpp"
#include "ops/reduce/exact_terms.hpp"
#include "ops/reduce/reduce.hpp"
#include "ops/reduce/sum_types.hpp"

namespace isobit {
namespace {

Array find_position(std::string_view caller, Op key, const Array& array, const Axes& axes, bool keepdims) {
  const ReducedAxes reduced = nonempty_axes(caller, array, axes, keepdims);
  const std::array values{apply_typed(caller, key, {&array, 1}),
                          make_positions(array.device(), reduced.reduced_shape())};
  return reduce(values, reduced, {.kind = ReducerKind::position, .dtype = DType::u64});
}

Array move_axis(const Array& array, std::size_t from, std::size_t to) {
  if (from == to) return array;
  std::vector<int> order(array.ndim());
  std::iota(order.begin(), order.end(), 0);
  std::erase(order, static_cast<int>(from));
  order.insert(order.begin() + static_cast<std::ptrdiff_t>(to), static_cast<int>(from));
  return transpose(array, order);
}

Array sum_of_products(std::string_view caller, const Array& a, const Array& b, int axis, bool keepdims) {
  const auto [factors, axes] = factors_along(caller, a, b, axis, keepdims);
  const DType dtype = factors[0].dtype();
  const Array result = is_float(dtype) ? reduce(factors, axes, {.dtype = dtype, .terms = Terms::product})
                                       : fold(factors[0] * factors[1], axes, ReducerKind::wrapping_sum);
  return keepdims ? move_axis(result, result.ndim() - 1, resolve_axis(caller, axis, result.shape())) : result;
}

}  // namespace

Factors factors_along(std::string_view caller, const Array& a, const Array& b, int axis, bool keepdims) {
  check_same_device(caller, a, b);
  const auto with_axis_last = [&](const Array& array) {
    return move_axis(array, resolve_axis(caller, axis, array.shape()), array.ndim() - 1);
  };
  const Array x = with_axis_last(a);
  const Array y = with_axis_last(b);
  if (x.shape().back() != y.shape().back()) {
    throw ShapeError(fmt::format("{}: shapes {} and {} differ in the length of axis {}", caller, shape_text(a.shape()),
                                 shape_text(b.shape()), axis));
  }
  const ReducedAxes axes(caller, broadcast_shapes(caller, x.shape(), y.shape()), -1, keepdims);
  const DType dtype = sum_type(promote_types(a.dtype(), b.dtype()));
  return {{astype(x, dtype), astype(y, dtype)}, axes};
}

void check_vectors(const Shape& a, const Shape& b) {
  if (a.size() == 1 && b.size() == 1) return;
  throw ShapeError(
      fmt::format("dot: takes two vectors, but the shapes are {} and {}; use vecdot for the dot products of rows, or "
                  "matmul for a matrix product",
                  shape_text(a), shape_text(b)));
}

Array sum(const Array& array, const Axes& axes, bool keepdims) {
  const ReducedAxes reduced("sum", array.shape(), axes, keepdims);
  if (is_float(array.dtype())) return reduce_exactly(array, reduced, Statistic::sum);
  return fold(astype(array, sum_type(array.dtype())), reduced, ReducerKind::wrapping_sum);
}

Array mean(const Array& array, const Axes& axes, bool keepdims) {
  return reduce_exactly(array, {"mean", array.shape(), axes, keepdims}, Statistic::mean);
}

Array vecdot(const Array& a, const Array& b, int axis, bool keepdims) {
  return sum_of_products("vecdot", a, b, axis, keepdims);
}

Array dot(const Array& a, const Array& b) {
  check_vectors(a.shape(), b.shape());
  return sum_of_products("dot", a, b, 0, false);
}

Array min(const Array& array, const Axes& axes, bool keepdims) {
  return fold(array, nonempty_axes("min", array, axes, keepdims), ReducerKind::minimum);
}

Array max(const Array& array, const Axes& axes, bool keepdims) {
  return fold(array, nonempty_axes("max", array, axes, keepdims), ReducerKind::maximum);
}

Array argmin(const Array& array, const Axes& axes, bool keepdims) {
  return find_position("argmin", Op::min_key, array, axes, keepdims);
}

Array argmax(const Array& array, const Axes& axes, bool keepdims) {
  return find_position("argmax", Op::max_key, array, axes, keepdims);
}

Array any(const Array& array, const Axes& axes, bool keepdims) {
  return fold(astype(array, DType::boolean), {"any", array.shape(), axes, keepdims}, ReducerKind::maximum);
}

Array all(const Array& array, const Axes& axes, bool keepdims) {
  return fold(astype(array, DType::boolean), {"all", array.shape(), axes, keepdims}, ReducerKind::minimum);
}

Array count_nonzero(const Array& array, const Axes& axes, bool keepdims) {
  const ReducedAxes reduced("count_nonzero", array.shape(), axes, keepdims);
  return fold(astype(astype(array, DType::boolean), DType::i64), reduced, ReducerKind::wrapping_sum);
}

IB_FUNCTIONS(reductions, "reductions") {
  rows.add(sum, "sum(a, axis=None, dtype=None, out=None, keepdims=False)",
           "The true sum, rounded once. Integers and booleans sum in 64 bits, and wrap.",
           "float32_rows: a, 1; float32_columns: w.reshape(-1, 8), 0; int32: ints; bfloat16_rows: a16, 1; "
           "float64_rows: a64, 1")
      .method();
  rows.add(mean, "mean(a, axis=None, dtype=None, out=None, keepdims=False)",
           "The true mean, rounded once; float64 for integers and booleans. NaN over no elements.",
           "float32_rows: a, 1")
      .method();
  rows.add(vecdot, "vecdot(x1, x2, /, *, axis=-1, keepdims=False)",
           "The true sum of unrounded products along `axis` of each input, rounded once. The other axes broadcast.",
           "float32: a, w");
  rows.add(dot, "dot(a, b)", "`vecdot` of two vectors. For matrices, see `matmul`.", "float64: a64[0], a64[3]");
  rows.add(min, "min(a, axis=None, out=None, keepdims=False)",
           "The least element. NaN if any is NaN; -0 is below +0. An error over no elements.", "float32: a, 1")
      .also("amin")
      .method();
  rows.add(max, "max(a, axis=None, out=None, keepdims=False)",
           "The greatest element. NaN if any is NaN; -0 is below +0. An error over no elements.", "float32: a, 1")
      .also("amax")
      .method();
  rows.add(argmin, "argmin(a, axis=None, out=None, keepdims=False)",
           "The first position of `min`, counted in row-major order over the reduced axes.", "float32: a, 1")
      .method();
  rows.add(argmax, "argmax(a, axis=None, out=None, keepdims=False)",
           "The first position of `max`, counted in row-major order over the reduced axes.", "float32: a, 1")
      .method();
  rows.add(any, "any(a, axis=None, out=None, keepdims=False)", "Whether any element is non-zero.", "rows: mask, 1")
      .method();
  rows.add(all, "all(a, axis=None, out=None, keepdims=False)", "Whether every element is non-zero.", "rows: mask, 1")
      .method();
  rows.add(count_nonzero, "count_nonzero(a, axis=None, *, keepdims=False)", "How many elements are not zero.",
           "float32: a, 1");
}

}  // namespace isobit
