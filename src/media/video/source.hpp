#pragma once

#include "media/video/byte_stream.hpp"
#include "media/video/decoder.hpp"

namespace isobit::video {

/// Opens a file or a pipe for reading. Throws `IoError` for a terminal, or if there is nothing to read.
ByteStream open_input(const std::filesystem::path& path, const Waiting& waiting);

/// The frames of any kind of input, in host memory. Its errors name the file.
class FrameSource {
 public:
  /// Each setting comes from the first that has it: `given`, the file, `assumed`, custom.
  FrameSource(const std::filesystem::path& path, const VideoSettings& given, const VideoSettings& assumed,
              const VideoNotes& on_note, const Waiting& waiting);

  [[nodiscard]] const Description& description() const { return description_; }

  /// Returns false after the last frame. A video without any is an error, and an error is final.
  bool read(std::span<std::byte> frame);

 private:
  /// These return the settings that the file states.
  VideoSettings open(const std::filesystem::path& path, const VideoSettings& given, const VideoSettings& assumed,
                     const VideoNotes& on_note, const Waiting& waiting);
  VideoSettings open_raw(std::optional<FrameSize> size, YuvLayout layout);
  VideoSettings open_y4m();

  bool read_next(std::span<std::byte> frame);

  std::string name_;
  std::optional<ByteStream> stream_;
  std::optional<Decoder> decoder_;
  bool is_raw_ = false;
  Description description_;
  std::int64_t frames_read_ = 0;
  std::exception_ptr failure_;
};

}  // namespace isobit::video
