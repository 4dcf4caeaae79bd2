#include "isobit/image_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/dtype_traits.hpp"
#include "base/host_memory.hpp"
#include "base/shape.hpp"
#include "core/node.hpp"
#include "io/file_error.hpp"
#include "io/input_file.hpp"
#include "io/output_file.hpp"
#include "io/printable.hpp"
#include "isobit/detail/text.hpp"
#include "isobit/elementwise.hpp"
#include "isobit/image.hpp"
#include "isobit/math.hpp"
#include "isobit/reductions.hpp"
#include "isobit/views.hpp"
#include "media/binary.hpp"
#include "media/pictures/codecs.hpp"
#include "media/unit_range.hpp"

namespace isobit {
namespace {

using pictures::png_signature;
using pictures::Raster;

constexpr std::string_view jpeg_signature = "\xff\xd8\xff";

std::string_view signature_of(std::span<const std::byte> content) {
  return text_of(content.data(), std::min(content.size(), png_signature.size()));
}

ImageFormat require_format(std::string_view signature) {
  if (signature.empty()) throw IoError("the file is empty");
  if (const auto format = image_format_from_content(std::as_bytes(std::span(signature)))) return *format;
  if (png_signature.starts_with(signature)) throw IoError("the PNG file is truncated");
  if (jpeg_signature.starts_with(signature)) throw IoError("the JPEG file is truncated");
  if (signature.starts_with("\x89PNG")) throw IoError("the PNG file is damaged, as by a transfer in text mode");
  throw IoError(fmt::format("not a PNG or JPEG file: it starts with {}", excerpt(signature)));
}

/// A picture that is over the limit may not even fit in memory as a file.
void check_start_of_large_file(InputFile& file, std::int64_t max_pixels) {
  constexpr std::size_t start_bytes = 4 << 20;
  if (file.size() < 4 * start_bytes || max_pixels < 1) return;
  std::vector<std::byte> start(start_bytes);
  file.read(start);
  file.seek(0);
  const bool is_png = require_format(file.signature()) == ImageFormat::png;
  (is_png ? pictures::check_png_start : pictures::check_jpeg_start)(start, max_pixels);
}

Array turned_upright(const Array& image, int orientation) {
  if (orientation == 1) return image;
  const bool flips_rows = orientation == 3 || orientation == 4 || orientation == 7 || orientation == 8;
  const bool flips_columns = orientation == 2 || orientation == 3 || orientation == 6 || orientation == 7;
  return slice(orientation >= 5 ? transpose(image, {1, 0, 2}) : image,
               {Slice{.step = flips_rows ? -1 : 1}, Slice{.step = flips_columns ? -1 : 1}});
}

/// The image with three axes, if a file can hold it.
Array checked_picture(const Array& image) {
  const Shape& shape = image.shape();
  if (image.ndim() < 2 || image.ndim() > 3 || image.size() == 0 || (image.ndim() == 3 && shape[2] > 4)) {
    throw ShapeError(
        fmt::format("save_image: the array has shape {}, but a picture is (height, width) or (height, width, 1 to 4 "
                    "channels), with at least one pixel",
                    shape_text(shape)));
  }
  if (is_integer(image.dtype()) && image.dtype() != DType::u8 && image.dtype() != DType::u16) {
    throw ValueError(
        fmt::format("save_image: the array is {}; cast it with astype to uint8 (0 to 255), uint16 (0 to 65535) or "
                    "float32 (0 to 1)",
                    dtype_name(image.dtype())));
  }
  check_unit_range("save_image", image);
  return image.ndim() == 2 ? slice(image, {Ellipsis{}, NewAxis{}}) : image;
}

Array without_alpha(const Array& picture) {
  if (picture.shape()[2] % 2 != 0) return picture;
  if (min(slice(picture, {Ellipsis{}, -1})).item<std::uint8_t>() != 255) {
    throw ValueError("save_image: the image has transparent pixels, which JPEG cannot hold; use PNG");
  }
  return slice(picture, {Ellipsis{}, Slice{.stop = -1}});
}

Array with_srgb_curve(const Array& picture, const Labels& labels) {
  const double power = labels.power_without_chunks();
  return power == 1 ? picture : pow(maximum(convert_image(picture, DType::f32), 0), power);
}

void check_name(const std::filesystem::path& path, ImageFormat format) {
  constexpr auto other_endings = std::to_array<std::string_view>(
      {".avif", ".bmp", ".csv", ".exr", ".gif", ".gz",  ".heic", ".ico", ".jp2",  ".jxl", ".mp4",
       ".npy",  ".npz", ".pdf", ".pgm", ".ppm", ".svg", ".tga",  ".tif", ".tiff", ".webp"});
  if (image_format_from_name(path).value_or(format) == format &&
      std::ranges::count(other_endings, lower_case(path.extension().string())) == 0) {
    return;
  }
  throw IoError(fmt::format("the name stands for another format than {}",
                            format == ImageFormat::png ? "PNG; end it in .png" : "JPEG; end it in .jpg"));
}

Raster download(const Array& picture, const Labels& labels) {
  Raster raster(picture);
  raster.labels = labels;
  return raster;
}

}  // namespace

std::optional<ImageFormat> image_format_from_name(const std::filesystem::path& path) {
  const std::string ending = lower_case(path.extension().string());
  if (ending == ".png") return ImageFormat::png;
  if (ending == ".jpg" || ending == ".jpeg") return ImageFormat::jpeg;
  return std::nullopt;
}

std::optional<ImageFormat> image_format_from_content(std::span<const std::byte> start) {
  if (signature_of(start) == png_signature) return ImageFormat::png;
  if (signature_of(start).starts_with(jpeg_signature)) return ImageFormat::jpeg;
  return std::nullopt;
}

Array decode_image(std::span<const std::byte> content, const Device& device, const ImageReadOptions& options) {
  if (options.max_pixels < 1) {
    throw ValueError(fmt::format("load_image: max_pixels is {}, but must be positive", options.max_pixels));
  }
  const Raster raster = require_format(signature_of(content)) == ImageFormat::png
                            ? pictures::decode_png(content, options.max_pixels)
                            : pictures::decode_jpeg(content, options.max_pixels);
  if (raster.frames > 1 && !options.first_frame) {
    throw IoError(
        fmt::format("the file holds {} frames, and all but the first would be lost. Read an animation as a "
                    "video, or ask for one frame with first_frame (`isobit image --first-frame`)",
                    raster.frames));
  }
  const Array image = raster.array.to(device);
  if (raster.labels != Labels{}) image.node()->labels = std::make_shared<const Labels>(raster.labels);
  return turned_upright(image, options.apply_orientation ? raster.orientation : 1);
}

Array load_image(const std::filesystem::path& path, const Device& device, const ImageReadOptions& options) {
  return naming_errors(path.native(), [&] {
    InputFile file(path, require_format);
    check_start_of_large_file(file, options.max_pixels);
    if (!host_has_room(file.size())) {
      throw IoError(fmt::format("the file has {}, which is more than the host's memory", bytes_text(file.size())));
    }
    const auto memory = std::make_unique_for_overwrite<std::byte[]>(file.size());
    const std::span content(memory.get(), file.size());
    file.read(content);
    return decode_image(content, device, options);
  });
}

std::vector<std::byte> encode_image(const Array& image, const ImageWriteOptions& options) {
  const Array picture = checked_picture(image);
  const bool is_jpeg = options.format == ImageFormat::jpeg;
  const int depth = options.bit_depth.value_or(image.dtype() == DType::u16 && !is_jpeg ? 16 : 8);
  if (depth != 8 && (depth != 16 || is_jpeg)) {
    throw ValueError(fmt::format("save_image: bit_depth is {}, but must be 8, or 16 for PNG", depth));
  }
  if (options.quality < 1 || options.quality > 100) {
    throw ValueError(fmt::format("save_image: quality is {}, but must be from 1 to 100", options.quality));
  }
  const Labels labels = image.node()->labels ? *image.node()->labels : Labels{};
  if (!is_jpeg)
    return pictures::encode_png(download(convert_image(picture, depth == 16 ? DType::u16 : DType::u8), labels));
  const Array samples = convert_image(with_srgb_curve(picture, labels), DType::u8);
  return pictures::encode_jpeg(download(without_alpha(samples), labels), options.quality);
}

void save_image(const std::filesystem::path& path, const Array& image, const ImageWriteOptions& options) {
  naming_errors(path.native(), [&] {
    ImageWriteOptions resolved = options;
    if (!resolved.format) resolved.format = image_format_from_name(path);
    if (!resolved.format) throw IoError("the name must end in .png, .jpg or .jpeg, unless a format is given");
    check_name(path, *resolved.format);
    const std::vector<std::byte> content = encode_image(image, resolved);
    OutputFile file(path, content.size());
    file.write(content);
    file.commit();
  });
}

}  // namespace isobit
