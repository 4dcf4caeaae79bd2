#pragma once

#include "io/output_file.hpp"
#include "media/video/encoder.hpp"
#include "media/video/output_kind.hpp"

namespace isobit::video {

/// Takes frames in host memory for any kind of output. Its errors name the file, which appears only on `finish`.
class FrameSink {
 public:
  FrameSink(const std::filesystem::path& path, OutputKind kind, std::uint64_t room_needed);

  void start(const Description& description, const VideoOptions& options, const Waiting& waiting);
  /// `time` is the input's, in seconds after its first frame.
  void write(std::span<const std::byte> frame, double time);
  VideoReport finish();

 private:
  std::string name_;
  OutputKind kind_;
  std::optional<OutputFile> file_;
  std::optional<Encoder> encoder_;
  VideoInfo info_;
  std::int64_t frames_ = 0;
};

}  // namespace isobit::video
