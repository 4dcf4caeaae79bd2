#pragma once

#include "media/video/ffmpeg_process.hpp"
#include "media/video/ffmpeg_text.hpp"

namespace isobit::video {

/// What ffprobe says of a file, and of itself.
struct Probe : Report {
  Probe(Descriptor its_file, const Waiting& waiting);

  /// The first moving picture, or null. A cover picture does not count.
  [[nodiscard]] const Facts* video() const;
  [[nodiscard]] bool is_further_video(const Facts& stream) const;
  [[nodiscard]] bool has_sound() const;

  Descriptor file;
};

/// Whether a stream of pictures is only a cover or thumbnails.
bool is_cover(const Facts& stream);

/// "stream 2 (subtitle, ass)".
std::string stream_text(const Facts& stream);

/// The option with which ffmpeg neither repeats nor drops a frame. `known` spares asking for ffmpeg's version.
Arguments each_frame_once(const Probe* known, const Waiting& waiting);

}  // namespace isobit::video
