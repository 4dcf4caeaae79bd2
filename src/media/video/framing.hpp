#pragma once

#include <string_view>

#include "io/descriptor.hpp"

namespace isobit::video {

/// Throws `IoError` if the outermost framing of a file shows it to be truncated, since ffmpeg reads several containers
/// up to a cut without a word. `format` is ffmpeg's name for the container.
void check_framing(const Descriptor& file, std::string_view format);

}  // namespace isobit::video
