#include "media/pictures/codecs.hpp"

#include <fmt/format.h>

#include "base/host_memory.hpp"
#include "core/evaluate.hpp"

namespace isobit::pictures {
namespace {

Array blank_picture(std::int64_t height, std::int64_t width, int channels, DType dtype, std::int64_t max_pixels) {
  check_pixel_limit(height, width, max_pixels);
  std::size_t size = 0;
  if (__builtin_mul_overflow(width * channels * item_size(dtype), height, &size) || !host_has_room(size)) {
    throw MemoryError(fmt::format("the host has too little memory for an image of {}x{} pixels", width, height));
  }
  const Shape shape{height, width, channels};
  return make_dense(Device::cpu(), dtype, shape, allocate_for(Device::cpu(), shape, dtype));
}

Array dense_on_cpu(const Array& picture) {
  return make_dense(Device::cpu(), picture.dtype(), picture.shape(), dense_buffer(picture.to(Device::cpu())));
}

}  // namespace

void check_pixel_limit(std::int64_t height, std::int64_t width, std::int64_t max_pixels) {
  if (height > max_pixels / width) {
    throw IoError(fmt::format("the image is {}x{}, which is over the limit of {} pixels", width, height, max_pixels));
  }
}

Raster::Raster(std::int64_t its_height, std::int64_t its_width, int its_channels, DType its_dtype,
               std::int64_t max_pixels)
    : Raster(blank_picture(its_height, its_width, its_channels, its_dtype, max_pixels)) {}

Raster::Raster(const Array& picture)
    : height(picture.shape()[0]),
      width(picture.shape()[1]),
      channels(static_cast<int>(picture.shape()[2])),
      dtype(picture.dtype()),
      array(dense_on_cpu(picture)),
      pixels(static_cast<std::byte*>(dense_buffer(array)->handle)) {}

void append_bytes(std::vector<std::byte>& content, std::string_view more) {
  const auto bytes = std::as_bytes(std::span(more));
  content.insert(content.end(), bytes.begin(), bytes.end());
}

std::size_t total_size(std::span<const std::string> parts) {
  std::size_t size = 0;
  for (const std::string& part : parts) size += part.size();
  return size;
}

}  // namespace isobit::pictures
