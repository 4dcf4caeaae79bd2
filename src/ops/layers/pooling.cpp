#include <fmt/format.h>

#include "base/dtype_traits.hpp"
#include "core/rows.hpp"
#include "isobit/creation.hpp"
#include "isobit/error.hpp"
#include "ops/layers/windows.hpp"

namespace isobit {
namespace {

/// Of windows, the elements at the tap of that row-major number.
Array at_tap(const Array& view, const Shape& taps, std::int64_t tap) {
  std::vector<Index> place(taps.size());
  for (std::size_t k = taps.size(); k-- > 0; tap /= taps[k]) place[k] = tap % taps[k];
  return slice(view, layers::in_plane(place));
}

struct Pool {
  Pool(std::string_view caller, const Shape& shape, const Pooling& pooling) : plane(layers::plane_of(caller, shape)) {
    const Sliding sliding{pooling.stride.value_or(pooling.kernel), pooling.padding, pooling.dilation};
    window = fitted(caller, layers::window_of(caller, pooling.kernel, sliding, plane.size()), plane, pooling.ceil_mode);
    for (const layers::WindowAxis& axis : window) {
      if (axis.before <= axis.taps / 2) continue;
      throw ValueError(fmt::format("{}: the padding {} is over half of the kernel {}", caller, axis.before, axis.taps));
    }
    if (pooling.divisor == 0) throw ValueError(fmt::format("{}: the divisor must not be 0", caller));
    result_shape = layers::joined({shape[0], shape[1]}, each(window, &layers::WindowAxis::outputs));
  }

  [[nodiscard]] std::vector<int> tap_axes() const { return layers::axis_range(2, 2 + static_cast<int>(plane.size())); }

  /// Along axis `k` of the outputs, where each window starts.
  [[nodiscard]] Array starts(const Device& device, std::size_t k) const {
    Shape column(plane.size() - k, 1);
    column[0] = window[k].outputs;
    return make_positions(device, column) * window[k].stride - window[k].before;
  }

  [[nodiscard]] Array divisors(const Pooling& pooling, const Array& wide) const {
    Array count = full({}, pooling.divisor.value_or(1), DType::i64, wide.device());
    for (std::size_t k = 0; k < plane.size() && !pooling.divisor; ++k) {
      const std::int64_t margin = pooling.counts_padding ? window[k].before : 0;
      const Array first = starts(wide.device(), k);
      count *= minimum(first + window[k].taps, plane[k] + margin) - maximum(first, -margin);
    }
    return astype(count, wide.dtype());
  }

  /// For each input, the sum of a term for each window that holds it, in the order of the outputs. `terms` gives those
  /// of a phase, with the axes of `windows`.
  [[nodiscard]] Array spread(const Array& gradient, const std::function<Array(const layers::Phase&)>& terms) const {
    layers::Assembly result(gradient.device(), gradient.dtype(),
                            layers::joined(layers::part_of(result_shape, 0, plane.size()), plane));
    for (const layers::Phase& phase : phases(window, plane)) {
      const Shape taps = each(phase.window, &layers::WindowAxis::taps);
      const Array all = terms(phase);
      const Shape shape =
          layers::joined({result_shape[0], result_shape[1]}, each(phase.window, &layers::WindowAxis::outputs));
      Array total = zeros(shape, working_float_type(gradient.dtype()), gradient.device());
      for (std::int64_t tap = 0; tap < element_count(taps); ++tap) {
        total += at_tap(all, taps, tap);
      }
      result.set(layers::in_plane(phase.inputs), astype(total, gradient.dtype()));
    }
    return result.whole();
  }

  Shape plane;
  layers::Window window;
  Shape result_shape;
};

Scalar lowest_of(DType dtype) {
  switch (dtype_kind(dtype)) {
    case DTypeKind::floating: return -layers::infinity;
    case DTypeKind::signed_integer: return static_cast<std::int64_t>(~std::uint64_t{0} << dtype_info(dtype).precision);
    case DTypeKind::boolean:
    case DTypeKind::unsigned_integer: break;
  }
  return false;
}

/// With the row-major numbers of their taps.
Maxima first_maxima(const Array& view, const Pool& pool) {
  const Shape taps = each(pool.window, &layers::WindowAxis::taps);
  const std::int64_t count = element_count(taps);
  const bool has_nan = is_float(view.dtype());
  // So many fit one program with their results, which then reads the input once.
  if (count < 2 || count > 9) {
    // Adding 0 makes a tie of -0 and +0.
    return {max(view, pool.tap_axes()), argmax(has_nan ? view + 0 : view, pool.tap_axes())};
  }
  const DType wide = has_nan ? working_float_type(view.dtype()) : view.dtype();
  Maxima best{astype(at_tap(view, taps, 0), wide), zeros({}, DType::u32, view.device())};
  for (std::int64_t tap = 1; tap < count; ++tap) {
    const Array higher = maximum(best.values, astype(at_tap(view, taps, tap), wide));
    const Array stays = higher == best.values;
    best = {higher, where(has_nan ? stays | isnan(best.values) : stays, best.indices, tap)};
  }
  return {astype(best.values, view.dtype()), best.indices};
}

Pool averaging(std::string_view caller, const Shape& shape, const Pooling& pooling) {
  if (std::ranges::count(pooling.dilation, 1) == std::ssize(pooling.dilation)) return {caller, shape, pooling};
  throw ValueError(fmt::format("{}: takes no dilation", caller));
}

}  // namespace

Maxima max_pool(const Array& x, const Pooling& pooling) {
  const Pool pool("max_pool", x.shape(), pooling);
  const Array view = windows(x, pool.window, lowest_of(x.dtype()));
  auto [values, taps] = first_maxima(view, pool);
  Array indices = zeros({}, DType::i64, x.device());
  std::int64_t later_taps = element_count(each(pool.window, &layers::WindowAxis::taps));
  // Division is much faster in 32 bits.
  if (later_taps >> 31 == 0) taps = astype(taps, DType::u32);
  for (std::size_t k = 0; k < pool.plane.size(); ++k) {
    const layers::WindowAxis& axis = pool.window[k];
    later_taps /= axis.taps;
    const Array tap = later_taps == 1 ? taps : floor_divide(taps, later_taps);
    taps -= tap * later_taps;
    // Padding wins a tie with the lowest value, and the first tap after it then stands for it.
    const Array first = pool.starts(x.device(), k);
    const Operand least = axis.dilation == 1 ? Operand(0) : first % axis.dilation;
    indices = indices * pool.plane[k] + maximum(first + tap * axis.dilation, least);
  }
  eval(values, indices);
  return {values, indices};
}

Array max_pool_gradient(const Array& gradient, const Array& indices, const Shape& shape, const Pooling& pooling) {
  constexpr std::string_view caller = "max_pool_gradient";
  const Pool pool(caller, shape, pooling);
  const DType wide = layers::working(caller, gradient).dtype();
  layers::check_fits(caller, "gradient", gradient, pool.result_shape);
  layers::check_fits(caller, "indices", indices, pool.result_shape);
  const Array positions = make_positions(gradient.device(), pool.plane);
  return pool.spread(gradient, [&](const layers::Phase& phase) {
    return where(windows(indices, phase.window) == slice(positions, phase.inputs),
                 astype(windows(gradient, phase.window), wide), 0);
  });
}

Array average_pool(const Array& x, const Pooling& pooling) {
  const Pool pool = averaging("average_pool", x.shape(), pooling);
  const Array sums = sum(layers::working("average_pool", windows(x, pool.window)), pool.tap_axes());
  return astype(sums / pool.divisors(pooling, sums), x.dtype());
}

Array average_pool_gradient(const Array& gradient, const Shape& shape, const Pooling& pooling) {
  constexpr std::string_view caller = "average_pool_gradient";
  const Pool pool = averaging(caller, shape, pooling);
  layers::check_fits(caller, "gradient", gradient, pool.result_shape);
  const Array wide = layers::working(caller, gradient);
  const Array shares = eval(wide / pool.divisors(pooling, wide));
  return pool.spread(gradient, [&](const layers::Phase& phase) { return windows(shares, phase.window); });
}

IB_FUNCTIONS(pooling, "layers") {
  using List = const Shape&;
  using Stride = const std::optional<Shape>&;
  rows.add([](const Array& x, List kernel, Stride stride, List padding, List dilation,
              bool ceil_mode) { return max_pool(x, {kernel, stride, padding, dilation, ceil_mode}); },
           "nn.max_pool(x, kernel, *, stride=None, padding=0, dilation=1, ceil_mode=False) -> Maxima(values, indices)",
           "The first maximum of each window, and its row-major place within its channel.",
           "line: a[None], 3, stride=2, padding=1; plane: w[None, None], 2, ceil_mode=True");
  rows.add(
      [](const Array& gradient, const Array& indices, List shape, List kernel, Stride stride, List padding,
         List dilation, bool ceil_mode) {
        return max_pool_gradient(gradient, indices, shape, {kernel, stride, padding, dilation, ceil_mode});
      },
      "nn.max_pool_gradient(gradient, indices: index, shape, kernel, *, stride=None, padding=0, dilation=1, "
      "ceil_mode=False)",
      "The gradient of an input of that shape.",
      "line: w[None], (arange(n) + mask)[None], (1, 8, n), 3, stride=1, padding=1");
  rows.add(
      [](const Array& x, List kernel, Stride stride, List padding, bool ceil_mode, bool counts_padding) {
        return average_pool(x, {kernel, stride, padding, {1}, ceil_mode, counts_padding});
      },
      "nn.average_pool(x, kernel, *, stride=None, padding=0, ceil_mode=False, counts_padding=True)",
      "The true sum of each window, over its count.",
      "plane: w[None, None], 3, stride=2, padding=1, counts_padding=False");
  rows.add(
      [](const Array& gradient, List shape, List kernel, Stride stride, List padding, bool ceil_mode,
         bool counts_padding) {
        return average_pool_gradient(gradient, shape, {kernel, stride, padding, {1}, ceil_mode, counts_padding});
      },
      "nn.average_pool_gradient(gradient, shape, kernel, *, stride=None, padding=0, ceil_mode=False, "
      "counts_padding=True)",
      "The gradient of an input of that shape.", "line: w[None], (1, 8, 2 * n), 3, stride=2, padding=1");
}

}  // namespace isobit
