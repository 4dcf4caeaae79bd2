#pragma once

#include <span>
#include <string_view>

namespace isobit::video {

/// A kind of file that ffmpeg writes for us.
struct Container {
  /// What it makes of one kind of stream.
  struct Support {
    /// Those that it takes as they are, each between spaces.
    std::string_view codecs = {};
    /// For any other; for subtitles, any other of text. Empty if there is none.
    std::string_view encoder = {};
  };

  std::string_view ending;
  std::string_view muxer;
  Support sound = {};
  Support subtitles = {};

  /// Whether it holds the frames alone, without times, sound or tags.
  [[nodiscard]] bool is_bare() const { return sound.encoder.empty(); }
  [[nodiscard]] bool holds_alpha() const { return muxer == "webm"; }
  [[nodiscard]] bool is_quicktime() const { return muxer == "mp4" || muxer == "mov"; }
};

std::span<const Container> containers();

/// Null for another ending.
const Container* container_of(std::string_view ending);

}  // namespace isobit::video
