#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace isobit {

/// What a picture file says beside its pixels, and a file that is made from them should say too.
struct Labels {
  struct Chunk {
    std::string name;
    std::string data;

    bool operator==(const Chunk&) const = default;
  };

  /// ICC.
  std::string profile;
  /// PNG's other ways to describe colours, and its texts.
  std::vector<Chunk> chunks;
  /// As `exif_texts` gives it.
  std::string exif;
  /// JPEG's.
  std::string comment;
  /// 0 if unknown.
  double pixels_per_metre_across = 0;
  double pixels_per_metre_down = 0;

  bool operator==(const Labels&) const = default;

  /// The data of the first such chunk.
  [[nodiscard]] std::optional<std::string_view> chunk(std::string_view name) const;

  /// The profile, if it describes pixels of so many channels. Otherwise empty.
  [[nodiscard]] std::string_view profile_for(int channels) const;

  /// The power that takes samples to sRGB's curve, for a file that has no place for PNG's chunks. Throws `ValueError`
  /// if those describe other colours than sRGB's.
  [[nodiscard]] double power_without_chunks() const;
};

}  // namespace isobit
