#include <fmt/format.h>

#include "isobit/creation.hpp"
#include "isobit/error.hpp"
#include "isobit/joining.hpp"
#include "ops/index/copy.hpp"
#include "ops/layers/resamplers.hpp"
#include "ops/layers/windows.hpp"
#include "runtime/job.hpp"

namespace isobit {
namespace {

/// A place along an axis, and its derivative by the grid's value.
struct Place {
  Array at;
  Array slope;
};

Place padded(Place place, std::int64_t length, const GridSampling& how) {
  if (how.padding == GridPadding::zeros) return place;
  const double last = as_double(length - 1);
  if (const double span = how.align_corners ? last : last + 1; how.padding == GridPadding::reflection && span > 0) {
    const double edge = how.align_corners ? 0 : -0.5;
    const Array distance = abs(place.at - edge) % (2 * span);
    const Array is_back = distance >= span;
    place = {where(is_back, 2 * span - distance, distance) + edge,
             where(is_back ^ (place.at < edge), -place.slope, place.slope)};
  }
  return {clip(place.at, 0, last), where((place.at > 0) & (place.at < last), place.slope, 0)};
}

/// An element that each sample reads. All are (batch, 1, samples).
struct Corner {
  Array index;
  Array is_inside;
  Array weight;
  /// The weight's derivatives by the grid's values.
  std::vector<Array> slopes;
};

std::vector<Corner> corners_along(const Array& values, std::int64_t length, const GridSampling& how) {
  const double last = as_double(length - 1);
  const double half = (how.align_corners ? last : last + 1) / 2;
  Place place{(values + 1) * half - (how.align_corners ? 0 : 0.5), full({}, half, values.dtype(), values.device())};
  // The cubic filter's taps are padded one by one.
  if (how.mode != Resampler::cubic) place = padded(place, length, how);
  eval(place.at);
  const auto corner = [&](const Array& at, const Array& weight, const Operand& slope) {
    const Array whole = how.mode == Resampler::cubic ? padded({at, place.slope}, length, how).at : at;
    const Array is_inside = (whole >= 0) & (whole <= last);
    return Corner{astype(where(is_inside, whole, 0), DType::i64), is_inside, weight, {place.slope * slope}};
  };
  if (how.mode == Resampler::nearest) return {corner(round(place.at), ones_like(values), 0)};
  const Array below = floor(place.at);
  const Array t = place.at - below;
  if (how.mode == Resampler::linear) return {corner(below, 1 - t, -1), corner(below + 1, t, 1)};
  return {corner(below - 1, layers::cubic_far(t + 1), layers::cubic_far_slope(t + 1)),
          corner(below, layers::cubic_near(t), layers::cubic_near_slope(t)),
          corner(below + 1, layers::cubic_near(1 - t), -layers::cubic_near_slope(1 - t)),
          corner(below + 2, layers::cubic_far(2 - t), -layers::cubic_far_slope(2 - t))};
}

struct Sampler {
  Sampler(std::string_view caller, const Array& x, const Array& grid, const GridSampling& how)
      : plane(layers::plane_of(caller, x.shape())), planes(x) {
    layers::check_alike(caller, x, grid);
    if (grid.ndim() != x.ndim() || grid.shape()[0] != x.shape()[0] || grid.shape().back() != std::ssize(plane) ||
        element_count(plane) == 0) {
      throw ShapeError(fmt::format("{}: a grid of shape {} does not fit x of shape {}", caller,
                                   shape_text(grid.shape()), shape_text(x.shape())));
    }
    if (how.mode != Resampler::nearest && how.mode != Resampler::linear && how.mode != Resampler::cubic) {
      throw ValueError(fmt::format("{}: the mode must be nearest, linear or cubic", caller));
    }
    const Shape samples = layers::part_of(grid.shape(), 1, 1);
    shape = layers::joined({x.shape()[0], x.shape()[1]}, samples);
    check_shape(caller, shape);
    planes = eval(reshape(x, {shape[0], shape[1], element_count(plane)}));
    const Array places =
        reshape(layers::working(caller, eval(grid)), {shape[0], 1, element_count(samples), std::ssize(plane)});
    for (std::size_t k = 0; k < plane.size(); ++k) {
      const std::vector<Corner> along =
          corners_along(slice(places, {Ellipsis{}, -1 - static_cast<std::int64_t>(k)}), plane[k], how);
      corners = k == 0 ? along : crossed(along, plane[k]);
    }
  }

  [[nodiscard]] std::vector<Corner> crossed(const std::vector<Corner>& along, std::int64_t length) const {
    std::vector<Corner> all;
    for (const Corner& outer : corners) {
      for (const Corner& inner : along) {
        Corner both{outer.index * length + inner.index,
                    outer.is_inside & inner.is_inside,
                    outer.weight * inner.weight,
                    {outer.weight * inner.slopes[0]}};
        for (const Array& slope : outer.slopes) both.slopes.push_back(slope * inner.weight);
        all.push_back(std::move(both));
      }
    }
    return all;
  }

  [[nodiscard]] Array values_at(const Corner& corner) const {
    return astype(gather_along(planes, 2, corner.index), corner.weight.dtype());
  }

  Shape plane;
  /// (batch, channels, elements).
  Array planes;
  Shape shape;
  std::vector<Corner> corners;
};

}  // namespace

Array grid_sample(const Array& x, const Array& grid, const GridSampling& sampling) {
  const Sampler sampler("grid_sample", x, grid, sampling);
  std::vector<Array> indices;
  std::vector<Array> weights;
  for (const Corner& corner : sampler.corners) {
    indices.push_back(where(corner.is_inside, corner.index, -1));
    weights.push_back(corner.weight);
    eval(indices.back(), weights.back());
  }
  const Array total = layers::weigh_taps(sampler.planes, 2, stack(indices), stack(weights));
  return reshape(astype(total, x.dtype()), sampler.shape);
}

GridGradients grid_sample_gradients(const Array& gradient, const Array& x, const Array& grid,
                                    const GridSampling& sampling) {
  constexpr std::string_view caller = "grid_sample_gradients";
  const Sampler sampler(caller, x, grid, sampling);
  layers::check_alike(caller, gradient, x);
  layers::check_fits(caller, "gradient", gradient, sampler.shape);
  const Shape& flat = sampler.planes.shape();
  const Array g =
      reshape(layers::working(caller, eval(gradient)), {flat[0], flat[1], sampler.corners[0].index.shape()[2]});

  std::vector<Array> of_grid(sampler.plane.size(), zeros({}, g.dtype(), x.device()));
  std::vector<Array> weights;
  std::vector<Array> rows;
  for (const Corner& corner : sampler.corners) {
    const Array effect = sum(g * sampler.values_at(corner), 1, true);
    for (std::size_t k = 0; k < of_grid.size(); ++k) {
      of_grid[k] = where(corner.is_inside, fma(effect, corner.slopes[k], of_grid[k]), of_grid[k]);
    }
    weights.push_back(corner.weight);
    const Array row = make_positions(x.device(), {flat[0], 1, 1}) * flat[2] + corner.index;
    rows.push_back(where(corner.is_inside, row, flat[0] * flat[2]));
  }
  // Terms are (batch, corners, samples, channels), and each goes to a row of all channels.
  const Array terms = expand_dims(concatenate(weights, 1), {3}) * expand_dims(matrix_transpose(g), {1});
  const Array sums = embedding_gradient(terms, concatenate(rows, 1), flat[0] * flat[2]);
  const Array of_input = matrix_transpose(reshape(sums, {flat[0], flat[2], flat[1]}));
  return {reshape(astype(of_input, x.dtype()), x.shape()),
          reshape(astype(stack(of_grid, -1), x.dtype()), grid.shape())};
}

constexpr registry::Words words_of(GridPadding /*tag*/) { return {"a padding", "zeros, border, reflection"}; }

IB_FUNCTIONS(grid_sample, "layers") {
  rows.add([](const Array& x, const Array& grid, Resampler mode, GridPadding padding,
              bool align_corners) { return grid_sample(x, grid, {mode, padding, align_corners}); },
           "nn.grid_sample(x, grid, mode='linear', padding='zeros', *, align_corners=False)",
           "Reads `x` at the places of `grid`, which run from -1 to 1, that along the last axis first.",
           "linear: w[None, None], m[None, :, :, :2]; cubic: w[None], m[None, :, 0, 1:2], 'cubic', 'reflection'");
  rows.add([](const Array& gradient, const Array& x, const Array& grid, Resampler mode, GridPadding padding,
              bool align_corners) { return grid_sample_gradients(gradient, x, grid, {mode, padding, align_corners}); },
           "nn.grid_sample_gradients(gradient, x, grid, mode='linear', padding='zeros', *, align_corners=False) -> "
           "GridGradients(input, grid)",
           "The gradients of `grid_sample`.", "linear: m[None, None, :, 0], w[None, None], m[None, :, :, :2]");
}

}  // namespace isobit
