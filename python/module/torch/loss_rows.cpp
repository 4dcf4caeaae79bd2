#include "isobit/layers.hpp"
#include "rows.hpp"

namespace isobit::python::torch {
namespace {

/// PyTorch's numbers for what a loss does with its samples.
enum class Reduction : std::uint8_t { none, mean, sum };

/// Of each sample: 0 if it is ignored.
Array sample_weights(const Array& x, const Array& targets, In weight, In ignored) {
  const Array counts = astype(targets, DType::i64) != ignored.integer();
  if (weight.is_none()) return astype(counts, working_type(x.dtype()));
  const std::int64_t classes = x.shape()[x.ndim() > 1 ? 1 : 0];
  check(weight->shape() == Shape{classes} && weight->dtype() == x.dtype(), "the weight does not fit the classes");
  const Array all = broadcast_to(widened(weight), {targets.size(), classes});
  return where(counts, -reshape(negative_log_likelihood(all, ravel(targets)), targets.shape()), 0);
}

/// One sample may have a target with an axis.
Array targets_for(const Array& x, const Array& targets) {
  check(x.ndim() > 0 && (targets.dtype() == DType::i64 || targets.dtype() == DType::u8), "the targets must be int64");
  return x.ndim() == 1 && targets.ndim() == 1 ? reshape(targets, {}) : targets;
}

void add_likelihoods(Rows& rows) {
  rows.add(
      "nll_loss_forward nll_loss2d_forward", "self target weight reduction ignore_index",
      [](Context& context, In x, In given, In weight, In reduction, In ignored) {
        const Array targets = targets_for(x, given);
        const Array is_ignored = astype(targets, DType::i64) == ignored.integer();
        const Array picked = negative_log_likelihood(widened(x), targets);
        context.require(is_ignored | ((targets >= 0) & (targets < x->shape()[x->ndim() > 1 ? 1 : 0])),
                        "a target is out of bounds");
        const Array weights = sample_weights(x, targets, weight, ignored);
        const Array losses = where(is_ignored, 0, picked * weights);
        const auto how = static_cast<Reduction>(reduction.integer());
        const Array total =
            how == Reduction::none && x->ndim() > 1 ? zeros({}, weights.dtype(), x->device()) : sum(weights);
        const Array loss = how == Reduction::none ? losses : how == Reduction::sum ? sum(losses) : sum(losses) / total;
        return Results{astype(loss, x->dtype()), astype(total, x->dtype())};
      });
  rows.add(
      "nll_loss_backward nll_loss2d_backward", "grad_output self target weight reduction ignore_index total_weight",
      [](In g, In x, In given, In weight, In reduction, In ignored, In /*total*/) {
        const Array targets = targets_for(x, given);
        const Array weights = sample_weights(x, targets, weight, ignored);
        // The total that was saved may have overflowed a half type.
        const Array each =
            static_cast<Reduction>(reduction.integer()) == Reduction::mean ? widened(g) / sum(weights) : widened(g);
        const Array of_samples = where(astype(targets, DType::i64) == ignored.integer(), -0.0, each * weights);
        return negative_log_likelihood_gradient(eval(astype(of_samples, x->dtype())), targets, x->shape());
      });
}

/// A loss of each element's error. Huber's is quadratic within a distance, and linear beyond.
void add_distance_loss(Rows& rows, const std::string& name, Array (*loss)(const Array& error, double distance),
                       Array (*slope)(const Array& error, double distance)) {
  rows.pointwise(name, "self target reduction beta delta", 2, Promotion::floats,
                 [=](In x, In target, In reduction, In beta, In delta) {
                   check(beta.real() >= 0 && delta.real(1) > 0, "the distance is out of range");
                   const Array each = loss(x - target, beta.real(delta.real()));
                   const auto how = static_cast<Reduction>(reduction.integer());
                   return how == Reduction::none ? each : how == Reduction::sum ? sum(each) : mean(each);
                 });
  rows.pointwise(
      name + "_backward", "self target grad_output reduction beta delta", 3, Promotion::floats,
      [=](In x, In target, In g, In reduction, In beta, In delta) {
        const Array each = slope(x - target, beta.real(delta.real()));
        return each * (static_cast<Reduction>(reduction.integer()) == Reduction::mean ? g / each.size() : g.array());
      });
}

Array huber(const Array& error, double distance) {
  return where(abs(error) < distance, error * error / 2, (abs(error) - distance / 2) * distance);
}

Array huber_slope(const Array& error, double distance) { return clip(error, -distance, distance); }

}  // namespace

void add_loss_rows(Rows& rows) {
  add_likelihoods(rows);
  add_distance_loss(
      rows, "mse_loss", [](const Array& error, double /*distance*/) { return error * error; },
      [](const Array& error, double /*distance*/) { return 2 * error; });
  add_distance_loss(rows, "huber_loss", huber, huber_slope);
  add_distance_loss(
      rows, "smooth_l1_loss",
      [](const Array& error, double beta) { return beta == 0 ? abs(error) : huber(error, beta) / beta; },
      [](const Array& error, double beta) { return beta == 0 ? sign(error) : huber_slope(error, beta) / beta; });
}

}  // namespace isobit::python::torch
