#pragma once

#include "io/output_file.hpp"
#include "media/video/encoder.hpp"

namespace isobit::video {

/// The kind of file that an output's name asks for.
class OutputKind {
 public:
  /// Throws `IoError` for an unknown ending, and `ValueError` for options that are out of range.
  OutputKind(const std::filesystem::path& path, const VideoOptions& options);

  /// Null for Y4M and raw files.
  [[nodiscard]] const Container* container() const { return container_; }
  [[nodiscard]] bool is_raw() const { return is_raw_; }

  /// What to write for such an input: the same, as far as the options and the kind of file allow. `is_filtered` says
  /// that the frames pass through RGB in any case. Notes say what is lost.
  [[nodiscard]] Description plan(const Description& input, bool is_filtered, const VideoOptions& options) const;

 private:
  [[nodiscard]] YuvLayout layout_for(YuvLayout wanted) const;

  std::string ending_;
  const Container* container_;
  bool is_raw_;
};

/// Takes frames in host memory for any kind of output. Its errors name the file, which appears only on `finish`.
class FrameSink {
 public:
  FrameSink(const std::filesystem::path& path, OutputKind kind, std::uint64_t room_needed);

  void start(const Description& description, const VideoOptions& options, const Waiting& waiting);
  void write(std::span<const std::byte> frame);
  VideoReport finish();

 private:
  void put(std::span<const std::byte> bytes);

  std::string name_;
  OutputKind kind_;
  std::optional<OutputFile> file_;
  std::optional<Encoder> encoder_;
  VideoInfo info_;
  std::int64_t frames_ = 0;
};

}  // namespace isobit::video
