#include "media/pictures/codecs.hpp"

#include <fmt/format.h>

#include "base/host_memory.hpp"

namespace isobit::pictures {

void check_pixel_limit(std::int64_t height, std::int64_t width, std::int64_t max_pixels) {
  if (height > max_pixels / width) {
    throw IoError(fmt::format("the image is {}x{}, which is over the limit of {} pixels", width, height, max_pixels));
  }
}

Raster::Raster(std::int64_t its_height, std::int64_t its_width, int its_channels, DType its_dtype,
               std::int64_t max_pixels)
    : height(its_height), width(its_width), channels(its_channels), dtype(its_dtype) {
  check_pixel_limit(height, width, max_pixels);
  std::size_t size = 0;
  if (__builtin_mul_overflow(row_bytes(), height, &size) || !host_has_room(size)) {
    throw MemoryError(fmt::format("the host has too little memory for an image of {}x{} pixels", width, height));
  }
  pixels = std::make_unique_for_overwrite<std::byte[]>(size);
}

bool try_append(std::vector<std::byte>& content, const unsigned char* data, std::size_t size) noexcept {
  try {
    const auto bytes = std::as_bytes(std::span(data, size));
    content.insert(content.end(), bytes.begin(), bytes.end());
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

}  // namespace isobit::pictures
