#include "media/video/planes.hpp"

#include "base/float_mode.hpp"
#include "image/colour_planes.hpp"
#include "isobit/creation.hpp"
#include "isobit/elementwise.hpp"
#include "isobit/image.hpp"
#include "isobit/indexing.hpp"
#include "isobit/joining.hpp"
#include "isobit/views.hpp"
#include "media/video/standard_light.hpp"

namespace isobit::video {
namespace {

using std::int64_t;

/// A sample is `zero + span * value`.
struct Code {
  double zero;
  double span;
};

struct Coding : YuvPlanes {
  explicit Coding(const Description& description)
      : YuvPlanes(description.size.width, description.size.height, description.format.layout),
        is_deep(description.depth > 8),
        has_chroma(description.format.layout != YuvLayout::mono),
        step(1 << (description.depth - 8)),
        alpha{0, 256 * step - 1},
        luma(description.format.range == YuvRange::full ? alpha : Code{16 * step, 219 * step}),
        chroma{128 * step, description.format.range == YuvRange::full ? alpha.span : 224 * step} {}

  [[nodiscard]] Shape luma_shape() const { return {height, width}; }
  [[nodiscard]] Shape chroma_shape() const { return {chroma_height, chroma_width}; }

  /// `first` and `stride` count samples.
  [[nodiscard]] Array read(const Array& frame, int64_t first, int64_t stride, const Shape& shape, Code code) const {
    const int64_t size = is_deep ? 2 : 1;
    const auto byte = [&](int64_t k) {
      const int64_t start = size * first + k;
      const Slice range{start, start + (shape[0] * shape[1] - 1) * size * stride + 1, size * stride};
      return astype(reshape(slice(frame, {range}), shape), DType::f32);
    };
    return ((is_deep ? byte(0) + 256 * byte(1) : byte(0)) - code.zero) / code.span;
  }

  /// As (samples, bytes of a sample).
  [[nodiscard]] Array write(const Array& plane, Code code) const {
    const Array samples = reshape(clip(floor(plane * code.span + (code.zero + 0.5)), 0, alpha.span), {-1, 1});
    if (!is_deep) return astype(samples, DType::u8);
    const Array wide = eval(astype(samples, DType::u16));
    return concatenate({astype(wide & 255, DType::u8), astype(wide >> 8, DType::u8)}, 1);
  }

  bool is_deep;
  bool has_chroma;
  /// That of 8 bits, in these.
  double step;
  Code alpha;
  Code luma;
  Code chroma;
};

/// Resizes a plane, and blurs it by a sigma in the pixels of `frame`.
struct Resampler {
  Array operator()(const Array& plane, const Shape& shape, double blur = 0) const {
    if (plane.shape() == shape && blur == 0) return plane;
    const auto filter = [&](const Array& rows, int64_t height) {
      return gaussian_blur(resize(rows, height, shape[1]),
                           {blur * static_cast<double>(height) / static_cast<double>(frame.height),
                            blur * static_cast<double>(shape[1]) / static_cast<double>(frame.width)});
    };
    if (!is_interlaced || plane.shape()[0] < 2 || shape[0] < 2) return filter(plane, shape[0]);
    // The fields show two moments, which must not mix.
    Array woven = zeros(shape, DType::f32, plane.device());
    for (const int64_t field : {0, 1}) {
      const Slice rows{.start = field, .step = 2};
      woven = put_slice(woven, {rows}, filter(slice(plane, {rows}), (shape[0] + 1 - field) / 2));
    }
    return woven;
  }

  FrameSize frame;
  bool is_interlaced;
};

struct Matrix {
  explicit Matrix(YuvMatrix matrix)
      : red(static_cast<double>(LumaWeights(matrix).red) / LumaWeights::whole),
        blue(static_cast<double>(LumaWeights(matrix).blue) / LumaWeights::whole) {}

  [[nodiscard]] Colours to_rgb(const Operand& y, const Array& cb, const Array& cr) const {
    const Array r = 2 * (1 - red) * cr;
    const Array b = 2 * (1 - blue) * cb;
    return {y + r, y - (red * r + blue * b) / (1 - red - blue), y + b};
  }

  [[nodiscard]] Colours from_rgb(const Colours& rgb) const {
    const auto& [r, g, b] = rgb;
    const Array y = red * r + (1 - red - blue) * g + blue * b;
    return {y, (b - y) / (2 * (1 - blue)), (r - y) / (2 * (1 - red))};
  }

  double red;
  double blue;
};

}  // namespace

Array alpha_plane(const Array& frame, const Description& description) {
  const Coding coding(description);
  return coding.read(frame, coding.frame_bytes, 1, coding.luma_shape(), coding.alpha);
}

Array convert_planes(const Array& frame, const Description& input, const Description& output, double blur) {
  const StandardFloatMode mode;
  const Coding from(input);
  const Coding to(output);
  const Resampler resample{output.size, input.is_interlaced()};
  const std::optional<Array> alpha = input.has_alpha ? std::optional(alpha_plane(frame, input)) : std::nullopt;
  const auto filter = [&](const Array& plane, const Shape& shape) {
    if (!alpha || (output.has_alpha && plane.shape() == shape && blur == 0)) return resample(plane, shape, blur);
    const Array weights = resample(*alpha, plane.shape());
    Array on_black = resample(plane * weights, shape, blur);
    if (!output.has_alpha) return on_black;
    const Array cover = resample(weights, shape, blur);
    return where(cover > 0, on_black / cover, 0);
  };

  const bool changes_light = input.primaries != output.primaries || input.transfer != output.transfer;
  const Shape chroma_shape = changes_light ? to.luma_shape() : to.chroma_shape();
  const auto chroma = [&](int64_t first) {
    if (!from.has_chroma) return zeros(chroma_shape, DType::f32, frame.device());
    return filter(from.read(frame, first, from.chroma_step, from.chroma_shape(), from.chroma), chroma_shape);
  };
  Colours planes{filter(from.read(frame, 0, 1, from.luma_shape(), from.luma), to.luma_shape()), chroma(from.cb),
                 chroma(from.cr)};
  const Matrix old_matrix(input.format.matrix);
  const Matrix new_matrix(output.format.matrix);
  if (changes_light) {
    planes = new_matrix.from_rgb(to_standard_light(old_matrix.to_rgb(planes[0], planes[1], planes[2]), input));
  } else if (input.format.matrix != output.format.matrix) {
    // Grey is the same in every matrix, so chroma alone decides the change.
    const Colours change = new_matrix.from_rgb(old_matrix.to_rgb(0, planes[1], planes[2]));
    planes = {planes[0] + resample(change[0], to.luma_shape()), change[1], change[2]};
  }

  std::vector parts{to.write(planes[0], to.luma)};
  if (to.has_chroma) {
    const auto written = [&](const Array& plane) { return to.write(resample(plane, to.chroma_shape()), to.chroma); };
    parts.push_back(stack({written(planes[1]), written(planes[2])}, to.chroma_step == 2 ? 1 : 0));
  }
  if (output.has_alpha && alpha) parts.push_back(to.write(resample(*alpha, to.luma_shape(), blur), to.alpha));
  return concatenate(parts, std::nullopt);
}

}  // namespace isobit::video
