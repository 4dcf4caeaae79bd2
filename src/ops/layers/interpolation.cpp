// Resizing is a sparse matrix along each axis, which the host works out. A gradient is the same with the transposes.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/dtype_traits.hpp"
#include "base/float_mode.hpp"
#include "core/evaluate.hpp"
#include "core/rows.hpp"
#include "isobit/creation.hpp"
#include "isobit/error.hpp"
#include "ops/index/copy.hpp"
#include "ops/layers/resamplers.hpp"
#include "runtime/backend.hpp"

namespace isobit {
namespace {

struct Tap {
  std::int64_t index;
  double weight;
};
using TapRows = std::vector<std::vector<Tap>>;

/// One axis. Only operations that IEEE 754 defines exactly are used, so every host finds the same taps.
struct Resizing {
  std::int64_t from;
  std::int64_t to;
  double magnification;
  const Resampling& how;

  [[nodiscard]] double step() const {
    if (how.align_corners) return to > 1 ? as_double(from - 1) / as_double(to - 1) : 0;
    return magnification > 0 ? 1 / magnification : as_double(from) / as_double(to);
  }

  [[nodiscard]] std::int64_t clamped(double place) const {
    return static_cast<std::int64_t>(std::clamp(place, 0.0, as_double(from - 1)));
  }

  /// The filter widens with the step, and its weights are scaled to a sum of 1.
  [[nodiscard]] std::vector<Tap> smoothed(double place) const {
    const double widening = std::max(step(), 1.0);
    const double reach = widening * (how.mode == Resampler::cubic ? 2 : 1);
    const double center = step() * (place + 0.5);
    std::vector<Tap> taps;
    double total = 0;
    for (std::int64_t at = clamped(center - reach + 0.5); at <= clamped(center + reach - 0.5); ++at) {
      const double distance = std::abs(as_double(at) - center + 0.5) / widening;
      const double cubic = distance < 1 ? layers::cubic_near(distance, -0.5) : layers::cubic_far(distance, -0.5);
      taps.push_back({at, distance >= reach / widening ? 0 : how.mode == Resampler::cubic ? cubic : 1 - distance});
      total += taps.back().weight;
    }
    for (Tap& tap : taps) tap.weight = total == 0 ? 0 : tap.weight / total;
    return taps;
  }

  [[nodiscard]] std::vector<Tap> taps_of(std::int64_t output) const {
    const double place = as_double(output);
    if (how.mode == Resampler::area) {
      const std::int64_t first = output * from / to;
      const std::int64_t end = ceil_div((output + 1) * from, to);
      std::vector<Tap> taps;
      for (std::int64_t at = first; at < end; ++at) taps.push_back({at, 1 / as_double(end - first)});
      return taps;
    }
    if (how.mode == Resampler::nearest || how.mode == Resampler::nearest_exact) {
      // In f32, as PyTorch chooses.
      const auto middle = static_cast<float>(how.mode == Resampler::nearest ? place : place + 0.5);
      return {{clamped(middle * static_cast<float>(step())), 1}};
    }
    if (how.antialias) return smoothed(place);
    if (how.mode == Resampler::linear && from == to) return {{output, 1}};
    double source = how.align_corners ? step() * place : step() * (place + 0.5) - 0.5;
    if (how.mode == Resampler::linear) source = std::clamp(source, 0.0, as_double(from - 1));
    const double below = std::floor(source);
    const double t = source - below;
    if (how.mode == Resampler::linear) return {{clamped(below), 1 - t}, {clamped(below + 1), t}};
    return {{clamped(below - 1), layers::cubic_far(t + 1)},
            {clamped(below), layers::cubic_near(t)},
            {clamped(below + 1), layers::cubic_near(1 - t)},
            {clamped(below + 2), layers::cubic_far(2 - t)}};
  }

  [[nodiscard]] TapRows rows(bool is_transposed) const {
    const StandardFloatMode mode;
    TapRows all(is_transposed ? from : to);
    for (std::int64_t output = 0; output < to; ++output) {
      for (const Tap& tap : taps_of(output)) {
        if (tap.weight != 0)
          all[is_transposed ? tap.index : output].push_back({is_transposed ? output : tap.index, tap.weight});
      }
    }
    return all;
  }
};

/// (most taps, rows), with 0 where a row has fewer. It is kept, since an upload would hold up the host.
template <class T>
Array tap_table(const Device& device, const std::string& name, const TapRows& rows, std::int64_t depth, auto field) {
  const Shape shape{depth, std::ssize(rows)};
  const BufferPtr buffer = device.backend().keep(fmt::format("{} {}", name, dtype_name(dtype_of<T>)), [&] {
    const StandardFloatMode mode;
    std::vector<T> values(element_count(shape));
    for (std::size_t row = 0; row < rows.size(); ++row) {
      for (std::size_t k = 0; k < rows[row].size(); ++k)
        values[k * rows.size() + row] = static_cast<T>(rows[row][k].*field);
    }
    return dense_buffer(from_host(values, device));
  });
  return make_dense(device, dtype_of<T>, shape, buffer);
}

Array resized(const Array& x, int axis, const Resizing& resizing, bool is_transposed) {
  const TapRows rows = resizing.rows(is_transposed);
  const Resampling& how = resizing.how;
  const std::string name = fmt::format("taps {} {} {} {} {} {} {}", resizing.from, resizing.to, resizing.magnification,
                                       static_cast<int>(how.mode), how.align_corners, how.antialias, is_transposed);
  const std::int64_t depth =
      std::max<std::int64_t>(std::ssize(std::ranges::max(rows, {}, &TapRows::value_type::size)), 1);
  const Array indices = tap_table<std::int64_t>(x.device(), name, rows, depth, &Tap::index);
  const auto is_copy = [](const std::vector<Tap>& row) { return row.size() == 1 && row[0].weight == 1; };
  if (std::ranges::all_of(rows, is_copy)) return gather(x, axis, slice(indices, {0}));

  const DType wide = x.dtype() == DType::f64 ? DType::f64 : DType::f32;
  const Array weights = wide == DType::f64 ? tap_table<double>(x.device(), name, rows, depth, &Tap::weight)
                                           : tap_table<float>(x.device(), name, rows, depth, &Tap::weight);
  return layers::weigh_taps(x, axis, where(weights == 0, -1, indices), weights);
}

Array resampled(std::string_view caller, const Array& x, const Shape& size, const Resampling& how, bool is_transposed) {
  const int first = x.ndim() - static_cast<int>(size.size());
  if (size.empty() || first < 0 || (!how.scales.empty() && how.scales.size() != size.size())) {
    throw ShapeError(fmt::format("{}: the size {} and {} scales do not fit shape {}", caller, shape_text(size),
                                 how.scales.size(), shape_text(x.shape())));
  }
  const bool is_smooth = how.mode == Resampler::linear || how.mode == Resampler::cubic;
  if (how.mode > Resampler::area || (!is_smooth && (how.align_corners || how.antialias))) {
    throw ValueError(fmt::format("{}: align_corners and antialias are for the modes linear and cubic", caller));
  }
  if (!std::ranges::all_of(how.scales, [](double scale) { return scale <= 0 || std::isnormal(scale); })) {
    throw ValueError(fmt::format("{}: the scales {} must be finite", caller, how.scales));
  }
  const Shape shape = layers::joined(layers::part_of(x.shape(), 0, size.size()), size);
  check_shape(caller, shape);
  if (element_count(shape) == 0 || (is_transposed && x.size() == 0)) return zeros(shape, x.dtype(), x.device());
  if (x.size() == 0 || std::ranges::max(layers::joined(size, layers::part_of(x.shape(), first))) > 1 << 27) {
    throw ShapeError(fmt::format("{}: cannot resize {} to {}; each length must be from 1 to 2^27", caller,
                                 shape_text(x.shape()), shape_text(size)));
  }

  Array result = x;
  for (std::size_t step = 0; step < size.size(); ++step) {
    // Gathering along the last axis is the dearest, and pictures are mostly smaller on the input's side.
    const std::size_t k = is_transposed ? step : size.size() - 1 - step;
    const std::int64_t own = x.shape()[first + k];
    const Resizing resizing{is_transposed ? size[k] : own, is_transposed ? own : size[k],
                            how.scales.empty() ? 0 : how.scales[k], how};
    result = resized(result, first + static_cast<int>(k), resizing, is_transposed);
  }
  return astype(is_float(x.dtype()) ? result : round(result), x.dtype());
}

}  // namespace

Array interpolate(const Array& x, const Shape& size, const Resampling& resampling) {
  return resampled("interpolate", x, size, resampling, false);
}

Array interpolate_gradient(const Array& gradient, const Shape& size, const Resampling& resampling) {
  layers::working("interpolate_gradient", gradient);
  return resampled("interpolate_gradient", gradient, size, resampling, true);
}

IB_FUNCTIONS(interpolation, "layers") {
  rows.add([](const Array& x, const Shape& size, Resampler mode, bool align_corners,
              bool antialias) { return interpolate(x, size, {mode, align_corners, antialias}); },
           "nn.interpolate(x, size, mode='linear', *, align_corners=False, antialias=False)",
           "Resizes the last axes, as PyTorch does. `area` is its adaptive average pooling.",
           "nearest: w, (5, 77), 'nearest'; linear: w, (13, 700); cubic: w, (3, 500), 'cubic', antialias=True");
  rows.add([](const Array& gradient, const Shape& size, Resampler mode, bool align_corners,
              bool antialias) { return interpolate_gradient(gradient, size, {mode, align_corners, antialias}); },
           "nn.interpolate_gradient(gradient, size, mode='linear', *, align_corners=False, antialias=False)",
           "The gradient of an input whose last axes have that size.", "area: w, (11, 700), 'area'");
}

}  // namespace isobit
