#pragma once

#include "media/video/description.hpp"

namespace isobit::video {

/// From one frame's bytes to another's. If it is empty, frames pass as they are.
using Transform = std::function<Array(const Array&)>;

/// Alpha that the output lacks is laid on black.
Transform transform_between(const Description& input, const Description& output, double blur);

/// The frame without its alpha.
Array colours_of(const Array& frame, const Description& description);

/// For a frame that has alpha.
bool is_opaque(const Array& frame, const Description& description);

}  // namespace isobit::video
