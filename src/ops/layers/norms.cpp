#include <fmt/format.h>

#include "core/rows.hpp"
#include "isobit/creation.hpp"
#include "isobit/error.hpp"
#include "ops/layers/common.hpp"
#include "ops/rows/row_stages.hpp"

namespace isobit {
namespace {

/// A weight, a bias or a moment, in the type of `wide`.
Array beside(std::string_view caller, std::string_view name, const Array& factor, const Array& wide) {
  if (broadcast_shapes(caller, factor.shape(), wide.shape()) != wide.shape()) {
    throw ShapeError(fmt::format("{}: the {} has shape {}, which does not broadcast to {}", caller, name,
                                 shape_text(factor.shape()), shape_text(wide.shape())));
  }
  return astype(layers::working(caller, factor), wide.dtype());
}

Array standardized(std::string_view caller, const Array& wide, const std::optional<Array>& center, const Array& scale) {
  return (center ? wide - beside(caller, "mean", *center, wide) : wide) * beside(caller, "scale", scale, wide);
}

Moments moments(RowStages& rows, const Array& wide, double epsilon, bool centers) {
  const Array variance = centers ? rows.variance(wide) : rows.mean(wide * wide);
  return {centers ? std::optional(rows.mean(wide)) : std::nullopt, variance,
          rows.per_row(1 / sqrt(variance + epsilon))};
}

/// One kind of norm, as Python and `eval` call it: a view of x, the axes of its moments, and a view of the weight.
struct Norm {
  std::string_view caller;
  Shape shape;
  std::vector<int> axes;
  Shape given_weight;
  Shape weight;
  bool centers = true;

  [[nodiscard]] std::optional<Array> viewed(std::string_view name, const std::optional<Array>& parameter) const {
    if (!parameter) return std::nullopt;
    layers::check_fits(caller, name, *parameter, given_weight);
    return reshape(*parameter, weight);
  }

  [[nodiscard]] Array forward(const Array& x, const std::optional<Array>& w, const std::optional<Array>& b,
                              double epsilon) const {
    layers::working(caller, x);
    const Normalized all =
        normalize_over(reshape(x, shape), axes, epsilon, centers, viewed("weight", w), viewed("bias", b));
    return reshape(all.values, x.shape());
  }

  [[nodiscard]] LayerGradients backward(const Array& gradient, const Array& x, const std::optional<Array>& w,
                                        double epsilon) const {
    layers::check_alike(caller, gradient, x);
    layers::check_fits(caller, "gradient", gradient, x.shape());
    const Array view = reshape(x, shape);
    const Moments found = moments(view, axes, epsilon, centers);
    const LayerGradients all = normalize_gradients(reshape(gradient, shape), view, found.mean, found.scale,
                                                   viewed("weight", w).value_or(ones(weight, x.dtype(), x.device())));
    return {reshape(all.input, x.shape()), reshape(all.weight, given_weight), reshape(all.bias, given_weight)};
  }
};

Norm over_last_axes(std::string_view caller, const Array& x, int axis, bool centers) {
  const std::size_t first = resolve_axis(caller, axis, x.shape());
  const Shape last = layers::part_of(x.shape(), first);
  return {caller, x.shape(), layers::axis_range(static_cast<int>(first), x.ndim()), last, last, centers};
}

/// Without `groups`, a batch norm.
Norm over_channels(std::string_view caller, const Array& x, std::optional<std::int64_t> groups) {
  if (x.ndim() < 2) {
    throw ShapeError(fmt::format("{}: x must be (batch, channels, ...), but is {}", caller, shape_text(x.shape())));
  }
  const std::int64_t channels = x.shape()[1];
  const std::int64_t plane = element_count(layers::part_of(x.shape(), 2));
  if (!groups) return {caller, {x.shape()[0], channels, plane}, {0, 2}, {channels}, {channels, 1}};
  if (*groups < 1 || channels % *groups != 0) {
    throw ValueError(fmt::format("{}: {} channels do not make {} equal groups", caller, channels, *groups));
  }
  const Shape split{*groups, channels / *groups};
  return {caller, {x.shape()[0], split[0], split[1], plane}, {2, 3}, {channels}, {split[0], split[1], 1}};
}

}  // namespace

Moments moments(const Array& x, const Axes& axes, double epsilon, bool centers) {
  const Array wide = layers::working("moments", x);
  RowStages rows("moments", wide, axes);
  Moments found = moments(rows, wide, epsilon, centers);
  rows.store({found.mean ? &*found.mean : nullptr, &found.variance, &found.scale});
  return found;
}

Normalized normalize_over(const Array& x, const Axes& axes, double epsilon, bool centers,
                          const std::optional<Array>& weight, const std::optional<Array>& bias) {
  const Array wide = layers::working("normalize_over", x);
  RowStages rows("normalize_over", wide, axes);
  const auto [mean, variance, scale] = moments(rows, wide, epsilon, centers);
  return {rows.finish(normalize(x, mean, scale, weight, bias), {mean ? &*mean : nullptr, &scale}), mean, scale};
}

Array normalize(const Array& x, const std::optional<Array>& mean, const Array& scale,
                const std::optional<Array>& weight, const std::optional<Array>& bias) {
  constexpr std::string_view caller = "normalize";
  const Array wide = layers::working(caller, x);
  const Array unit = standardized(caller, wide, mean, scale);
  if (!weight) return astype(bias ? unit + beside(caller, "bias", *bias, wide) : unit, x.dtype());
  const Array factor = beside(caller, "weight", *weight, wide);
  return astype(bias ? fma(unit, factor, beside(caller, "bias", *bias, wide)) : unit * factor, x.dtype());
}

LayerGradients normalize_gradients(const Array& gradient, const Array& x, const std::optional<Array>& mean,
                                   const Array& scale, const Array& weight) {
  constexpr std::string_view caller = "normalize_gradients";
  layers::check_fits(caller, "gradient", gradient, x.shape());
  const Array wide = layers::working(caller, x);
  const Array g = beside(caller, "gradient", gradient, wide);
  const Array factor = beside(caller, "weight", weight, wide);
  const Array inverse = beside(caller, "scale", scale, wide);
  const Array unit = standardized(caller, wide, mean, scale);
  const Array of_weight = layers::sum_to(g * unit, weight.shape());
  const Array of_bias = layers::sum_to(g, weight.shape());

  const double share = static_cast<double>(scale.size()) / static_cast<double>(std::max<std::int64_t>(x.size(), 1));
  // A batch norm's weight is constant where its moments are, so the sums above serve again.
  const bool shares_sums =
      weight.size() == scale.size() && broadcast_shapes(caller, weight.shape(), scale.shape()) == scale.shape();
  const Array terms = shares_sums ? g : g * factor;
  const std::vector<int> axes = layers::axes_summed_to(x.shape(), scale.shape());
  RowStages rows(caller, wide, axes);
  const auto total = [&](const Array& values) { return axes.empty() ? values : rows.sum(values); };
  Array rest = fma(unit, (shares_sums ? of_weight : total(terms * unit)) * -share, terms);
  if (mean) rest = fma(shares_sums ? of_bias : total(terms), -share, rest);
  return {rows.finish(astype(rest * (shares_sums ? inverse * factor : inverse), x.dtype())),
          astype(of_weight, weight.dtype()), astype(of_bias, weight.dtype())};
}

IB_FUNCTIONS(norms, "layers") {
  using Parameter = const std::optional<Array>&;
  rows.add([](const Array& x, Parameter weight, Parameter bias, int axis,
              double epsilon) { return over_last_axes("layer_norm", x, axis, true).forward(x, weight, bias, epsilon); },
           "nn.layer_norm(x, weight=None, bias=None, *, axis=-1, epsilon=1e-5)",
           "Standardizes over the axes from `axis` on, with the true mean and variance.", "float32: w, w[0], w[1]")
      .in_cpp("normalize_over");
  rows.add([](const Array& g, const Array& x, Parameter weight, int axis,
              double epsilon) { return over_last_axes("layer_norm", x, axis, true).backward(g, x, weight, epsilon); },
           "nn.layer_norm_gradients(gradient, x, weight=None, *, axis=-1, epsilon=1e-5) -> LayerGradients(input, "
           "weight, bias)",
           "The gradients of `layer_norm`.", "float32: w[::-1], w, w[0]")
      .in_cpp("normalize_gradients");
  rows.add([](const Array& x, Parameter weight, Parameter bias, int axis,
              double epsilon) { return over_last_axes("rms_norm", x, axis, false).forward(x, weight, bias, epsilon); },
           "nn.rms_norm(x, weight=None, bias=None, *, axis=-1, epsilon=1e-6)",
           "Divides by the root mean square over the axes from `axis` on.", "float32: w, w[0]")
      .in_cpp("normalize_over");
  rows.add([](const Array& g, const Array& x, Parameter weight, int axis,
              double epsilon) { return over_last_axes("rms_norm", x, axis, false).backward(g, x, weight, epsilon); },
           "nn.rms_norm_gradients(gradient, x, weight=None, *, axis=-1, epsilon=1e-6) -> LayerGradients(input, weight, "
           "bias)",
           "The gradients of `rms_norm`.", "float32: w[::-1], w, w[0]")
      .in_cpp("normalize_gradients");
  rows.add([](const Array& x, std::int64_t groups, Parameter weight, Parameter bias,
              double epsilon) { return over_channels("group_norm", x, groups).forward(x, weight, bias, epsilon); },
           "nn.group_norm(x, groups, weight=None, bias=None, *, epsilon=1e-5)",
           "Standardizes each sample's groups of channels.", "float32: w[None], 2, w[:, 0], w[:, 1]")
      .in_cpp("normalize_over");
  rows.add([](const Array& g, const Array& x, std::int64_t groups, Parameter weight,
              double epsilon) { return over_channels("group_norm", x, groups).backward(g, x, weight, epsilon); },
           "nn.group_norm_gradients(gradient, x, groups, weight=None, *, epsilon=1e-5) -> LayerGradients(input, "
           "weight, bias)",
           "The gradients of `group_norm`.", "float32: w[None, ::-1], w[None], 2, w[:, 0]")
      .in_cpp("normalize_gradients");
  rows.add(
          [](const Array& x, Parameter weight, Parameter bias, double epsilon) {
            return over_channels("batch_norm", x, std::nullopt).forward(x, weight, bias, epsilon);
          },
          "nn.batch_norm(x, weight=None, bias=None, *, epsilon=1e-5)",
          "Standardizes each channel over the whole batch, as in training.", "float32: w.T, w[:, 0], w[:, 1]")
      .in_cpp("normalize_over");
  rows.add([](const Array& g, const Array& x, Parameter weight,
              double epsilon) { return over_channels("batch_norm", x, std::nullopt).backward(g, x, weight, epsilon); },
           "nn.batch_norm_gradients(gradient, x, weight=None, *, epsilon=1e-5) -> LayerGradients(input, weight, bias)",
           "The gradients of `batch_norm`.", "float32: w[::-1].T, w.T, w[:, 0]")
      .in_cpp("normalize_gradients");
}

}  // namespace isobit
