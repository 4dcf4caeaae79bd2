#include <fmt/format.h>
#include <png.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "media/binary.hpp"
#include "media/pictures/codecs.hpp"
#include "media/pictures/exif.hpp"
#include "media/pictures/png_pixels.hpp"

namespace isobit::pictures {
namespace {

ErrorTrap& trap_of(png_structp png) { return *static_cast<ErrorTrap*>(png_get_error_ptr(png)); }

void fail_reading(png_structp png, const char* reason) { trap_of(png).spring("the PNG file is damaged: ", reason); }
/// Warnings concern chunks that the pixels do not depend on.
void ignore_warning(png_structp /*png*/, const char* /*reason*/) {}

void take_bytes(png_structp png, unsigned char* destination, std::size_t size) {
  auto& rest = *static_cast<std::span<const std::byte>*>(png_get_io_ptr(png));
  if (size > rest.size()) trap_of(png).spring("the PNG file is truncated");
  std::memcpy(destination, rest.data(), size);
  rest = rest.subspan(size);
  // libpng sets aside and clears as much as a chunk claims to hold, before it reads any of it.
  const bool starts_chunk = (png_get_io_state(png) & PNG_IO_MASK_LOC) == PNG_IO_CHUNK_HDR;
  if (starts_chunk && png_get_uint_32(destination) > rest.size()) trap_of(png).spring("the PNG file is truncated");
}

class PngReader {
 public:
  PngReader() {
    trap.run([&] { png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &trap, fail_reading, ignore_warning); });
    info = png_create_info_struct(png);
    if (info == nullptr) {
      png_destroy_read_struct(&png, nullptr, nullptr);
      throw MemoryError("libpng cannot start");
    }
    // The limit on pixels replaces libpng's own of a million each way.
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }

  ErrorTrap trap;
  png_structp png = nullptr;
  png_infop info = nullptr;
};

void append_chunk(std::vector<std::byte>& file, std::string_view name, std::string_view data) {
  const uLong checksum = crc32_z(crc32_z(0, bytes_of(name), name.size()), bytes_of(data), data.size());
  append_bytes(file, big_endian(data.size(), 4).append(name));
  append_bytes(file, data);
  append_bytes(file, big_endian(checksum, 4));
}

/// A name, two zeros and a zlib stream. Empty if it is damaged, or larger than JPEG could hold.
std::string profile_in(std::string_view chunk) {
  const std::string_view packed = chunk.substr(std::min(chunk.find('\0'), chunk.size()));
  uLongf size = 16'000'000;
  const auto profile = std::make_unique_for_overwrite<unsigned char[]>(size);
  if (packed.size() < 2 || uncompress(profile.get(), &size, bytes_of(packed) + 2, packed.size() - 2) != Z_OK) return "";
  return std::string(text_of(profile.get(), size));
}

std::string profile_chunk(std::string_view profile) {
  uLongf size = compressBound(profile.size());
  std::vector<unsigned char> packed(size);
  if (compress(packed.data(), &size, bytes_of(profile), profile.size()) != Z_OK) throw std::bad_alloc();
  return std::string("ICC profile").append(2, '\0').append(text_of(packed.data(), size));
}

bool is_handed_on(std::string_view name, std::string_view data) {
  // These two hold an orientation, which would turn the picture again.
  const bool is_text = (name == "tEXt" || name == "zTXt" || name == "iTXt") && !data.starts_with("XML:com.adobe.xmp") &&
                       !data.starts_with("Raw profile type");
  return is_text || name == "gAMA" || name == "cHRM" || name == "sRGB" || name == "cICP";
}

/// From a file whose chunks libpng has checked.
void read_labels(std::string_view file, Raster& raster) {
  constexpr std::size_t most_chunks = 1000;
  Labels& labels = raster.labels;
  std::string_view profile;
  std::string_view exif;
  for (std::size_t at = 8; at + 12 <= file.size(); at += 12 + std::size_t{number_at(file, at, 4)}) {
    const std::string_view name = file.substr(at + 4, 4);
    const std::string_view data = file.substr(at + 8, number_at(file, at, 4));
    if (name == "IEND") break;
    if (name == "acTL") raster.frames = number_at(data, 0, 4);
    if (name == "iCCP") profile = data;
    if (name == "eXIf") exif = data;
    if (name == "pHYs" && number_at(data, 8, 1) == PNG_RESOLUTION_METER) {
      labels.pixels_per_metre_across = number_at(data, 0, 4);
      labels.pixels_per_metre_down = number_at(data, 4, 4);
    }
    if (is_handed_on(name, data) && labels.chunks.size() < most_chunks) {
      labels.chunks.push_back({std::string(name), std::string(data)});
    }
  }
  if (!profile.empty()) labels.profile = profile_in(profile);
  labels.exif = exif_texts(exif);
  raster.orientation = exif_orientation(exif);
}

std::vector<Labels::Chunk> chunks_for(const Raster& raster) {
  const Labels& labels = raster.labels;
  std::vector<Labels::Chunk> chunks = labels.chunks;
  if (const auto profile = labels.profile_for(raster.channels); !profile.empty()) {
    chunks.insert(chunks.begin(), {"iCCP", profile_chunk(profile)});
  }
  if (!labels.exif.empty()) chunks.push_back({"eXIf", labels.exif});
  if (labels.pixels_per_metre_across > 0) {
    chunks.push_back({"pHYs", big_endian(std::llround(labels.pixels_per_metre_across), 4) +
                                  big_endian(std::llround(labels.pixels_per_metre_down), 4) +
                                  big_endian(PNG_RESOLUTION_METER, 1)});
  }
  return chunks;
}

}  // namespace

void check_png_start(std::span<const std::byte> start, std::int64_t max_pixels) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(start.data());
  if (start.size() < 24 || std::memcmp(bytes + 12, "IHDR", 4) != 0) return;
  const std::int64_t width = png_get_uint_32(bytes + 16);
  if (width > 0) check_pixel_limit(png_get_uint_32(bytes + 20), width, max_pixels);
}

Raster decode_png(std::span<const std::byte> content, std::int64_t max_pixels) {
  const std::string_view file = text_of(content.data(), content.size());
  PngReader codec;
  png_structp png = codec.png;
  png_infop info = codec.info;
  codec.trap.run([&] {
    png_set_read_fn(png, &content, take_bytes);
    // Texts may be compressed a thousandfold, so `read_labels` takes them as they are.
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    // Else a damaged tRNS chunk would silently make the image opaque.
    png_set_crc_action(png, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
    png_read_info(png, info);
  });
  const std::int64_t height = png_get_image_height(png, info);
  const std::int64_t width = png_get_image_width(png, info);
  check_pixel_limit(height, width, max_pixels);
  // Before libpng clears rows of the claimed width.
  constexpr std::int64_t best_deflate_ratio = 1032;
  if (height * width / 8 / best_deflate_ratio > std::ssize(content)) {
    throw IoError(fmt::format("the PNG file is truncated: it is too short for {}x{} pixels", width, height));
  }

  int passes = 0;
  codec.trap.run([&] {
    png_set_expand(png);
    png_set_swap(png);
    passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
  });
  Raster raster(height, width, png_get_channels(png, info), png_get_bit_depth(png, info) == 16 ? DType::u16 : DType::u8,
                max_pixels);
  codec.trap.run([&] {
    for (int pass = 0; pass < passes; ++pass) {
      for (std::int64_t y = 0; y < height; ++y) png_read_row(png, raster.row(y), nullptr);
    }
    png_read_end(png, info);
  });
  read_labels(file, raster);
  return raster;
}

std::vector<std::byte> encode_png(const Raster& raster) {
  if (std::max(raster.height, raster.width) > PNG_UINT_31_MAX) {
    throw IoError(fmt::format("the image is {}x{}, but PNG allows at most {} pixels each way", raster.width,
                              raster.height, PNG_UINT_31_MAX));
  }
  constexpr std::array colour_types{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                    PNG_COLOR_TYPE_RGB_ALPHA};
  std::vector<std::byte> file;
  append_bytes(file, png_signature);
  // The zeros stand for the only compression, the only set of filters, and no interlacing.
  append_chunk(file, "IHDR",
               big_endian(raster.width, 4) + big_endian(raster.height, 4) + big_endian(8 * item_size(raster.dtype), 1) +
                   big_endian(colour_types[raster.channels - 1], 1) + big_endian(0, 3));
  for (const auto& [name, data] : chunks_for(raster)) append_chunk(file, name, data);
  const std::vector<std::string> parts = compressed_rows(raster);
  file.reserve(file.size() + total_size(parts) + 12 * (parts.size() + 1));
  for (const std::string_view part : parts) {
    for (std::size_t at = 0; at < part.size(); at += PNG_UINT_31_MAX) {
      append_chunk(file, "IDAT", part.substr(at, PNG_UINT_31_MAX));
    }
  }
  append_chunk(file, "IEND", "");
  return file;
}

}  // namespace isobit::pictures
