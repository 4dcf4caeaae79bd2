#include <fmt/format.h>

#include "base/dtype_traits.hpp"
#include "base/shape.hpp"
#include "isobit/creation.hpp"
#include "isobit/elementwise.hpp"
#include "isobit/error.hpp"
#include "isobit/image.hpp"
#include "isobit/views.hpp"

namespace isobit {
namespace {

int white_of(DType dtype) {
  if (dtype == DType::u8) return 255;
  if (dtype == DType::u16) return 65535;
  if (dtype == DType::boolean || is_float(dtype)) return 1;
  throw ValueError(fmt::format(
      "convert_image: {} has no value that stands for white; cast with astype to uint8 (0 to 255), uint16 (0 to 65535) "
      "or float32 (0 to 1)",
      dtype_name(dtype)));
}

Array alpha_of(std::string_view caller, const Array& image) {
  if (image.ndim() < 3 || image.shape().back() < 2) {
    throw ShapeError(fmt::format("{}: the image has shape {}, but needs a colour channel and then an alpha channel",
                                 caller, shape_text(image.shape())));
  }
  return slice(image, {Ellipsis{}, Slice{.start = -1}});
}

Array is_colour_channel(const Array& image) {
  const std::int64_t channels = image.shape().back();
  return arange(channels, DType::i64, image.device()) < channels - 1;
}

}  // namespace

Array convert_image(const Array& image, DType dtype) {
  const int old_white = white_of(image.dtype());
  const int white = white_of(dtype);
  if (dtype == image.dtype()) return image;
  if (is_float(dtype)) {
    if (old_white == 1) return astype(image, dtype);
    return astype(astype(image, dtype == DType::f64 ? dtype : DType::f32) / old_white, dtype);
  }
  if (is_float(image.dtype())) {
    const Array wide = is_half(image.dtype()) ? astype(image, DType::f32) : image;
    // The cast saturates, and turns NaN into 0.
    return dtype == DType::boolean ? wide > 0.5 : astype(round(wide * white), dtype);
  }
  return astype(floor_divide(astype(image, DType::u32) * white + old_white / 2, old_white), dtype);
}

Array premultiply_alpha(const Array& image) {
  const Array unit = convert_image(image, DType::f32);
  const Array alpha = alpha_of("premultiply_alpha", unit);
  return where(is_colour_channel(image), unit * alpha, unit);
}

Array unpremultiply_alpha(const Array& image, DType dtype) {
  const Array unit = convert_image(image, DType::f32);
  const Array alpha = alpha_of("unpremultiply_alpha", unit);
  return convert_image(where(is_colour_channel(image), where(alpha > 0, unit / alpha, 0), unit), dtype);
}

}  // namespace isobit
