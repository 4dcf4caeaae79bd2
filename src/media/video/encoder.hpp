#pragma once

#include "media/video/container.hpp"
#include "media/video/ffmpeg_process.hpp"

namespace isobit::video {

/// An ffmpeg that turns frames into a compressed file.
class Encoder {
 public:
  Encoder(const Container& container, const Description& description, const VideoOptions& options,
          const Descriptor& output, const Waiting& waiting);

  /// ffmpeg's name for the video encoder.
  [[nodiscard]] const std::string& name() const { return name_; }

  /// `time` counts only if the pace is uneven.
  void write(std::span<const std::byte> frame, double time);

  /// Waits for the file to be complete. Throws `IoError` unless ffmpeg has encoded that many frames.
  void finish(std::int64_t frames);

 private:
  void send(std::span<const std::byte> bytes);

  std::string name_;
  double speed_;
  /// Of the file's clock, if each frame has a time of its own; otherwise 0.
  int ticks_per_second_;
  std::int64_t last_tick_ = -1;
  Waiting waiting_;
  Descriptor input_;
  std::optional<FfmpegProcess> ffmpeg_;
};

}  // namespace isobit::video
