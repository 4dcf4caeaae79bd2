#pragma once

#include "media/video/container.hpp"
#include "media/video/description.hpp"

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
  /// that the frames are computed anew in any case. Notes tell what such a file has no place for.
  [[nodiscard]] Description plan(const Description& input, bool is_filtered, const VideoOptions& options) const;

 private:
  [[nodiscard]] YuvLayout layout_for(const Description& input, std::optional<YuvLayout> wanted) const;
  void plan_samples(Description& output, const VideoOptions& options) const;
  void plan_time_and_streams(Description& output, const VideoOptions& options) const;

  std::string ending_;
  const Container* container_;
  bool is_raw_;
};

/// Makes it the description of the same video in standard light, where that differs, and notes the change.
void plan_standard_light(Description& description, const VideoNotes& on_note);

/// Lowers the depth to `most`, and notes the change.
void plan_depth(Description& description, int most, const VideoNotes& on_note);

}  // namespace isobit::video
