#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "isobit/array.hpp"

// PNG and JPEG. Link isobit::media. A file that cannot be read or written, or is malformed, gives an `IoError` that
// names it. Samples are taken as stored. A file's colour profile, title and date stay with the array, and with what is
// computed from it, and are written with that.

namespace isobit {

enum class ImageFormat : std::uint8_t { png, jpeg };

/// The format that a name ending in .png, .jpg or .jpeg stands for, in any case.
std::optional<ImageFormat> image_format_from_name(const std::filesystem::path& path);

/// The format of a file that starts with these bytes, of which 8 are enough.
std::optional<ImageFormat> image_format_from_content(std::span<const std::byte> start);

inline constexpr std::int64_t default_max_pixels = std::int64_t{1} << 28;

struct ImageReadOptions {
  /// A larger image is refused before any memory is set aside for it.
  std::int64_t max_pixels = default_max_pixels;
  /// Whether to turn the image upright, as its Exif orientation tag says.
  bool apply_orientation = true;
  /// Whether to read the first frame of an animated PNG or a stereo JPEG, which is otherwise refused.
  bool first_frame = false;
};

/// Gives (height, width, channels), with 1 to 4 channels: grey, grey and alpha, RGB or RGBA. The type is u16 for a
/// 16-bit PNG and else u8. The content decides the format, not the name.
Array load_image(const std::filesystem::path& path, const Device& device = Device::preferred(),
                 const ImageReadOptions& options = {});

/// The same for a file's content.
Array decode_image(std::span<const std::byte> content, const Device& device = Device::preferred(),
                   const ImageReadOptions& options = {});

struct ImageWriteOptions {
  /// Without one, the file's name decides. A name that stands for another format is refused.
  std::optional<ImageFormat> format = std::nullopt;
  /// JPEG: from 1 to 100. From 90 up, colour keeps its full resolution.
  int quality = 95;
  /// PNG: 8 or 16. Without one, 16 for a u16 image and else 8.
  std::optional<int> bit_depth = std::nullopt;
};

/// Writes (height, width) or (height, width, 1 to 4 channels), as a file that appears whole or not at all. Values are
/// scaled as by `convert_image`, so floats run from 0 to 1: a filter's overshoot is clipped, but floats on another
/// scale and NaN give a `ValueError`. JPEG refuses an image that is not wholly opaque.
void save_image(const std::filesystem::path& path, const Array& image, const ImageWriteOptions& options = {});

/// The content of such a file; PNG unless the options name a format.
std::vector<std::byte> encode_image(const Array& image, const ImageWriteOptions& options = {});

}  // namespace isobit
