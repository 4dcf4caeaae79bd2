#pragma once

#include <array>

#include "media/video/description.hpp"

// For arrays and files that have no labels, and so are taken for standard video: BT.709's primaries, without HDR.

namespace isobit::video {

/// Three planes of f32.
using Colours = std::array<Array, 3>;

bool is_hdr(const Description& description);

/// Whether such video would look clearly wrong without its labels.
bool needs_labels(const Description& description);

/// From red, green and blue as `description` labels them to the same light in standard video. HDR's highlights are
/// compressed, and colours beyond BT.709 are clipped.
Colours to_standard_light(const Colours& rgb, const Description& description);

}  // namespace isobit::video
