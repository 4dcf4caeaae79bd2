#include "ops/layers/listed_windows.hpp"

#include "base/dtype_traits.hpp"

namespace isobit::layers {

std::optional<ListedMatrices> listed_windows(const Array& x, const Window& window, std::int64_t groups,
                                             std::int64_t kernels, Samples samples) {
  const Shape taps = each(window, &WindowAxis::taps);
  // Tensor cores take copied windows so much faster that a copy pays if it serves many kernels.
  if (x.device().kind() == DeviceKind::cpu || element_count(taps) == 1 || (is_half(x.dtype()) && kernels > 64)) {
    return std::nullopt;
  }
  const Array view = windows(x, window);
  Recipe load = recipe_of(*view.node());
  const Shape strides(load.strides.begin(), load.strides.begin() + view.ndim());
  double reach = 0;
  for (int axis = 0; axis < view.ndim(); ++axis)
    reach += as_double(view.shape()[axis] - 1) * std::abs(as_double(strides[axis]));
  if (load.op != Op::load || reach >= 0x1p31) return std::nullopt;

  const auto places = [&](const Shape& shape, const Shape& steps) {
    Recipe positions{.op = Op::position, .strides = Strides(steps.size())};
    std::ranges::copy(steps, positions.strides.begin());
    return astype(make_array(x.device(), DType::i64, shape, std::move(positions)), DType::i32);
  };
  const std::int64_t batch = x.shape()[0];
  const std::int64_t width = x.shape()[1] / groups;
  const bool is_apart = samples == Samples::apart;
  load.strides = {is_apart ? strides[0] : 0, width * strides[1], 0, 0};
  const Array firsts = make_array(x.device(), x.dtype(), {is_apart ? batch : 1, groups, 1, 1}, std::move(load));
  return ListedMatrices{firsts, places(joined(taps, {width}), joined(part_of(strides, 2, window.size()), {strides[1]})),
                        places(joined({is_apart ? 1 : batch}, each(window, &WindowAxis::outputs)),
                               joined({strides[0]}, part_of(strides, 2 + window.size()))),
                        strides[1] == 1 && width >= 8, x.size()};
}

}  // namespace isobit::layers
