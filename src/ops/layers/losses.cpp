// The gradients of softmax, and the losses that follow it.

#include <fmt/format.h>

#include "core/rows.hpp"
#include "isobit/creation.hpp"
#include "isobit/error.hpp"
#include "isobit/math.hpp"
#include "ops/index/copy.hpp"
#include "ops/index/index_checks.hpp"
#include "ops/layers/common.hpp"
#include "ops/rows/log_softmax.hpp"

namespace isobit {
namespace {

struct Targets {
  /// `shape` is that of the scores.
  Targets(std::string_view caller, const Array& given, const Shape& shape)
      : axis(shape.size() > 1 ? 1 : 0), classes(given) {
    if (shape.empty()) throw ShapeError(fmt::format("{}: the scores need an axis of classes", caller));
    check_index_type(caller, given);
    Shape samples = shape;
    samples.erase(samples.begin() + axis);
    layers::check_fits(caller, "targets", given, samples);
    classes = expand_dims(astype(given, DType::i64), {axis});
  }

  int axis;
  /// With that axis.
  Array classes;
};

void check_pair(std::string_view caller, const Array& gradient, const Array& y) {
  layers::check_alike(caller, gradient, y);
  layers::check_fits(caller, "gradient", gradient, y.shape());
}

Array log_softmax_slopes(RowStages& rows, const Array& g, const Array& y) { return fma(exp(y), -rows.sum(g), g); }

/// `finish` turns the scores of the targets into their log-probabilities.
Array loss_at(std::string_view caller, const Array& scores, const Array& targets,
              const std::function<Array(const Array&)>& finish) {
  check_same_device(caller, scores, targets);
  layers::working(caller, scores);
  const auto [axis, classes] = Targets(caller, targets, scores.shape());
  const std::int64_t count = scores.shape()[axis];
  const double nan = std::numeric_limits<double>::quiet_NaN();
  if (count == 0 || targets.size() == 0) return full(targets.shape(), nan, scores.dtype(), targets.device());
  const Array is_class = (classes >= 0) & (classes < count);
  return reshape(where(is_class, -finish(gather_along(scores, axis, where(is_class, classes, 0))), nan),
                 targets.shape());
}

}  // namespace

Array softmax_gradient(const Array& gradient, const Array& y, const Axes& axes) {
  check_pair("softmax_gradient", gradient, y);
  const Array g = layers::working("softmax_gradient", gradient);
  const Array weights = astype(y, g.dtype());
  RowStages rows("softmax_gradient", weights, axes);
  return rows.finish(astype(weights * (g - rows.sum(g * weights)), y.dtype()));
}

Array log_softmax_gradient(const Array& gradient, const Array& y, const Axes& axes) {
  check_pair("log_softmax_gradient", gradient, y);
  const Array g = layers::working("log_softmax_gradient", gradient);
  RowStages rows("log_softmax_gradient", y, axes);
  return rows.finish(astype(log_softmax_slopes(rows, g, astype(y, g.dtype())), y.dtype()));
}

Array negative_log_likelihood(const Array& log_probabilities, const Array& targets) {
  return loss_at("negative_log_likelihood", log_probabilities, targets, std::identity());
}

Array negative_log_likelihood_gradient(const Array& gradient, const Array& targets, const Shape& shape) {
  constexpr std::string_view caller = "negative_log_likelihood_gradient";
  check_shape(caller, shape);
  layers::working(caller, gradient);
  layers::check_fits(caller, "gradient", gradient, targets.shape());
  const auto [axis, classes] = Targets(caller, targets, shape);
  Shape column(shape.size(), 1);
  column[axis] = shape[axis];
  return where(make_positions(gradient.device(), column) == classes, expand_dims(-gradient, {axis}), 0);
}

Array cross_entropy(const Array& logits, const Array& targets) {
  constexpr std::string_view caller = "cross_entropy";
  return loss_at(caller, logits, targets, [&](const Array& chosen) {
    const Array x = layers::working(caller, logits);
    RowStages rows(caller, x, Targets(caller, targets, x.shape()).axis);
    const LogSoftmax logarithm(rows, x);
    rows.store({&logarithm.peak, &logarithm.log_total});
    return astype(logarithm(astype(chosen, x.dtype())), logits.dtype());
  });
}

Array cross_entropy_gradient(const Array& gradient, const Array& logits, const Array& targets) {
  constexpr std::string_view caller = "cross_entropy_gradient";
  layers::check_alike(caller, gradient, logits);
  const Targets checked(caller, targets, logits.shape());
  const Array g = layers::working(caller, gradient);
  const Array chosen = negative_log_likelihood_gradient(g, targets, logits.shape());
  if (logits.size() == 0) return logits;
  const Array x = astype(logits, g.dtype());
  RowStages rows(caller, x, checked.axis);
  return rows.finish(astype(log_softmax_slopes(rows, chosen, LogSoftmax(rows, x)(x)), logits.dtype()));
}

IB_FUNCTIONS(losses, "layers") {
  rows.add(softmax_gradient, "nn.softmax_gradient(gradient, y, axis=None)",
           "The gradient of the input of `softmax`, whose result is `y`.", "float32: w, softmax(w, 1), 1");
  rows.add(log_softmax_gradient, "nn.log_softmax_gradient(gradient, y, axis=None)", "The same for `log_softmax`.",
           "float32: w, log_softmax(w, 1), 1");
  rows.add(cross_entropy, "nn.cross_entropy(logits, targets: index)",
           "Each sample's loss. The classes lie along axis 1, or the only one. NaN for a target that is no class.",
           "float32: w.T, i % 9");
  rows.add(cross_entropy_gradient, "nn.cross_entropy_gradient(gradient, logits, targets: index)",
           "The gradient of the logits.", "float32: w[0], w.T, i % 8");
}

}  // namespace isobit
