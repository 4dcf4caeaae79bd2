// Linear layers and embeddings.

#include <fmt/format.h>

#include "core/rows.hpp"
#include "isobit/error.hpp"
#include "isobit/sorting.hpp"
#include "ops/index/copy.hpp"
#include "ops/index/index_checks.hpp"
#include "ops/layers/common.hpp"
#include "ops/scatter/scatter.hpp"

namespace isobit {
namespace {

/// The shape of the result.
Shape check_linear(std::string_view caller, const Array& x, const Array& weight) {
  layers::check_alike(caller, x, weight);
  if (x.ndim() == 0 || weight.ndim() != 2 || weight.shape()[1] != x.shape().back()) {
    throw ShapeError(fmt::format("{}: x of shape {} needs a weight of (outputs, its last length), not {}", caller,
                                 shape_text(x.shape()), shape_text(weight.shape())));
  }
  return layers::joined(layers::part_of(x.shape(), 0, 1), {weight.shape()[0]});
}

Array as_rows(const Array& array) {
  return reshape(array, {element_count(layers::part_of(array.shape(), 0, 1)), array.shape().back()});
}

}  // namespace

Array linear(const Array& x, const Array& weight, const std::optional<Array>& bias, Accumulate accumulate) {
  check_linear("linear", x, weight);
  if (!bias) return matmul(x, transpose(weight), accumulate);
  layers::check_alike("linear", x, *bias);
  layers::check_fits("linear", "bias", *bias, {weight.shape()[0]});
  return matmul(x, transpose(weight), accumulate) + *bias;
}

LayerGradients linear_gradients(const Array& gradient, const Array& x, const Array& weight, Accumulate accumulate) {
  layers::check_alike("linear_gradients", gradient, x);
  layers::check_fits("linear_gradients", "gradient", gradient, check_linear("linear_gradients", x, weight));
  const Array rows = as_rows(eval(gradient));
  return {eval(matmul(gradient, weight, accumulate)), matmul(transpose(rows), as_rows(x), accumulate), sum(rows, 0)};
}

Array embedding(const Array& table, const Array& indices) { return take(table, indices, 0); }

Array embedding_gradient(const Array& gradient, const Array& indices, std::int64_t rows) {
  constexpr std::string_view caller = "embedding_gradient";
  check_same_device(caller, gradient, indices);
  const Shape& given = gradient.shape();
  if (gradient.ndim() < indices.ndim() || !std::equal(indices.shape().begin(), indices.shape().end(), given.begin())) {
    throw ShapeError(fmt::format("{}: the gradient's shape {} must start with that of the indices, {}", caller,
                                 shape_text(given), shape_text(indices.shape())));
  }
  const Shape shape = layers::joined({rows}, layers::part_of(given, indices.ndim()));
  check_shape(caller, shape);
  const Array flat = wide_indices(caller, indices);
  if (gradient.size() == 0 || rows == 0) return make_constant(gradient.device(), gradient.dtype(), shape, 0);

  const std::int64_t count = flat.size();
  const Array values = reshape(gradient, {count, gradient.size() / count});
  const Array places = where(flat < 0, flat + rows, flat);
  if (rows <= 2 * count || values.shape()[1] < 16) {
    const Array counts = (places >= 0) & (places < rows);
    const Array sums = sum_into_rows(where(expand_dims(counts, {1}), values, false), where(counts, places, 0), rows);
    return reshape(astype(sums, gradient.dtype()), shape);
  }
  // An exact bin costs some twenty times its element, and most rows of a vocabulary get nothing. So sums go to the
  // first place of their row among the sorted indices.
  const Array sorted = sort(places);
  const Array sums = sum_into_rows(values, searchsorted(sorted, places), count + 1);
  const Array all = make_positions(gradient.device(), {rows});
  const Array first = searchsorted(sorted, all);
  const Array sources = where(first == searchsorted(sorted, all, Side::right), count, first);
  return reshape(gather(eval(astype(sums, gradient.dtype())), 0, sources), shape);
}

IB_FUNCTIONS(dense, "layers") {
  rows.add(linear, "nn.linear(x, weight, bias=None, *, accumulate='sm90')", "`x @ weight.T + bias`.",
           "float32: w, w[:3], w[0, :3]");
  rows.add(linear_gradients,
           "nn.linear_gradients(gradient, x, weight, *, accumulate='sm90') -> LayerGradients(input, weight, bias)",
           "The gradients of `linear`.", "float32: w[:, :3], w, w[:3]");
  rows.add(embedding, "nn.embedding(table, indices: index)", "The rows of `table` at `indices`.", "float32: w.T, i");
  rows.add(embedding_gradient, "nn.embedding_gradient(gradient, indices: index, rows)",
           "For each row of the table, the true sum of the gradients at the indices that name it.",
           "dense: w.T, i, n; sparse: concatenate([w, w]).T, i, 3 * n");
}

}  // namespace isobit
