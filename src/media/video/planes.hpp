#pragma once

#include "media/video/description.hpp"

// Frames of any depth, as planes of f32: luma and alpha from 0 to 1, and chroma from -0.5 to 0.5.

namespace isobit::video {

Array alpha_plane(const Array& frame, const Description& description);

/// Resizes, blurs and recodes plane by plane, and an interlaced frame field by field. Colours are weighted by alpha,
/// and laid on black if the output has none. An output with other labels than the input's is standard video.
Array convert_planes(const Array& frame, const Description& input, const Description& output, double blur);

}  // namespace isobit::video
