#pragma once

#include "ops/layers/common.hpp"

// The geometry of convolutions and pooling.

namespace isobit::layers {

/// Along one axis, tap `t` of output `o` reads the input at `o * stride + t * dilation - before`.
struct WindowAxis {
  std::int64_t taps = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t before = 0;
  std::int64_t outputs = 0;

  [[nodiscard]] std::int64_t reach() const { return (taps - 1) * dilation + 1; }
};
using Window = std::vector<WindowAxis>;

/// The axes of a picture after batch and channels. Throws `ShapeError` unless there are 1 to 3.
Shape plane_of(std::string_view caller, const Shape& shape);

/// One number for each of `count` axes. Throws `ValueError` for another count, or a number below `least`.
Shape per_axis(std::string_view caller, std::string_view name, const Shape& given, std::size_t count,
               std::int64_t least);

/// Its `outputs` are left at 0.
Window window_of(std::string_view caller, const Shape& kernel, const Sliding& sliding, std::size_t axes);
/// With as many outputs as fit. Throws `ShapeError` if none does.
Window fitted(std::string_view caller, Window window, const Shape& plane, bool ceil_mode = false);

Shape each(const Window& window, std::int64_t WindowAxis::* field);

/// (batch, channels, taps..., outputs...): a view of `x`, or of a padded copy.
Array windows(const Array& x, const Window& window, Scalar fill = 0);

/// The inputs whose places are equal modulo the stride, which the same taps reach.
struct Phase {
  /// Of the input's plane.
  std::vector<Index> inputs;
  /// Of the kernel, in falling order.
  std::vector<Index> taps;
  /// Over the outputs: for each of those inputs and taps, the output that joins them. It may have no taps.
  Window window;
};
std::vector<Phase> phases(const Window& window, const Shape& plane);

/// Slices that keep batch and channels.
std::vector<Index> in_plane(const std::vector<Index>& indices);

}  // namespace isobit::layers
