#pragma once

#include "media/video/description.hpp"

// Files of frames with no header.

namespace isobit::video {

bool is_raw_ending(std::string_view ending);

/// The layout that an ending such as ".nv12" names. ".yuv" names none.
std::optional<YuvLayout> layout_of_ending(std::string_view ending);

/// The number of frames in `bytes`. If there is no size, or the number is not whole, throws an `IoError` with the sizes
/// that would fit.
std::int64_t count_raw_frames(std::uint64_t bytes, std::optional<FrameSize> size, YuvLayout layout);

}  // namespace isobit::video
