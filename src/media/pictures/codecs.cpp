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

int exif_orientation(std::span<const unsigned char> exif) {
  if (exif.size() < 8 || exif[0] != exif[1] || (exif[0] != 'I' && exif[0] != 'M')) return 1;
  const bool big_endian = exif[0] == 'M';
  const auto number = [&](std::uint64_t at, std::uint64_t size) {
    std::uint64_t value = 0;
    if (at + size > exif.size()) return value;
    for (std::uint64_t k = 0; k < size; ++k) value = value << 8 | exif[at + (big_endian ? k : size - 1 - k)];
    return value;
  };
  constexpr std::uint64_t orientation_tag = 0x112;
  constexpr std::uint64_t long_type = 4;
  constexpr std::uint64_t entry_size = 12;
  const std::uint64_t directory = number(4, 4);
  for (std::uint64_t k = 0, entries = number(directory, 2); k < entries; ++k) {
    const std::uint64_t entry = directory + 2 + k * entry_size;
    if (number(entry, 2) != orientation_tag) continue;
    const std::uint64_t value = number(entry + 8, number(entry + 2, 2) == long_type ? 4 : 2);
    return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
  }
  return 1;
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
