#pragma once

#include "media/video/description.hpp"

// Raw frames with a time each, on their way to ffmpeg. Y4M has no times, so this is as little Matroska as it takes.

namespace isobit::video {

/// For I420.
std::string timed_header(const Description& description);

/// What goes before a frame of so many bytes.
std::string timed_frame_header(std::int64_t microseconds, std::size_t bytes);

}  // namespace isobit::video
