#include <numeric>

#include "isobit/layers.hpp"
#include "rows.hpp"

namespace isobit::python::torch {
namespace {

/// Half inputs may have float32 parameters.
std::optional<Array> parameter(In given, const Array& x, const Shape& expected, const Shape& shape) {
  if (given.is_none()) return std::nullopt;
  check(given->shape() == expected && (given->dtype() == x.dtype() || given->dtype() == working_type(x.dtype())),
        "a parameter's shape or type does not fit the input");
  return reshape(given, shape);
}

Array or_ones(const std::optional<Array>& weight, const Array& x, const Shape& shape) {
  return weight ? *weight : ones(shape, x.dtype(), x.device());
}

/// Those that the mask asks for.
Results masked(Results results, In mask) {
  const Shape wanted = mask.integers();
  results.erase(results.begin() + std::ssize(wanted), results.end());
  for (std::size_t k = 0; k < wanted.size(); ++k) {
    if (wanted[k] == 0) results[k].values.reset();
  }
  return results;
}

std::vector<int> last_axes(const Array& x, const Shape& last) {
  check(!last.empty() && last.size() <= x.shape().size() && std::equal(last.rbegin(), last.rend(), x.shape().rbegin()),
        "the normalized shape is not the end of the input's");
  std::vector<int> axes(last.size());
  std::iota(axes.begin(), axes.end(), -static_cast<int>(last.size()));
  return axes;
}

void add_layer_norms(Rows& rows) {
  rows.add("native_layer_norm", "input normalized_shape weight bias eps",
           [](In x, In normalized, In weight, In bias, In eps) {
             const Shape last = normalized.integers();
             const Normalized y = normalize_over(x, last_axes(x, last), eps.real(), true,
                                                 parameter(weight, x, last, last), parameter(bias, x, last, last));
             return Results{y.values, y.mean, y.scale};
           });
  rows.add("_fused_rms_norm", "input normalized_shape weight eps", [](In x, In normalized, In weight, In eps) {
    const Shape last = normalized.integers();
    const std::vector<int> axes = last_axes(x, last);
    check(weight.is_none() || weight->shape() == last, "the weight does not fit the input");
    const Normalized y =
        normalize_over(x, axes, eps.real(x->dtype() == DType::f64 ? 0x1p-52 : 0x1p-23), false, weight.values);
    return Results{y.values, y.scale};
  });
  rows.add("native_layer_norm_backward _fused_rms_norm_backward",
           "grad_out input normalized_shape mean rstd weight bias output_mask",
           [](In g, In x, In normalized, In mean, In scale, In weight, In bias, In mask) {
             const Array factor = or_ones(weight.values, bias.is_none() ? x : bias, normalized.integers());
             const LayerGradients all = normalize_gradients(g, x, mean.values, scale, factor);
             return masked({all.input, all.weight, all.bias}, mask);
           });
}

void add_group_norms(Rows& rows) {
  const auto split = [](In samples, In channels, In plane, In groups) {
    check(groups.integer() > 0 && channels.integer() % groups.integer() == 0, "the channels do not make equal groups");
    return Shape{samples.integer(), groups.integer(), channels.integer() / groups.integer(), plane.integer()};
  };
  rows.add("native_group_norm", "input weight bias N C HxW group eps",
           [=](In x, In weight, In bias, In samples, In channels, In plane, In groups, In eps) {
             const Shape shape = split(samples, channels, plane, groups);
             const auto of_channels = [&](In given) {
               return parameter(given, x, {channels.integer()}, {shape[1], shape[2], 1});
             };
             const Normalized y =
                 normalize_over(reshape(x, shape), {2, 3}, eps.real(), true, of_channels(weight), of_channels(bias));
             return Results{as_picture(reshape(y.values, x->shape()), x), squeeze(y.mean.value(), {2, 3}),
                            squeeze(y.scale, {2, 3})};
           });
  rows.add("native_group_norm_backward", "grad_out input mean rstd weight N C HxW group output_mask",
           [=](In g, In x, In mean, In scale, In weight, In samples, In channels, In plane, In groups, In mask) {
             const Shape shape = split(samples, channels, plane, groups);
             const Array factor = reshape(or_ones(weight.values, x, {channels.integer()}), {shape[1], shape[2], 1});
             const LayerGradients all = normalize_gradients(
                 reshape(g, shape), reshape(x, shape), expand_dims(mean, {2, 3}), expand_dims(scale, {2, 3}), factor);
             return masked({as_picture(reshape(all.input, x->shape()), x), ravel(all.weight), ravel(all.bias)}, mask);
           });
}

struct Channels {
  explicit Channels(const Array& input) : x(input), shape(input.ndim(), 1), others(std::max(input.ndim() - 1, 1)) {
    check(x.ndim() >= 2, "the input needs an axis of channels");
    shape[1] = x.shape()[1];
    std::iota(others.begin(), others.end(), 1);
    others[0] = 0;
  }

  std::optional<Array> operator()(In given) const { return parameter(given, x, {shape[1]}, shape); }

  [[nodiscard]] Moments running(In mean, In variance, In eps) const {
    check(mean.values && variance.values, "running statistics are needed in evaluation mode");
    const Array wide = widened((*this)(variance).value());
    return {(*this)(mean), wide, eval(1 / sqrt(wide + eps.real()))};
  }

  const Array& x;
  Shape shape;
  std::vector<int> others;
};

void add_batch_norms(Rows& rows) {
  rows.add(
      "native_batch_norm _native_batch_norm_legit _native_batch_norm_legit_no_training",
      "input weight bias running_mean running_var training momentum eps",
      [](Context& context, In x, In weight, In bias, In mean, In variance, In training, In momentum, In eps) {
        const Channels channels(x);
        const Moments found =
            training.flag() ? moments(x, channels.others, eps.real()) : channels.running(mean, variance, eps);
        const Result y = as_picture(normalize(x, found.mean, found.scale, channels(weight), channels(bias)), x);
        if (!training.flag())
          return Results{y, zeros({0}, found.scale.dtype(), x->device()), zeros({0}, found.scale.dtype(), x->device())};
        const auto follow = [&](In running, const Array& now, double factor) {
          if (!channels(running) || x->size() == 0) return;
          context.update(running, fma(ravel(now), momentum.real() * factor, running.like(now) * (1 - momentum.real())));
        };
        const double count = static_cast<double>(x->size()) / static_cast<double>(channels.shape[1]);
        follow(mean, found.mean.value(), 1);
        follow(variance, found.variance, count / (count - 1));
        return Results{y, ravel(found.mean.value()), ravel(found.scale)};
      });
  rows.add(
      "native_batch_norm_backward",
      "grad_out input weight running_mean running_var save_mean save_invstd train eps output_mask",
      [](In g, In x, In weight, In mean, In variance, In saved_mean, In saved_scale, In training, In eps, In mask) {
        const Channels channels(x);
        const Moments found = training.flag() ? Moments{channels(saved_mean), x, channels(saved_scale).value()}
                                              : channels.running(mean, variance, eps);
        const Array factor = or_ones(channels(weight), x, channels.shape);
        const LayerGradients all = normalize_gradients(g, x, found.mean, found.scale, factor);
        const Array of_input = training.flag() ? all.input : normalize(g, std::nullopt, found.scale, factor);
        return masked({as_picture(of_input, x), ravel(all.weight), ravel(all.bias)}, mask);
      });
}

}  // namespace

void add_norm_rows(Rows& rows) {
  for (const auto add : {add_layer_norms, add_group_norms, add_batch_norms}) add(rows);
}

}  // namespace isobit::python::torch
