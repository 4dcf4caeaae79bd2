#pragma once

#include <string>
#include <vector>

#include "command.hpp"
#include "isobit/image_files.hpp"

namespace isobit::cli {

// The words for the library's enumerations, in their order.
inline constexpr const char* border_words = "reflect|mirror|nearest|wrap|constant";
inline constexpr const char* resize_words = "nearest|linear|cubic|lanczos|area";
inline constexpr const char* stereo_words = "anaglyph|side-by-side|interlaced";
inline constexpr const char* cube_layout_words = "vertical-strip|horizontal-strip|grid|horizontal-cross|vertical-cross";

/// `save_image`, with a note on standard error if floats had to be clipped.
void save_picture(const std::string& path, const Array& image, const ImageWriteOptions& options = {});

/// A command's own options, followed by those that `PictureJob` reads.
std::vector<Option> with_picture_options(std::vector<Option> options);

/// The files and the device of a command that turns pictures into a picture. Any of the files may be a .npy array.
class PictureJob {
 public:
  /// Checks the output's name and options, before any work is done.
  PictureJob(const Invocation& invocation, std::string output);

  /// On the CPU.
  [[nodiscard]] Array load(const std::string& path) const;
  /// Decodes them at the same time.
  [[nodiscard]] std::vector<Array> load_all(const std::vector<std::string>& paths) const;

  /// Throws unless a result of this size is within the limit on pixels.
  void check_size(std::int64_t height, std::int64_t width) const;

  /// For a result of this many elements, each of which takes so many operations.
  [[nodiscard]] Device device_for(const Array& input, double elements, double operations) const;

  [[nodiscard]] bool writes_jpeg() const { return write_.format == ImageFormat::jpeg; }
  [[nodiscard]] bool writes_array() const { return !write_.format; }
  void save(const Array& result) const;

 private:
  const Invocation& invocation_;
  std::string output_;
  ImageReadOptions read_;
  ImageWriteOptions write_;
};

}  // namespace isobit::cli
