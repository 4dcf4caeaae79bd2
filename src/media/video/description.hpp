#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "io/descriptor.hpp"
#include "isobit/video.hpp"

// What is known of a video, and the customs that fill the gaps.

namespace isobit::video {

/// Called about ten times a second while a pipe or a program keeps us waiting. It may throw to end the wait.
using Waiting = std::function<void()>;

struct Sound {
  std::shared_ptr<const Descriptor> file;
  /// One per track.
  std::vector<std::string> codecs;
  /// The time in `file`, in seconds, that goes with the first frame.
  double start = 0;
};

/// A `VideoInfo`, with what is only handed on from an input to an output.
struct Description : VideoInfo {
  /// As in Y4M: 'p' for whole frames, and 't' or 'b' for two fields with the top or the bottom one first.
  char interlacing = 'p';
  /// ffmpeg's names; empty if unknown.
  std::string primaries = {};
  std::string transfer = {};
  Sound sound = {};

  [[nodiscard]] std::size_t frame_bytes() const;
};

/// Throws `IoError` for an empty frame, or one past `max_frame_pixels`.
void check_frame_size(FrameSize size);

/// Throws `ValueError` for an impossible size or frame rate.
void check_settings(const VideoSettings& settings);

/// In lowest terms. Parts above 2^31 - 1 are scaled down together.
VideoRatio reduced(VideoRatio ratio);

/// From two integers with `separator` between them. Nothing unless both are from 1 to 2^31 - 1.
std::optional<VideoRatio> parse_ratio(std::string_view text, char separator);

/// What players assume of a video that does not say: BT.709 for high definition, and BT.601 below it.
YuvMatrix customary_matrix(FrameSize size);

/// "1920x1080".
std::string size_text(FrameSize size);

/// In lower case, with its dot.
std::string ending_of(const std::filesystem::path& path);

void note(const VideoNotes& listener, std::string_view text);

}  // namespace isobit::video
