#pragma once

#include "media/video/ffmpeg_process.hpp"

namespace isobit::video {

/// A kind of file that ffmpeg writes for us.
struct Container {
  std::string_view ending;
  std::string_view muxer;
  /// The codecs of sound that it takes as they are, each between spaces.
  std::string_view sound_codecs;
  /// For any other sound. Empty if it holds none.
  std::string_view sound_encoder;
};

std::span<const Container> containers();

/// Null for another ending.
const Container* container_of(std::string_view ending);

/// An ffmpeg that turns Y4M into a compressed file.
class Encoder {
 public:
  Encoder(const Container& container, const Description& description, const VideoOptions& options,
          const Descriptor& output, const Waiting& waiting);

  /// ffmpeg's name for the video encoder.
  [[nodiscard]] const std::string& name() const { return name_; }

  void write(std::span<const std::byte> bytes);

  /// Waits for the file to be complete. Throws `IoError` unless ffmpeg has encoded that many frames.
  void finish(std::int64_t frames);

 private:
  std::string name_;
  Waiting waiting_;
  Descriptor input_;
  std::optional<FfmpegProcess> ffmpeg_;
};

}  // namespace isobit::video
