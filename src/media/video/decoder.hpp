#pragma once

#include "media/video/byte_stream.hpp"
#include "media/video/ffmpeg_process.hpp"

namespace isobit::video {

/// An ffmpeg that turns a file's video into Y4M, upright and at a constant rate.
class Decoder {
 public:
  Decoder(Descriptor file, const VideoNotes& on_note, const Waiting& waiting);

  [[nodiscard]] const Description& description() const { return description_; }
  /// The settings that the file itself states.
  [[nodiscard]] const VideoSettings& stated() const { return stated_; }

  /// As `read_y4m_frame`. Damage that ffmpeg would skip or conceal is an error.
  bool read(std::span<std::byte> frame, std::int64_t number);

 private:
  std::optional<FfmpegProcess> ffmpeg_;
  std::optional<ByteStream> stream_;
  Description description_;
  VideoSettings stated_;
};

}  // namespace isobit::video
