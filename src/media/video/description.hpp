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

struct Probe;

enum class Pace : std::uint8_t {
  even,
  uneven,      ///< Each frame has a time of its own, and the rate is their mean.
  restarting,  ///< The file's clock goes back, as in recordings that were joined. The frames count as even.
};

/// A `VideoInfo`, with what is only handed on from an input to an output.
struct Description : VideoInfo {
  /// The bits of a sample. Above 8, it takes two bytes, the low one first.
  int depth = 8;
  /// Whether a plane of it follows the others.
  bool has_alpha = false;
  /// As in Y4M: 'p' for whole frames, and 't' or 'b' for two fields with the top or the bottom one first.
  char interlacing = 'p';
  /// ffmpeg's names; empty if unknown.
  std::string primaries = {};
  std::string transfer = {};
  bool is_raw = false;
  Pace pace = Pace::even;
  /// The compressed file that has the sound, other streams and tags, if any.
  std::shared_ptr<const Probe> origin = {};
  /// Whether the frames come from elsewhere.
  bool takes_sound_alone = false;
  /// The rate that the input states, if `frame_rate` has replaced it.
  std::optional<VideoRatio> own_rate = std::nullopt;

  [[nodiscard]] bool is_interlaced() const { return interlacing != 'p'; }
  [[nodiscard]] std::size_t colour_bytes() const;
  [[nodiscard]] std::size_t frame_bytes() const;

  /// Keeps the frames, and so changes the speed.
  void set_frame_rate(VideoRatio rate);
  /// How many times faster than the input it plays.
  [[nodiscard]] double speed() const;
};

/// ffmpeg's name for such frames. The layout must not be NV12.
std::string pixel_format(const Description& description);

double value_of(VideoRatio ratio);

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
