// Statistics that are compositions.

#include "ops/composed/common.hpp"

namespace isobit {
namespace {

Array variables_in(const Array& first, const std::optional<Array>& second, bool are_rows) {
  const auto by_rows = [&](const Array& array) {
    return are_rows || array.ndim() != 2 ? with_rank(array, 2) : transpose(array);
  };
  return second ? concatenate({by_rows(first), by_rows(*second)}) : by_rows(first);
}

}  // namespace

Array percentile(const Array& array, const Array& percents, const Axes& axes, bool keepdims) {
  std::vector<double> shares = astype(percents.to(Device::cpu()), DType::f64).to_vector<double>();
  for (double& share : shares) {
    if (!(share >= 0 && share <= 100)) throw ValueError(fmt::format("percentile: {} is not from 0 to 100", share));
    share /= 100;
  }
  const Array values = quantile(array, shares, axes, keepdims);
  Shape shape = percents.shape();
  shape.insert(shape.end(), values.shape().begin() + 1, values.shape().end());
  return reshape(values, shape);
}

Array average(const Array& array, const Axes& axes, const std::optional<Array>& weights, bool keepdims) {
  if (!weights) return mean(array, axes, keepdims);
  const DType common = promote_types(array.dtype(), weights->dtype());
  Array shares = astype(*weights, is_float(array.dtype()) ? common : DType::f64);
  if (shares.shape() != array.shape()) {
    const bool has_one_axis = axes.list() && axes.list()->size() == 1;
    const std::size_t axis = has_one_axis ? resolve_axis("average", axes.list()->front(), array.shape()) : 0;
    if (!has_one_axis || shares.shape() != Shape{array.shape()[axis]}) {
      throw ShapeError(fmt::format("average: weights of shape {} fit neither shape {} nor its one chosen axis",
                                   shape_text(shares.shape()), shape_text(array.shape())));
    }
    shares = laid_along(shares, axis, array.shape().size());
  }
  return sum(array * shares, axes, keepdims) / sum(shares, axes, keepdims);
}

Array cov(const Array& variables, std::int64_t ddof) {
  require_count("cov", ddof);
  if (variables.ndim() > 2) throw ShapeError(fmt::format("cov: shape {} is no matrix", shape_text(variables.shape())));
  const Array values = astype(with_rank(variables, 2), DType::f64);
  const Array centred = eval(values - mean(values, 1, true));
  return squeeze(matmul(centred, transpose(centred)) / std::max<std::int64_t>(values.shape()[1] - ddof, 0));
}

Array corrcoef(const Array& variables) {
  const Array covariances = eval(cov(variables));
  if (covariances.ndim() == 0) return covariances / covariances;
  const Array deviations = sqrt(diagonal(covariances));
  return clip(covariances / laid_along(deviations, 0, 2) / deviations, -1, 1);
}

IB_FUNCTIONS(summaries, "statistics") {
  rows.add(percentile, "percentile(a, q, axis=None, *, keepdims=False)", "`quantile`, for `q` from 0 to 100.",
           "float32: w, 30, 1");
  rows.add(average, "average(a, axis=None, weights=None, *, keepdims=False)",
           "`sum(a * weights) / sum(weights)`. The weights have the shape of `a`, or lie along `axis`.",
           "float32: w, 1, abs(v)");
  const auto covariances = [](const Array& m, const std::optional<Array>& y, bool are_rows, bool is_biased,
                              std::optional<std::int64_t> given) {
    return cov(variables_in(m, y, are_rows), given.value_or(is_biased ? 0 : 1));
  };
  rows.add(covariances, "cov(m, y=None, rowvar=True, bias=False, ddof=None)",
           "The covariances of the rows, or else of the columns, in float64: `matmul` of the centred values.",
           "float64: w");
  rows.add([](const Array& x, const std::optional<Array>& y,
              bool are_rows) { return corrcoef(variables_in(x, y, are_rows)); },
           "corrcoef(x, y=None, rowvar=True)", "Pearson's correlations, from `cov`.", "float64: w");
}

}  // namespace isobit
