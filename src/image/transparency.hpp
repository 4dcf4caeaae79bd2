#pragma once

#include <functional>

#include "isobit/image.hpp"

namespace isobit {

/// Whether the last channel is alpha: that of an integer image with 2 or 4, as files give. Floats may be any data.
bool has_straight_alpha(const Array& image);

/// Takes an image and its border, is linear in both, and keeps the channels.
using LinearFilter = std::function<Array(const Array&, Border)>;

/// Applies a filter so that each colour counts as much as its pixel is opaque, and keeps the image's labels. `gain` is
/// the sum of the filter's weights, which scales colours but not alpha.
Array filter_by_opacity(const Array& image, Border border, const LinearFilter& filter, double gain = 1);

}  // namespace isobit
