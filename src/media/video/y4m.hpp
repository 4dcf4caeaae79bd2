#pragma once

#include "media/video/byte_stream.hpp"

// YUV4MPEG2: a line of fields, then each frame's planes after a line that starts with FRAME.

namespace isobit::video {

inline constexpr std::string_view y4m_signature = "YUV4MPEG2";
inline constexpr std::string_view y4m_frame_line = "FRAME\n";

/// Gives the customary value of whatever the header leaves out. Also counts the frames of a regular file, and makes
/// sure that it ends with a whole one. Throws `IoError`.
Description read_y4m_header(ByteStream& stream);

/// Returns false at the end of the video. `number` counts from 1, for messages.
bool read_y4m_frame(ByteStream& stream, std::span<std::byte> frame, std::int64_t number);

/// With its line feed. The layout must not be NV12.
std::string y4m_header(const Description& description);

}  // namespace isobit::video
