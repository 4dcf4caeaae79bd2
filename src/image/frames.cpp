#include "image/frames.hpp"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <numbers>

#include "base/float_mode.hpp"
#include "core/evaluate.hpp"
#include "isobit/creation.hpp"
#include "isobit/error.hpp"
#include "isobit/math.hpp"
#include "runtime/backend.hpp"

namespace isobit {

static_assert(static_cast<int>(BorderMode::constant) == image_words::IB_BORDER_CONSTANT);

Frames::Frames(std::string_view caller, const Shape& shape)
    : has_channel_axis(shape.size() > 2), height_axis(has_channel_axis ? static_cast<int>(shape.size()) - 3 : 0) {
  if (shape.size() < 2) {
    throw ShapeError(fmt::format("{}: shape {} is not (height, width) or (..., height, width, channels)", caller,
                                 shape_text(shape)));
  }
  batch.assign(shape.begin(), shape.begin() + height_axis);
  height = shape[height_axis];
  width = shape[height_axis + 1];
  channels = has_channel_axis ? shape.back() : 1;
}

Shape Frames::resized(std::int64_t new_height, std::int64_t new_width) const {
  Shape shape = batch;
  shape.insert(shape.end(), {new_height, new_width});
  if (has_channel_axis) shape.push_back(channels);
  return shape;
}

void check_sample_type(std::string_view caller, const Array& image) {
  if (image.dtype() == DType::u8 || image.dtype() == DType::u16 || image.dtype() == DType::f32) return;
  throw ValueError(fmt::format("{}: the image is {}, but must be uint8, uint16 or float32; cast it with astype", caller,
                               dtype_name(image.dtype())));
}

void check_between(std::string_view caller, std::string_view name, double value, double least, double most) {
  if (value >= least && value <= most) return;
  throw ValueError(fmt::format("{}: {} is {}, but must be from {} to {}", caller, name, value, least, most));
}

void check_finite(std::string_view caller, std::string_view name, double value) {
  if (!std::isfinite(value)) throw ValueError(fmt::format("{}: {} is {}, but must be finite", caller, name, value));
}

Array filtered(const Array& image, decltype(FilterJob::filter) filter, Border border, DType output_type) {
  const StandardFloatMode mode;
  const Frames frames("filter", image.shape());
  Shape shape = image.shape();
  if (const auto* resampling = std::get_if<ResamplingFilter>(&filter)) {
    shape[frames.height_axis + int{!resampling->is_vertical}] = resampling->length;
    if (resampling->then_rows) shape[frames.height_axis + 1] = resampling->then_rows->length;
  }
  const DenseData data = dense_data(image);
  const BufferPtr output = allocate_for(image.device(), shape, output_type);
  image.device().backend().queue(
      FilterJob{.image = {.offset = data.offset,
                          .frames = element_count(frames.batch),
                          .height = frames.height,
                          .width = frames.width,
                          .channels = frames.channels,
                          .border = static_cast<std::int64_t>(border.mode),
                          .fill = std::bit_cast<std::uint32_t>(static_cast<float>(border.value))},
                .input_type = image.dtype(),
                .output_type = output_type,
                .input = data.buffer,
                .output = output,
                .filter = std::move(filter)});
  return make_dense(image.device(), output_type, shape, output);
}

Heading heading_at(double degrees) {
  const StandardFloatMode mode;
  const double turn = std::fmod(degrees, 360);
  const double rest = std::remainder(turn, 90);
  const Array radians = full({}, rest * (std::numbers::pi / 180), DType::f64, Device::cpu());
  Heading heading{cos(radians).item<double>(), sin(radians).item<double>()};
  for (int quarters = (static_cast<int>((turn - rest) / 90) + 4) % 4; quarters > 0; --quarters) {
    heading = {-heading.sine, heading.cosine};
  }
  return heading;
}

}  // namespace isobit
