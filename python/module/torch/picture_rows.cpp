// Convolution, pooling and resampling.

#include <algorithm>
#include <numeric>

#include "isobit/layers.hpp"
#include "rows.hpp"

namespace isobit::python::torch {
namespace {

Shape last_lengths(const Shape& shape, std::size_t count) {
  check(shape.size() >= count, "the input has too few axes");
  return {shape.end() - static_cast<std::ptrdiff_t>(count), shape.end()};
}

std::vector<Index> up_to(const Shape& shape) {
  std::vector<Index> slices;
  for (const std::int64_t length : shape) slices.emplace_back(Slice{.stop = length});
  return slices;
}

/// How much of each padded axis lies beyond the last window.
Shape unread(const Array& x, const Shape& kernel, const Sliding& sliding) {
  Shape rest = last_lengths(x.shape(), kernel.size());
  for (std::size_t k = 0; k < rest.size(); ++k) {
    const auto at = [&](const Shape& list) { return list.at(list.size() == 1 ? 0 : k); };
    rest[k] = (rest[k] + 2 * at(sliding.padding) - at(sliding.dilation) * (kernel[k] - 1) - 1) % at(sliding.stride);
  }
  return rest;
}

void add_convolutions(Rows& rows) {
  rows.add("convolution _convolution",
           "input weight bias stride padding dilation transposed output_padding groups benchmark deterministic "
           "cudnn_enabled allow_tf32",
           [](In x, In weight, In bias, In stride, In padding, In dilation, In transposed, In extra, In groups) {
             const Sliding sliding{stride.integers(), padding.integers(), dilation.integers()};
             const Accumulate rule = bridge().accumulate;
             if (!is_float(x->dtype())) throw Unsupported("it has integers");
             return as_picture(transposed.flag() ? transposed_convolution(x, weight, bias.values, sliding,
                                                                          groups.integer(), extra.integers(), rule)
                                                 : convolution(x, weight, bias.values, sliding, groups.integer(), rule),
                               x, &weight);
           });
  rows.add(
      "convolution_backward",
      "grad_output input weight stride padding dilation transposed groups output_mask bias_sizes output_padding",
      [](In g, In x, In weight, In stride, In padding, In dilation, In transposed, In groups, In mask) {
        const Sliding sliding{stride.integers(), padding.integers(), dilation.integers()};
        const Accumulate rule = bridge().accumulate;
        const Shape kernel = last_lengths(weight->shape(), x->ndim() - 2);
        Results all(3, std::optional<Array>());
        if (mask.integers().at(0) != 0) {
          all[0] = as_picture(
              transposed.flag()
                  ? slice(convolution(g, weight, {}, sliding, groups.integer(), rule), up_to(x->shape()))
                  : transposed_convolution(g, weight, {}, sliding, groups.integer(), unread(x, kernel, sliding), rule),
              x, &weight);
        }
        if (mask.integers().at(1) != 0) {
          const Array found = transposed.flag()
                                  ? convolution_weight_gradient(x, g, kernel, sliding, groups.integer(), rule)
                                  : convolution_weight_gradient(g, x, kernel, sliding, groups.integer(), rule);
          all[1] = as_picture(found, weight, &x);
        }
        std::vector<int> others(x->ndim() - 1);
        std::iota(others.begin() + 1, others.end(), 2);
        if (mask.integers().at(2) != 0) all[2] = sum(g, others);
        return all;
      });
}

/// PyTorch pools a single picture too.
Array with_batch(const Array& x, int axes) {
  check(x.ndim() == axes + 1 || x.ndim() == axes + 2, "the input has too few or too many axes");
  const Array batch = x.ndim() == axes + 1 ? expand_dims(x) : x;
  check(batch.shape()[1] > 0, "the input has no channels");
  return batch;
}

Result like_input(const Array& result, In x) {
  return as_picture(result.ndim() > x->ndim() ? squeeze(result, 0) : result, x);
}

Pooling pooling_of(In kernel, In stride, In padding, In ceil_mode) {
  return {.kernel = kernel.integers(),
          .stride = stride.integers().empty() ? kernel.integers() : stride.integers(),
          .padding = padding.integers(),
          .ceil_mode = ceil_mode.flag()};
}

void add_pooling(Rows& rows, int axes) {
  const std::string kind = "_pool" + std::to_string(axes) + "d";
  const auto of_maxima = [](In kernel, In stride, In padding, In dilation, In ceil_mode) {
    Pooling pooling = pooling_of(kernel, stride, padding, ceil_mode);
    pooling.dilation = dilation.integers();
    return pooling;
  };
  rows.add("max" + kind + "_with_indices", "self kernel_size stride padding dilation ceil_mode",
           [=](In x, In kernel, In stride, In padding, In dilation, In ceil_mode) {
             const Maxima found =
                 max_pool(with_batch(x, axes), of_maxima(kernel, stride, padding, dilation, ceil_mode));
             return Results{like_input(found.values, x), like_input(found.indices, x)};
           });
  rows.add(
      "max" + kind + "_with_indices_backward", "grad_output self kernel_size stride padding dilation ceil_mode indices",
      [=](In g, In x, In kernel, In stride, In padding, In dilation, In ceil_mode, In indices) {
        return like_input(max_pool_gradient(with_batch(g, axes), with_batch(indices, axes), with_batch(x, axes).shape(),
                                            of_maxima(kernel, stride, padding, dilation, ceil_mode)),
                          x);
      });
  rows.add("avg" + kind + " avg" + kind + "_backward",
           "self kernel_size stride padding ceil_mode count_include_pad divisor_override grad_output",
           [=](In x, In kernel, In stride, In padding, In ceil_mode, In counts_padding, In divisor, In g) {
             Pooling pooling = pooling_of(kernel, stride, padding, ceil_mode);
             pooling.counts_padding = counts_padding.flag();
             if (divisor.number) pooling.divisor = divisor.integer();
             return like_input(g.is_none()
                                   ? average_pool(with_batch(x, axes), pooling)
                                   : average_pool_gradient(with_batch(g, axes), with_batch(x, axes).shape(), pooling),
                               x);
           });
  rows.add("_adaptive_avg" + kind + " adaptive_avg" + kind, "self output_size", [=](In x, In size) {
    check(is_float(with_batch(x, axes).dtype()) && std::ssize(size.integers()) == axes,
          "the input or the size does not fit");
    return as_picture(interpolate(x, size.integers(), {Resampler::area}), x);
  });
  rows.add("_adaptive_avg" + kind + "_backward adaptive_avg" + kind + "_backward", "grad_output self", [=](In g, In x) {
    return as_picture(interpolate_gradient(g, last_lengths(x->shape(), axes), {Resampler::area}), x);
  });
}

void add_upsampling(Rows& rows, const std::string& name, std::size_t axes, Resampler mode, bool antialias = false) {
  rows.add(
      name + " " + name + "_backward",
      "self grad_output output_size input_size align_corners scales_d scales_h scales_w scales",
      [=](In x, In g, In size, In input_size, In align_corners, In depth, In height, In width, In only) {
        const std::array scales{depth.real(), height.real(), axes == 1 ? only.real() : width.real()};
        const Resampling how{mode, align_corners.flag(), antialias, {scales.end() - axes, scales.end()}};
        if (g.values) return as_picture(interpolate_gradient(g, last_lengths(input_size.integers(), axes), how), g);
        check(x->shape().size() == axes + 2 && size.integers().size() == axes && std::ranges::min(size.integers()) > 0,
              "the input or the size does not fit");
        return as_picture(interpolate(x, size.integers(), how), x);
      });
}

void add_grids(Rows& rows) {
  const auto sampling = [](In mode, In padding, In align_corners) {
    constexpr std::array modes{Resampler::linear, Resampler::nearest, Resampler::cubic};
    check(mode.integer() >= 0 && mode.integer() < 3 && padding.integer() >= 0 && padding.integer() < 3,
          "there is no such mode");
    return GridSampling{modes.at(mode.integer()), static_cast<GridPadding>(padding.integer()), align_corners.flag()};
  };
  rows.add("grid_sampler_2d grid_sampler_3d", "input grid interpolation_mode padding_mode align_corners",
           [=](In x, In grid, In mode, In padding, In align_corners) {
             return grid_sample(x, grid, sampling(mode, padding, align_corners));
           });
  rows.add("grid_sampler_2d_backward grid_sampler_3d_backward",
           "grad_output input grid interpolation_mode padding_mode align_corners output_mask",
           [=](In g, In x, In grid, In mode, In padding, In align_corners) {
             const GridGradients all = grid_sample_gradients(g, x, grid, sampling(mode, padding, align_corners));
             return Results{all.input, all.grid};
           });
}

}  // namespace

void add_picture_rows(Rows& rows) {
  add_convolutions(rows);
  add_pooling(rows, 2);
  add_pooling(rows, 3);
  for (std::size_t axes = 1; axes <= 3; ++axes) {
    const std::string suffix = std::to_string(axes) + "d";
    add_upsampling(rows, "upsample_nearest" + suffix, axes, Resampler::nearest);
    add_upsampling(rows, "_upsample_nearest_exact" + suffix, axes, Resampler::nearest_exact);
    add_upsampling(rows, std::array{"upsample_linear", "upsample_bilinear", "upsample_trilinear"}.at(axes - 1) + suffix,
                   axes, Resampler::linear);
  }
  add_upsampling(rows, "upsample_bicubic2d", 2, Resampler::cubic);
  add_upsampling(rows, "_upsample_bilinear2d_aa", 2, Resampler::linear, true);
  add_upsampling(rows, "_upsample_bicubic2d_aa", 2, Resampler::cubic, true);
  add_grids(rows);
}

}  // namespace isobit::python::torch
