// Functions of values that lie in a row: differences, interpolation, convolution and running results.

#include "core/restride.hpp"
#include "ops/composed/common.hpp"
#include "ops/reduce/sum_types.hpp"

namespace isobit {
namespace {

/// A value, or a slab of them, to be joined to `array` along `axis`.
Array margin_for(const Array& array, std::size_t axis, const Operand& values) {
  const std::array operands{Operand(array), values};
  Array margin = as_array("diff", values, common_type(operands), array.device());
  if (margin.ndim() > 0) return margin;
  Shape shape = array.shape();
  shape[axis] = 1;
  return broadcast_to(margin, shape);
}

/// Row `k` holds the `width` elements from `k` on.
Array sliding_windows(const Array& vector, std::int64_t width) {
  return view_of(eval(vector), {vector.size() - width + 1, width}, [](std::int64_t& /*offset*/, Strides& strides) {
    strides.push_back(std::int64_t{strides[0]});
    return true;
  });
}

/// The dot of `taps` with each window of `line`, which is no shorter, from `before` ahead of it to `after` past it.
Array sliding_dots(const Array& line, const Array& taps, std::int64_t before, std::int64_t after) {
  const std::int64_t width = taps.size();
  const Array inside = vecdot(sliding_windows(line, width), taps);
  // The taps that overhang are left out, since infinity times a padding of 0 is NaN.
  const auto overhanging = [&](const Slice& part, PadWidth margin) {
    const Array values = slice(line, {part});
    const Array is_real = sliding_windows(pad(ones_like(values, DType::boolean), {margin}), width);
    return vecdot(sliding_windows(pad(values, {margin}), width), where(is_real, taps, false));
  };
  std::vector parts{inside};
  if (before > 0) parts.insert(parts.begin(), overhanging({.stop = width - 1}, {before, 0}));
  if (after > 0) parts.push_back(overhanging({line.size() - width + 1}, {0, after}));
  return astype(parts.size() == 1 ? inside : concatenate(parts), promote_types(line.dtype(), taps.dtype()));
}

/// For `Overlap::same`, an even width overhangs further at the start.
Array correlate_longer(std::string_view caller, const Array& line, const Array& taps, Overlap overlap) {
  for (const Array& vector : {line, taps}) require_vector(caller, vector);
  const std::int64_t spare = taps.size() - 1;
  if (spare < 0) throw ShapeError(fmt::format("{}: a vector is empty", caller));
  switch (overlap) {
    case Overlap::full: return sliding_dots(line, taps, spare, spare);
    case Overlap::same: return sliding_dots(line, taps, spare - spare / 2, spare / 2);
    case Overlap::valid: break;
  }
  return sliding_dots(line, taps, 0, 0);
}

using Combine = Array (*)(const Operand&, const Operand&);

/// Combines neighbours, runs over those pairs, and fills in between: twice the work, in an order that no device
/// changes.
Array running(const Array& array, std::size_t axis, Combine combine) {
  const std::int64_t length = array.shape()[axis];
  if (length < 2 || array.size() == 0) return array;
  const auto part = [&](const Slice& range) { return slice_along(array, axis, range); };
  const Array pairs = running(eval(combine(part({0, -1, 2}), part({1, length, 2}))), axis, combine);
  Array result = array;
  std::vector<Subscript> index(axis + 1, Slice{});
  index.back() = Slice{1, length, 2};
  assign(result, index, pairs);
  index.back() = Slice{2, length, 2};
  assign(result, index, combine(slice_along(pairs, axis, {.stop = (length - 1) / 2}), part({2, length, 2})));
  return result;
}

Array running_along(std::string_view caller, const Array& array, std::optional<int> axis, Combine combine) {
  const AlongAxis input(caller, with_rank(array, 1), axis);
  return running(eval(input.array), input.axis, combine);
}

}  // namespace

Array diff(const Array& array, std::int64_t order, int axis, const std::optional<Operand>& before,
           const std::optional<Operand>& after) {
  require_count("diff", order);
  if (order == 0) return array;
  const std::size_t along = resolve_axis("diff", axis, array.shape());
  std::vector parts{array};
  if (before) parts.insert(parts.begin(), margin_for(array, along, *before));
  if (after) parts.push_back(margin_for(array, along, *after));
  Array result = parts.size() == 1 ? array : concatenate(parts, axis);
  const Combine difference = result.dtype() == DType::boolean ? not_equal : subtract;
  for (; order > 0 && result.shape()[along] > 0; --order) {
    result = difference(slice_along(result, along, {1}), slice_along(result, along, {.stop = -1}));
  }
  return result;
}

Array derivative(const Array& values, const Operand& spacing, int axis, int edge_order) {
  const std::size_t along = resolve_axis("derivative", axis, values.shape());
  const std::int64_t length = values.shape()[along];
  if (edge_order < 1 || edge_order > 2 || length <= edge_order) {
    throw ValueError(
        fmt::format("derivative: edge_order is {}, but must be 1 or 2, and below the length {}", edge_order, length));
  }
  const Array f = as_floats(values);
  const Array* positions = spacing.array() != nullptr && spacing.array()->ndim() > 0 ? spacing.array() : nullptr;
  if (positions != nullptr && positions->shape() != Shape{length}) {
    throw ShapeError(
        fmt::format("derivative: positions of shape {} do not fit length {}", shape_text(positions->shape()), length));
  }
  const Array steps = positions != nullptr
                          ? laid_along(astype(diff(as_floats(*positions)), f.dtype()), along, f.shape().size())
                          : as_array("derivative", spacing, f.dtype(), f.device());
  const auto at = [&](const Slice& range) { return slice_along(f, along, range); };
  const auto step = [&](const Slice& range) { return positions != nullptr ? slice_along(steps, along, range) : steps; };
  const Array slopes = diff(f, 1, axis) / steps;
  const auto slope = [&](const Slice& range) { return slice_along(slopes, along, range); };
  // A parabola through three points has a slope that is linear in those of its two chords.
  const auto beside = [&](const Slice& near, const Slice& far, double side) {
    return slope(near) + side * (slope(far) - slope(near)) * (step(near) / (step(near) + step(far)));
  };
  const auto edge = [&](const Slice& near, const Slice& far) {
    return edge_order == 1 ? slope(near) : beside(near, far, -1);
  };
  const Array inside = positions != nullptr ? beside({.stop = -1}, {1}, 1) : (at({2}) - at({.stop = -2})) / (2 * steps);
  return concatenate({edge({0, 1}, {1, 2}), inside, edge({-1}, {-2, -1})}, axis);
}

Array trapezoid(const Array& y, const std::optional<Array>& x, const Operand& step, int axis) {
  const std::size_t along = resolve_axis("trapezoid", axis, y.shape());
  const Operand steps = !x ? step : x->ndim() == 1 ? laid_along(diff(*x), along, y.shape().size()) : diff(*x, 1, axis);
  const Array heights = as_floats(y);
  return sum(steps * (slice_along(heights, along, {1}) + slice_along(heights, along, {.stop = -1})) / 2, axis);
}

Array interp(const Array& x, const Array& knots, const Array& values, std::optional<double> left,
             std::optional<double> right) {
  require_vector("interp", knots);
  check_same_device("interp", x, values);
  if (knots.size() == 0 || values.shape() != knots.shape()) {
    throw ShapeError(fmt::format("interp: xp and fp need one length above 0, but have shapes {} and {}",
                                 shape_text(knots.shape()), shape_text(values.shape())));
  }
  const Array points = eval(ravel(astype(x, DType::f64)));
  const Array xs = eval(astype(knots, DType::f64));
  const Array ys = eval(astype(values, DType::f64));
  const Array above = searchsorted(xs, points, Side::right);
  const Array low = eval(maximum(above - 1, 0));
  const Array high = eval(minimum(above, xs.size() - 1));
  const Array x0 = gather(xs, 0, low);
  const Array x1 = gather(xs, 0, high);
  const Array y0 = gather(ys, 0, low);
  const Array y1 = gather(ys, 0, high);
  const Array slope = (y1 - y0) / (x1 - x0);
  // Beyond either end, both neighbours are that end.
  Array result =
      where((points == x0) | (y0 == y1), y0, where(isinf(y0), slope * (points - x1) + y1, slope * (points - x0) + y0));
  if (left) result = where(points < x0, *left, result);
  if (right) result = where(points > x1, *right, result);
  return reshape(where(isnan(points), points, result), x.shape());
}

Array polyval(const Array& coefficients, const Operand& x) {
  const std::array operands{Operand(coefficients), x};
  Array result = zeros(x.array() != nullptr ? x.array()->shape() : Shape{}, common_type(operands),
                       common_device("polyval", operands));
  for (const Array& coefficient : unstack(coefficients)) result = result * x + coefficient;
  return result;
}

Array convolve(const Array& a, const Array& b, Overlap overlap) {
  if (a.size() < b.size()) return convolve(b, a, overlap);
  return correlate_longer("convolve", with_rank(a, 1), flip(with_rank(b, 1)), overlap);
}

Array correlate(const Array& a, const Array& b, Overlap overlap) {
  return a.size() < b.size() ? flip(correlate(b, a, overlap)) : correlate_longer("correlate", a, b, overlap);
}

Array cumprod(const Array& array, std::optional<int> axis) {
  const DType dtype = sum_type(array.dtype());
  return astype(running_along("cumprod", astype(array, is_half(dtype) ? DType::f32 : dtype), axis, multiply), dtype);
}

Array cumulative_prod(const Array& array, std::optional<int> axis, bool include_initial) {
  if (!axis && array.ndim() > 1) {
    throw ValueError(fmt::format("cumulative_prod: an array of shape {} needs an axis", shape_text(array.shape())));
  }
  const Array products = cumprod(array, axis);
  std::vector<PadWidth> widths(products.ndim());
  widths[resolve_axis("cumulative_prod", axis.value_or(0), products.shape())].before = include_initial ? 1 : 0;
  return pad(products, widths, PadMode::constant, 1);
}

Array cummax(const Array& array, std::optional<int> axis) { return running_along("cummax", array, axis, maximum); }
Array cummin(const Array& array, std::optional<int> axis) { return running_along("cummin", array, axis, minimum); }

constexpr registry::Words words_of(Overlap /*tag*/) { return {"a mode", "full, same, valid"}; }

IB_FUNCTIONS(signals, "scans") {
  rows.add(diff, "diff(a, /, n=1, axis=-1, prepend=None, append=None)",
           "The differences between neighbours, taken `n` times.", "float32: a, prepend=0");
  rows.add(derivative, "derivative(f, spacing=1, axis=-1, edge_order=1)",
           "NumPy's `gradient` along one axis: central differences, for one step or a vector of positions.",
           "float32: v, 0.1");
  rows.add(trapezoid, "trapezoid(y, x=None, dx=1.0, axis=-1)", "The integral by the trapezoidal rule.", "float32: v");
  rows.add(interp, "interp(x, xp, fp, left=None, right=None)",
           "Linear interpolation between the ascending `xp`, in float64.", "float64: i / 3, sort(i), v");
  rows.add(polyval, "polyval(p, x)", "The polynomial with these coefficients, the highest first, by Horner's rule.",
           "float32: v[:3], a");
  rows.add(convolve, "convolve(a, v, mode='full')",
           "The convolution of two vectors. Each value is the true one, rounded once.", "float32: v, v[:5], 'same'");
  rows.add(correlate, "correlate(a, v, mode='valid')", "`convolve`, with `v` not reversed.", "float32: v, v[:5]");
  rows.add(cumprod, "cumprod(a, axis=None, dtype=None, out=None)",
           "The running products along `axis`, or of the flattened array, from products of neighbouring pairs.",
           "float32: v[:13]")
      .method();
  rows.add(cumulative_prod, "cumulative_prod(x, /, *, axis=None, dtype=None, include_initial=False)",
           "`cumprod`, which with `include_initial` starts at 1. Only a vector may leave out `axis`.",
           "float32: v[:13], include_initial=True");
  rows.add(cummax, "cummax(a, axis=None)", "The running `maximum`.", "float32: v[:5]");
  rows.add(cummin, "cummin(a, axis=None)", "The running `minimum`.", "float32: v[:5]");
}

}  // namespace isobit
