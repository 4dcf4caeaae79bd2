#pragma once

#include <csetjmp>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "isobit/array.hpp"
#include "isobit/error.hpp"
#include "media/pictures/labels.hpp"

namespace isobit::pictures {

inline constexpr std::string_view png_signature = "\x89PNG\r\n\x1a\n";

/// An image in host memory, row by row.
struct Raster {
  /// Throws unless the size is within `max_pixels` and the memory is there. The pixels are left untouched, so a file
  /// that claims more than it holds costs little.
  Raster(std::int64_t its_height, std::int64_t its_width, int its_channels, DType its_dtype, std::int64_t max_pixels);
  /// For reading an array of three axes, which is not copied if it lies so already.
  explicit Raster(const Array& picture);

  [[nodiscard]] std::size_t row_bytes() const { return static_cast<std::size_t>(width * channels) * item_size(dtype); }
  [[nodiscard]] std::span<std::byte> bytes() const { return {pixels, row_bytes() * height}; }
  [[nodiscard]] unsigned char* row(std::int64_t y) const {
    return reinterpret_cast<unsigned char*>(pixels) + row_bytes() * y;
  }

  std::int64_t height;
  std::int64_t width;
  int channels;
  DType dtype;
  /// Exif's, from 1 to 8.
  int orientation = 1;
  /// In the file, of which this is the first.
  std::int64_t frames = 1;
  Labels labels;
  /// On the CPU. It owns the pixels.
  Array array;
  std::byte* pixels;
};

void check_pixel_limit(std::int64_t height, std::int64_t width, std::int64_t max_pixels);

/// These two throw if the start of a file shows that it is over the limit, and leave every other fault to decoding.
void check_png_start(std::span<const std::byte> start, std::int64_t max_pixels);
void check_jpeg_start(std::span<const std::byte> start, std::int64_t max_pixels);

Raster decode_png(std::span<const std::byte> content, std::int64_t max_pixels);
std::vector<std::byte> encode_png(const Raster& raster);

Raster decode_jpeg(std::span<const std::byte> content, std::int64_t max_pixels);
/// For u8 with 1 or 3 channels.
std::vector<std::byte> encode_jpeg(const Raster& raster, int quality);

/// Both libraries need an error handler that does not return, and exceptions may not cross their C frames.
class ErrorTrap {
 public:
  /// Turns a `spring` during `step` into an `IoError`. The step may own nothing that has a destructor.
  template <class Step>
  void run(const Step& step) {
    if (setjmp(landing_) != 0) throw IoError(message_);
    step();
  }

  [[noreturn]] void spring(const char* prefix, const char* reason = "") {
    message_.assign(prefix).append(reason);
    std::longjmp(landing_, 1);
  }

 private:
  std::jmp_buf landing_{};
  std::string message_;
};

void append_bytes(std::vector<std::byte>& content, std::string_view more);
std::size_t total_size(std::span<const std::string> parts);

}  // namespace isobit::pictures
