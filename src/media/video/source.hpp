#pragma once

#include "media/video/byte_stream.hpp"
#include "media/video/decoder.hpp"

namespace isobit::video {

/// Opens a file or a pipe for reading. Throws `IoError` for a terminal, or if there is nothing to read.
ByteStream open_input(const std::filesystem::path& path, const Waiting& waiting);

/// The frames of any kind of input, in host memory. Its errors name the file.
class FrameSource {
 public:
  /// Each setting comes from the first that has it: `given`, the file, custom. The `output`'s settings tell the size
  /// and layout of raw frames.
  FrameSource(const std::filesystem::path& path, const VideoSettings& given, const VideoSettings& output,
              const Waiting& waiting);

  [[nodiscard]] const Description& description() const { return description_; }

  /// Returns false after the last frame. A video without any is an error, and an error is final.
  bool read(std::span<std::byte> frame);

  /// Of the last frame read, in seconds after the first, at the file's own speed.
  [[nodiscard]] double time() const;

  /// Tells, once, if the frames so far had to be fitted to the first.
  void note_changes(const VideoNotes& on_note);

 private:
  void open(const std::filesystem::path& path, const VideoSettings& given, const VideoSettings& output,
            const Waiting& waiting);
  void open_raw(std::optional<FrameSize> size, YuvLayout layout);

  bool read_next(std::span<std::byte> frame);

  std::string name_;
  std::optional<ByteStream> stream_;
  std::optional<Decoder> decoder_;
  bool has_noted_change_ = false;
  Description description_;
  std::int64_t frames_read_ = 0;
  std::exception_ptr failure_;
};

}  // namespace isobit::video
