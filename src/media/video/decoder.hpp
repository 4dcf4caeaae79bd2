#pragma once

#include <memory>

#include "media/video/byte_stream.hpp"
#include "media/video/ffmpeg_process.hpp"

namespace isobit::video {

/// An ffmpeg that gives each frame of a file's video once: upright, at the first one's size, with its depth and alpha.
class Decoder {
 public:
  Decoder(Descriptor file, const Waiting& waiting);

  [[nodiscard]] const Description& description() const { return description_; }

  /// Returns false after the last frame. `number` counts from 1. Damage that ffmpeg would skip or conceal is an error.
  bool read(std::span<std::byte> frame, std::int64_t number);

  /// Of the last frame read, in seconds after the first.
  [[nodiscard]] double time() const { return time_; }
  /// Whether a frame has had another size or format than the first.
  [[nodiscard]] bool has_changed() const { return has_changed_; }

 private:
  /// A run of ffmpeg on a file's video, and its output.
  struct Run {
    Run(const Probe& probe, const Arguments& output, const Waiting& waiting);

    std::optional<FfmpegProcess> ffmpeg;
    std::optional<ByteStream> frames;
    std::optional<ByteStream> times;
  };

  std::unique_ptr<Run> run_;
  Description description_;
  double first_time_ = 0;
  double time_ = 0;
  bool has_changed_ = false;
};

}  // namespace isobit::video
