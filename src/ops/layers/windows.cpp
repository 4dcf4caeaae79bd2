#include "ops/layers/windows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "isobit/creation.hpp"
#include "isobit/error.hpp"
#include "isobit/sharing.hpp"
#include "ops/index/copy.hpp"

namespace isobit::layers {
namespace {

/// Keeps products of the geometry's numbers within 64 bits.
constexpr std::int64_t largest_setting = (std::int64_t{1} << 31) - 1;

}  // namespace

Shape plane_of(std::string_view caller, const Shape& shape) {
  check_shape(caller, shape);
  if (shape.size() >= 3 && shape.size() <= 5) return part_of(shape, 2);
  throw ShapeError(
      fmt::format("{}: needs (batch, channels) and 1 to 3 more axes, but the shape is {}", caller, shape_text(shape)));
}

Shape per_axis(std::string_view caller, std::string_view name, const Shape& given, std::size_t count,
               std::int64_t least) {
  if (given.size() != 1 && given.size() != count) {
    throw ValueError(fmt::format("{}: the {} {} does not fit {} axes", caller, name, shape_text(given), count));
  }
  if (std::ranges::min(given) < least || std::ranges::max(given) > largest_setting) {
    throw ValueError(fmt::format("{}: the {} must be from {} to {}, but is {}", caller, name, least, largest_setting,
                                 shape_text(given)));
  }
  return given.size() == count ? given : Shape(count, given[0]);
}

Window window_of(std::string_view caller, const Shape& kernel, const Sliding& sliding, std::size_t axes) {
  const Shape taps = per_axis(caller, "kernel", kernel, axes, 1);
  const Shape stride = per_axis(caller, "stride", sliding.stride, axes, 1);
  const Shape dilation = per_axis(caller, "dilation", sliding.dilation, axes, 1);
  const Shape padding = per_axis(caller, "padding", sliding.padding, axes, 0);
  Window window;
  for (std::size_t k = 0; k < axes; ++k) window.push_back({taps[k], stride[k], dilation[k], padding[k]});
  return window;
}

Window fitted(std::string_view caller, Window window, const Shape& plane, bool ceil_mode) {
  for (std::size_t k = 0; k < window.size(); ++k) {
    WindowAxis& axis = window[k];
    const std::int64_t room = plane[k] + 2 * axis.before - axis.reach() + (ceil_mode ? axis.stride - 1 : 0);
    if (room < 0 || plane[k] == 0) {
      throw ShapeError(fmt::format("{}: a window that spans {} does not fit an axis of {} with padding {}", caller,
                                   axis.reach(), plane[k], axis.before));
    }
    axis.outputs = room / axis.stride + 1;
    if (ceil_mode && (axis.outputs - 1) * axis.stride >= plane[k] + axis.before) --axis.outputs;
  }
  return window;
}

Shape each(const Window& window, std::int64_t WindowAxis::* field) {
  Shape values;
  for (const WindowAxis& axis : window) values.push_back(axis.*field);
  return values;
}

Array windows(const Array& x, const Window& window, Scalar fill) {
  const Shape shape =
      joined(joined({x.shape()[0], x.shape()[1]}, each(window, &WindowAxis::taps)), each(window, &WindowAxis::outputs));
  check_shape("the windows", shape);
  std::vector<Index> read;
  std::vector<Index> inside;
  Shape padded{shape[0], shape[1]};
  for (std::size_t k = 0; k < window.size(); ++k) {
    const WindowAxis& axis = window[k];
    const std::int64_t length = x.shape()[2 + k];
    const std::int64_t first = -axis.before;
    const std::int64_t end = first + (axis.outputs - 1) * axis.stride + axis.reach();
    if (end <= 0 || first >= length || element_count(shape) == 0) return full(shape, fill, x.dtype(), x.device());
    read.emplace_back(Slice{std::max<std::int64_t>(first, 0), std::min(end, length)});
    inside.emplace_back(Slice{std::max<std::int64_t>(-first, 0), std::min(end, length) - first});
    padded.push_back(end - first);
  }
  Array source = slice(x, in_plane(read));
  if (source.shape() != padded) {
    // Two passes are faster than `pad`'s one for each margin.
    const Array filled = copy(full(padded, fill, x.dtype(), x.device()));
    store_into(recipe_of(*slice(filled, in_plane(inside)).node()), source);
    source = filled;
  }
  Recipe load = recipe_of(*eval(source).node());
  const Strides plain = load.strides;
  load.strides = Strides(shape.size());
  std::copy_n(plain.begin(), 2, load.strides.begin());
  for (std::size_t k = 0; k < window.size(); ++k) {
    load.strides[2 + k] = plain[2 + k] * window[k].dilation;
    load.strides[2 + window.size() + k] = plain[2 + k] * window[k].stride;
  }
  return make_array(x.device(), x.dtype(), shape, std::move(load));
}

std::vector<Phase> phases(const Window& window, const Shape& plane) {
  std::vector<Phase> all(1);
  for (std::size_t k = 0; k < window.size(); ++k) {
    const WindowAxis& axis = window[k];
    const std::int64_t common = std::gcd(axis.stride, axis.dilation);
    const std::int64_t step = axis.stride / common;
    std::vector<Phase> longer;
    for (std::int64_t first = 0; first < std::min(axis.stride, plane[k]); ++first) {
      const auto distance = [&](std::int64_t tap) { return first + axis.before - tap * axis.dilation; };
      std::int64_t last = axis.taps - 1;
      while (last >= 0 && distance(last) % axis.stride != 0) --last;
      for (Phase phase : all) {
        phase.inputs.emplace_back(Slice{.start = first, .step = axis.stride});
        phase.taps.emplace_back(last < 0 ? Slice{.stop = 0} : Slice{.start = last, .step = -step});
        phase.window.push_back({.taps = last < 0 ? 0 : last / step + 1,
                                .dilation = axis.dilation / common,
                                .before = -distance(last) / axis.stride,
                                .outputs = ceil_div(plane[k] - first, axis.stride)});
        longer.push_back(std::move(phase));
      }
    }
    all = std::move(longer);
  }
  return all;
}

std::vector<Index> in_plane(const std::vector<Index>& indices) {
  std::vector<Index> all{Slice{}, Slice{}};
  all.insert(all.end(), indices.begin(), indices.end());
  return all;
}

}  // namespace isobit::layers
