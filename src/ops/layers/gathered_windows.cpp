#include "ops/layers/gathered_windows.hpp"

#include "core/evaluate.hpp"
#include "isobit/creation.hpp"
#include "isobit/joining.hpp"

namespace isobit::layers {

GatheredWindows::GatheredWindows(Array x, const Window& window, std::int64_t groups, Accumulate accumulate)
    : x_(std::move(x)), taps_(each(window, &WindowAxis::taps)), accumulate_(accumulate) {
  // With one tap the pictures are the matrix of their windows.
  if (groups != 1 || window.size() > 2 || element_count(taps_) < 2) return;
  const Shape& given = x_.shape();
  shape_ = {given[0], window.size() == 2 ? given[2] : 1, given.back(), given[1]};
  const auto words = [](const WindowAxis& axis) -> matrix_words::IbWindowAxis {
    return {axis.taps, axis.stride, axis.dilation, axis.before, axis.outputs};
  };
  geometry_ = {ceil_div(given[1], 64) * 64,
               {words(window.back()), words(window.size() == 2 ? window[0] : WindowAxis{.outputs = 1})}};
  suit_device_ = can_gather_windows(x_.device(), x_.dtype(), shape_, geometry_, accumulate);
}

Array GatheredWindows::pictures() const {
  return make_dense(x_.device(), x_.dtype(), shape_, dense_buffer(moveaxis(x_, {1}, {-1})));
}

Array GatheredWindows::with_channels_last() const { return reshape(moveaxis(pictures(), {-1}, {1}), x_.shape()); }

Array GatheredWindows::correlate(const Array& weight, std::int64_t items) const {
  Array kernels = moveaxis(weight, {1}, {-1});
  if (const std::int64_t spare = geometry_.tap_elements - shape_[3]; spare > 0) {
    kernels =
        concatenate({kernels, zeros(joined(part_of(kernels.shape(), 0, 1), {spare}), x_.dtype(), x_.device())}, -1);
  }
  return times_each_window(reshape(kernels, {weight.shape()[0], -1}), pictures(), geometry_, items, accumulate_);
}

Array GatheredWindows::weight_gradient(const Array& rows) const {
  const Array padded = reshape(times_all_windows(rows, pictures(), geometry_, accumulate_),
                               joined(joined({rows.shape()[0]}, taps_), {geometry_.tap_elements}));
  return moveaxis(slice(padded, {Ellipsis{}, Slice{.stop = shape_[3]}}), {-1}, {1});
}

}  // namespace isobit::layers
