#include <fmt/format.h>

#include <algorithm>

#include "core/evaluate.hpp"
#include "core/rows.hpp"
#include "image/frames.hpp"
#include "image/kernel_files.hpp"
#include "image/transparency.hpp"
#include "isobit/creation.hpp"
#include "isobit/elementwise.hpp"
#include "isobit/error.hpp"
#include "ops/index/copy.hpp"

namespace isobit {

namespace items {
#include "image/kernels/resize_weights.h"
}  // namespace items
IB_IMAGE_KERNEL(resize_weights, IbResizeArgs)

namespace {

using std::int64_t;

static_assert(static_cast<int>(ResizeMethod::area) == image_words::IB_RESIZE_AREA);

/// Keeps the products of two lengths within 64 bits.
constexpr int64_t most_resized_length = int64_t{1} << 28;

Array nearest_along(const Array& image, int axis, int64_t length) {
  const int64_t old_length = image.shape()[axis];
  const Array indices = floor_divide((2 * make_positions(image.device(), {length}) + 1) * old_length, 2 * length);
  return gather(image, axis, indices);
}

/// The tables are made on the device, since an upload would stall a stream of frames.
ResamplingFilter resampling(const Device& device, bool is_vertical, int64_t old_length, int64_t length,
                            const ResizeOptions& options) {
  int64_t unit = 2 * (options.antialias ? std::max(old_length, length) : length);
  int64_t reach = unit * (options.method == ResizeMethod::lanczos ? 3 : options.method == ResizeMethod::cubic ? 2 : 1);
  if (options.method == ResizeMethod::area) {
    unit = 2 * std::min(old_length, length);
    reach = old_length + length;
  }
  const int64_t taps = ceil_div(reach, length);
  ResamplingFilter result{is_vertical, length, taps, allocate_for(device, {length}, DType::i64),
                          allocate_for(device, {taps, length}, DType::f32)};
  items::resize_weights(device,
                        {.dtype = DType::f32,
                         .count = length,
                         .cost = taps,
                         .buffers = {result.firsts, result.weights},
                         .bytes = static_cast<double>(length * (8 + 4 * taps))},
                        {.old_length = old_length,
                         .new_length = length,
                         .method = static_cast<int64_t>(options.method),
                         .taps = taps,
                         .reach = reach,
                         .unit = unit});
  return result;
}

}  // namespace

Array resize(const Array& image, int64_t height, int64_t width, const ResizeOptions& options) {
  const Frames frames("resize", image.shape());
  if (std::min({height, width, frames.height, frames.width}) < 1 ||
      std::max({height, width, frames.height, frames.width}) > most_resized_length) {
    throw ShapeError(fmt::format("resize: cannot go from {} by {} to {} by {} pixels: each length must be from 1 to {}",
                                 frames.height, frames.width, height, width, most_resized_length));
  }
  const Shape shape = frames.resized(height, width);
  check_shape("resize", shape);
  if (options.method != ResizeMethod::nearest) check_sample_type("resize", image);
  if (image.size() == 0) return zeros(shape, image.dtype(), image.device());

  // The array in between is then never larger than both the input and the result.
  // Picking whole rows is the cheaper step, and may come at either time.
  const bool columns_first =
      height <= frames.height || (width >= frames.width && options.method != ResizeMethod::nearest);
  const bool is_one_step = height == frames.height || width == frames.width;
  const auto resample = [&](const Array& samples, Border beyond) {
    const Device& device = image.device();
    if (device.kind() == DeviceKind::cpu && columns_first && !is_one_step && options.method != ResizeMethod::nearest) {
      ResamplingFilter both = resampling(device, true, frames.height, height, options);
      both.then_rows = std::make_shared<ResamplingFilter>(resampling(device, false, frames.width, width, options));
      return filtered(samples, both, beyond, samples.dtype());
    }
    Array result = samples;
    for (const bool is_vertical : {columns_first, !columns_first}) {
      const int axis = frames.height_axis + int{!is_vertical};
      if (shape[axis] == image.shape()[axis]) continue;
      if (options.method == ResizeMethod::nearest) {
        result = nearest_along(result, axis, shape[axis]);
        continue;
      }
      result = filtered(result, resampling(device, is_vertical, image.shape()[axis], shape[axis], options), beyond,
                        is_one_step || is_vertical != columns_first ? samples.dtype() : DType::f32);
    }
    return result;
  };
  const bool mixes = options.method != ResizeMethod::nearest && shape != image.shape();
  return mixes ? filter_by_opacity(image, options.border, resample) : with_labels_of(image, resample(image, {}));
}

constexpr registry::Words words_of(ResizeMethod /*tag*/) {
  return {"a method", "nearest, linear, cubic, lanczos, area"};
}

IB_FUNCTIONS(resize, "images") {
  // In `isobit eval`, `resize` would be taken for NumPy's.
  rows.add(
          [](const Array& image, int64_t height, int64_t width, ResizeMethod method, BorderMode border, double fill,
             bool antialias) { return resize(image, height, width, {method, {border, fill}, antialias}); },
          "image.resize_image(image, height, width, *, method='linear', border='reflect', fill=0, antialias=True)",
          "The image at another size. With `antialias`, the filter widens when it shrinks, so that every pixel counts.",
          "uint8: picture, 9, 10, method='lanczos'")
      .in_python("resize")
      .in_cpp("resize");
}

}  // namespace isobit
