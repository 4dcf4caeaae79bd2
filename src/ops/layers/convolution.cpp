// A convolution is a product of its weights with its windows, which are copied out a block at a time unless
// a GPU can read them in place.

#include <fmt/format.h>

#include <algorithm>

#include "core/evaluate.hpp"
#include "core/rows.hpp"
#include "isobit/creation.hpp"
#include "isobit/error.hpp"
#include "ops/index/copy.hpp"
#include "ops/layers/gathered_windows.hpp"
#include "ops/layers/listed_windows.hpp"

namespace isobit {
namespace {

using layers::Assembly;
using layers::axis_range;
using layers::GatheredWindows;
using layers::joined;
using layers::listed_windows;
using layers::part_of;
using layers::Samples;
using layers::Window;
using layers::WindowAxis;

/// A smaller plane leaves too much of a product's tiles empty, so samples share a product.
std::int64_t least_plane_alone(const Device& device) { return device.kind() == DeviceKind::cpu ? 128 : 512; }

/// In row-major order. A move transposes in tiles, where a CPU's map would miss its caches at each element.
Array reordered(const Array& weight) {
  if (weight.device().kind() != DeviceKind::cpu || element_count(part_of(weight.shape(), 2, 1)) == 1) return weight;
  const Shape& shape = weight.shape();
  BufferPtr buffer = allocate_for(weight.device(), shape, weight.dtype());
  copy_into(buffer, 0, row_major_strides(shape), weight);
  return make_dense(weight.device(), weight.dtype(), shape, std::move(buffer));
}

/// A copy of what `listed_windows` lists.
Array window_matrices(const Array& x, const Window& window, std::int64_t groups, Samples samples) {
  const std::int64_t batch = x.shape()[0];
  const std::int64_t width = x.shape()[1] / groups;
  Shape taps = each(window, &WindowAxis::taps);
  Shape outputs = each(window, &WindowAxis::outputs);
  const std::int64_t rows = element_count(taps) * width;
  const std::int64_t columns = element_count(outputs);
  const Array view = windows(x, window);
  if (window.size() == 3 && groups > 1) {
    // An array has no room for one more axis, so this costs a copy.
    taps = {element_count(taps)};
    outputs = {columns};
  }
  const Shape group_axis = groups > 1 ? Shape{groups} : Shape{};
  const Array split = reshape(view, joined(joined(joined({batch}, group_axis), joined({width}, taps)), outputs));
  const int channels = groups > 1 ? 2 : 1;
  const int last_tap = channels + static_cast<int>(taps.size());
  const Array ordered = moveaxis(split, {channels}, {last_tap});
  if (samples == Samples::apart) return reshape(ordered, {batch, groups, rows, columns});
  return reshape(moveaxis(ordered, {0}, {last_tap}), {groups, rows, batch * columns});
}

Samples samples_for(const Array& x, const Window& window) {
  const std::int64_t plane = element_count(each(window, &WindowAxis::outputs));
  return x.shape()[0] == 1 || plane >= least_plane_alone(x.device()) ? Samples::apart : Samples::together;
}

Array as_pictures(const Array& product, Samples samples, Shape shape) {
  if (samples == Samples::apart) return reshape(product, shape);
  std::swap(shape[0], shape[1]);
  return swapaxes(reshape(product, shape), 0, 1);
}

/// `kernels` is (groups, outputs of a group, taps * channels of a group).
Array correlate_block(const Array& x, const Array& kernels, const Window& window, Accumulate accumulate) {
  const std::int64_t groups = kernels.shape()[0];
  const Samples samples = samples_for(x, window);
  return as_pictures(matmul(kernels, window_matrices(x, window, groups, samples), accumulate), samples,
                     joined({x.shape()[0], groups * kernels.shape()[1]}, each(window, &WindowAxis::outputs)));
}

/// `weight` is (groups, outputs of a group, channels of a group, taps...).
Array correlate(const Array& x, const Array& weight, const Window& window, Accumulate accumulate) {
  const Shape& given = weight.shape();
  const Shape plane = each(window, &WindowAxis::outputs);
  const Shape shape = joined({x.shape()[0], given[0] * given[1]}, plane);
  check_shape("convolution", shape);
  if (weight.size() == 0 || element_count(shape) == 0) return zeros(shape, x.dtype(), x.device());
  const Samples all = samples_for(x, window);
  if (const GatheredWindows gathered(x, window, given[0], accumulate); gathered.suit_device()) {
    return as_pictures(gathered.correlate(slice(weight, {0}), all == Samples::apart ? shape[0] : 1), all, shape);
  }
  const Array kernels = eval(reshape(reordered(moveaxis(weight, {2}, {-1})), {given[0], given[1], -1}));
  if (const auto listed = listed_windows(x, window, given[0], given[1], all)) {
    return as_pictures(times_listed(kernels, *listed, accumulate), all, shape);
  }

  const std::int64_t per_line = given[0] * kernels.shape()[2] * element_count(part_of(plane, 1));
  const std::int64_t budget =
      std::max(layers::block_budget(x.device(), x.size() + element_count(shape)), weight.size());
  const std::int64_t lines = std::max<std::int64_t>(budget / per_line, 1);
  const std::int64_t samples = ceil_div(shape[0], ceil_div(shape[0], std::max<std::int64_t>(lines / plane[0], 1)));
  Assembly result(x.device(), x.dtype(), shape);
  for (std::int64_t sample = 0; sample < shape[0]; sample += samples) {
    const Slice batch{sample, sample + samples};
    for (std::int64_t line = 0; line < plane[0]; line += lines) {
      Window part = window;
      part[0].before -= line * part[0].stride;
      part[0].outputs = std::min(lines, plane[0] - line);
      result.set({batch, Slice{}, Slice{line, line + lines}},
                 correlate_block(slice(x, {batch}), kernels, part, accumulate));
    }
  }
  return result.whole();
}

void check_groups(std::string_view caller, std::int64_t groups, std::int64_t channels) {
  if (groups >= 1 && channels % groups == 0) return;
  throw ValueError(fmt::format("{}: {} channels do not make {} equal groups", caller, channels, groups));
}

/// The weight with its first axis split into groups.
Array grouped(std::string_view caller, const Array& x, const Array& weight, std::int64_t groups, bool is_transposed) {
  layers::check_alike(caller, x, weight);
  layers::plane_of(caller, x.shape());
  const Shape& shape = weight.shape();
  check_groups(caller, groups, x.shape()[1]);
  if (weight.ndim() != x.ndim() || (is_transposed ? shape[0] != x.shape()[1] : shape[1] != x.shape()[1] / groups)) {
    throw ShapeError(fmt::format("{}: a weight of shape {} in {} groups does not fit x of shape {}", caller,
                                 shape_text(shape), groups, shape_text(x.shape())));
  }
  check_groups(caller, groups, shape[0]);
  return reshape(weight, joined({groups, shape[0] / groups}, part_of(shape, 1)));
}

Array with_bias(std::string_view caller, const Array& result, const std::optional<Array>& bias) {
  if (!bias) return result;
  layers::check_alike(caller, result, *bias);
  layers::check_fits(caller, "bias", *bias, {result.shape()[1]});
  return result + expand_dims(*bias, axis_range(1, result.ndim() - 1));
}

}  // namespace

Array convolution(const Array& x, const Array& weight, const std::optional<Array>& bias, const Sliding& sliding,
                  std::int64_t groups, Accumulate accumulate) {
  constexpr std::string_view caller = "convolution";
  const Array kernels = grouped(caller, x, weight, groups, false);
  const Shape plane = part_of(x.shape(), 2);
  const Window window =
      fitted(caller, layers::window_of(caller, part_of(weight.shape(), 2), sliding, plane.size()), plane);
  return with_bias(caller, correlate(eval(x), kernels, window, accumulate), bias);
}

Array transposed_convolution(const Array& x, const Array& weight, const std::optional<Array>& bias,
                             const Sliding& sliding, std::int64_t groups, const Shape& output_padding,
                             Accumulate accumulate) {
  constexpr std::string_view caller = "transposed_convolution";
  const Array kernels = swapaxes(grouped(caller, x, weight, groups, true), 1, 2);
  const Window window = layers::window_of(caller, part_of(weight.shape(), 2), sliding, x.ndim() - 2);
  Shape plane = layers::per_axis(caller, "output padding", output_padding, window.size(), 0);
  for (std::size_t k = 0; k < plane.size(); ++k) {
    const WindowAxis& axis = window[k];
    const bool is_meaningful = plane[k] < std::max(axis.stride, axis.dilation);
    plane[k] += (x.shape()[2 + k] - 1) * axis.stride + axis.reach() - 2 * axis.before;
    if (plane[k] < 1 || !is_meaningful) {
      throw ShapeError(fmt::format("{}: padding {} and output padding {} do not fit x of shape {} and the stride {}",
                                   caller, shape_text(sliding.padding), shape_text(output_padding),
                                   shape_text(x.shape()), shape_text(sliding.stride)));
    }
  }
  const Shape shape = joined({x.shape()[0], groups * weight.shape()[1]}, plane);
  check_shape(caller, shape);
  Assembly result(x.device(), x.dtype(), shape);
  Array source = eval(x);
  for (layers::Phase& phase : phases(window, plane)) {
    if (const GatheredWindows gathered(source, phase.window, groups, accumulate); gathered.suit_device()) {
      source = gathered.with_channels_last();
    }
    phase.taps.insert(phase.taps.begin(), Ellipsis{});
    result.set(layers::in_plane(phase.inputs), correlate(source, slice(kernels, phase.taps), phase.window, accumulate));
  }
  return with_bias(caller, result.whole(), bias);
}

Array convolution_weight_gradient(const Array& gradient, const Array& x, const Shape& kernel, const Sliding& sliding,
                                  std::int64_t groups, Accumulate accumulate) {
  constexpr std::string_view caller = "convolution_weight_gradient";
  layers::check_alike(caller, gradient, x);
  const Shape plane = layers::plane_of(caller, x.shape());
  Window window = fitted(caller, layers::window_of(caller, kernel, sliding, plane.size()), plane);
  bool fits = gradient.ndim() == x.ndim() && gradient.shape()[0] == x.shape()[0];
  for (std::size_t k = 0; fits && k < window.size(); ++k) {
    // A transposed convolution's output padding may have made room for more windows.
    const std::int64_t unused = window[k].outputs - gradient.shape()[2 + k];
    fits = unused >= 0 && unused * window[k].stride < window[k].dilation;
    window[k].outputs -= unused;
  }
  if (!fits) {
    throw ShapeError(fmt::format("{}: a gradient of shape {} is not that of a result for x of shape {}", caller,
                                 shape_text(gradient.shape()), shape_text(x.shape())));
  }
  check_groups(caller, groups, x.shape()[1]);
  check_groups(caller, groups, gradient.shape()[1]);
  const std::int64_t outputs = gradient.shape()[1] / groups;
  const std::int64_t width = x.shape()[1] / groups;
  const Shape taps = each(window, &WindowAxis::taps);
  const Shape shape = joined({groups * outputs, width}, taps);
  if (gradient.size() == 0 || x.size() == 0) return zeros(shape, x.dtype(), x.device());

  const Array rows = eval(reshape(swapaxes(gradient, 0, 1), {groups, outputs, -1}));
  if (const GatheredWindows gathered(x, window, groups, accumulate); gathered.suit_device()) {
    return gathered.weight_gradient(slice(rows, {0}));
  }
  const auto by_channels = [&](const Array& product, std::int64_t count) {
    return matrix_transpose(reshape(product, {count, outputs, element_count(taps), -1}));
  };
  if (const auto listed = listed_windows(x, window, groups, outputs, Samples::together)) {
    return reshape(by_channels(times_listed(rows, listed->transposed(), accumulate), groups), shape);
  }
  // Each weight's sum is whole in one product, so blocks are of groups, or else of one group's channels.
  const std::int64_t per_channel = element_count(taps) * rows.shape()[2];
  const std::int64_t budget = std::max(layers::block_budget(x.device(), x.size() + rows.size()), 2 * rows.size());
  const std::int64_t affordable = std::max<std::int64_t>(budget / per_channel, 1);
  const std::int64_t channels = ceil_div(width, ceil_div(width, affordable));
  const std::int64_t together = std::max<std::int64_t>(affordable / width, 1);
  Assembly result(x.device(), x.dtype(), {groups, outputs, width, element_count(taps)});
  for (std::int64_t group = 0; group < groups; group += together) {
    const std::int64_t count = std::min(together, groups - group);
    for (std::int64_t first = 0; first < width; first += channels) {
      const Slice read{group * width + first, (group + count - 1) * width + std::min(first + channels, width)};
      const Array columns = window_matrices(slice(eval(x), {Slice{}, read}), window, count, Samples::together);
      const Slice chosen{group, group + count};
      const Array product = matmul(slice(rows, {chosen}), matrix_transpose(columns), accumulate);
      result.set({chosen, Slice{}, Slice{first, first + channels}}, by_channels(product, count));
    }
  }
  return reshape(result.whole(), shape);
}

IB_FUNCTIONS(convolution, "layers") {
  using Bias = const std::optional<Array>&;
  using List = const Shape&;
  rows.add(
      [](const Array& x, const Array& weight, Bias bias, List stride, List padding, List dilation, std::int64_t groups,
         Accumulate rule) { return convolution(x, weight, bias, {stride, padding, dilation}, groups, rule); },
      "nn.convolution(x, weight, bias=None, *, stride=1, padding=0, dilation=1, groups=1, accumulate='sm90')",
      "`x` is (batch, channels) and 1 to 3 more axes, and `weight` is (outputs, channels / groups, ...).",
      "line: w[None], m[:8, :2], m[:8, 0, 0], stride=2, padding=3, dilation=2, groups=4; "
      "plane: reshape(m[:64], (2, 4, 8, 9)), reshape(m[:16], (4, 4, 3, 3)), padding=1");
  rows.add(
      [](const Array& x, const Array& weight, Bias bias, List stride, List padding, List dilation, std::int64_t groups,
         List output_padding, Accumulate rule) {
        return transposed_convolution(x, weight, bias, {stride, padding, dilation}, groups, output_padding, rule);
      },
      "nn.transposed_convolution(x, weight, bias=None, *, stride=1, padding=0, dilation=1, groups=1, output_padding=0, "
      "accumulate='sm90')",
      "The gradient of the input of that `convolution`, given that of its result as `x`.",
      "line: w[None], m[:8], stride=2, padding=1, output_padding=1");
  rows.add(
      [](const Array& gradient, const Array& x, List kernel, List stride, List padding, List dilation,
         std::int64_t groups, Accumulate rule) {
        return convolution_weight_gradient(gradient, x, kernel, {stride, padding, dilation}, groups, rule);
      },
      "nn.convolution_weight_gradient(gradient, x, kernel, *, stride=1, padding=0, dilation=1, groups=1, "
      "accumulate='sm90')",
      "The gradient of the weight. For a transposed convolution, exchange `gradient` and `x`.",
      "line: w[None, :4], w[None], 3, padding=1, groups=2");
}

}  // namespace isobit
