#pragma once

#include "ops/layers/windows.hpp"
#include "ops/matmul/window_product.hpp"

namespace isobit::layers {

/// A convolution's products with windows that are never stored.
class GatheredWindows {
 public:
  GatheredWindows(Array x, const Window& window, std::int64_t groups, Accumulate accumulate);

  /// The rest may be called only then.
  [[nodiscard]] bool suit_device() const { return suit_device_; }
  /// `x`, laid out as the products read it, so that several can share the copy.
  [[nodiscard]] Array with_channels_last() const;
  /// `weight` is (outputs, channels, taps...). See `times_each_window`.
  [[nodiscard]] Array correlate(const Array& weight, std::int64_t items) const;
  /// `rows` is (outputs, samples * plane).
  [[nodiscard]] Array weight_gradient(const Array& rows) const;

 private:
  [[nodiscard]] Array pictures() const;

  Array x_;
  Shape taps_;
  Accumulate accumulate_;
  /// (samples, lines, columns, channels).
  Shape shape_;
  matrix_words::IbWindows geometry_{};
  bool suit_device_ = false;
};

}  // namespace isobit::layers
