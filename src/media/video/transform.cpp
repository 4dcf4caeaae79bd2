#include "media/video/transform.hpp"

#include "isobit/image.hpp"
#include "isobit/joining.hpp"
#include "isobit/reductions.hpp"
#include "isobit/views.hpp"
#include "media/video/planes.hpp"

namespace isobit::video {
namespace {

/// I420 and NV12 hold the same chroma, one as the transpose of the other.
Array repack(const Array& frame, FrameSize size, YuvLayout from) {
  const std::int64_t pixels = size.width * size.height;
  const Array chroma =
      reshape(slice(frame, {Slice{.start = pixels}}), from == YuvLayout::i420 ? Shape{2, -1} : Shape{-1, 2});
  return concatenate({slice(frame, {Slice{.stop = pixels}}), reshape(transpose(chroma), {-1})});
}

bool shares_chroma(YuvLayout layout) { return layout != YuvLayout::i444 && layout != YuvLayout::mono; }

/// Where the samples lie in the picture, whatever their order in memory.
std::pair<YuvLayout, ChromaSiting> sampling_of(const YuvFormat& format) {
  // The siting means nothing where no chroma is shared.
  return {format.layout == YuvLayout::nv12 ? YuvLayout::i420 : format.layout,
          shares_chroma(format.layout) ? format.siting : ChromaSiting::left};
}

}  // namespace

Transform transform_between(const Description& input, const Description& output, double blur) {
  const YuvFormat& from = input.format;
  const YuvFormat& to = output.format;
  const bool moves_samples = input.size != output.size || blur > 0 || sampling_of(from) != sampling_of(to);
  const bool keeps_light = input.primaries == output.primaries && input.transfer == output.transfer;
  if (!moves_samples && keeps_light && from.matrix == to.matrix && from.range == to.range &&
      input.depth == output.depth && input.has_alpha == output.has_alpha) {
    if (from.layout == to.layout) return {};
    return [=](const Array& frame) { return repack(frame, input.size, input.format.layout); };
  }
  const bool fits_rgb = keeps_light && input.depth == 8 && !input.has_alpha && !input.is_interlaced();
  // The way through RGB would soften shared chroma that need not move.
  if (!fits_rgb || (!moves_samples && shares_chroma(from.layout))) {
    return [=](const Array& frame) { return convert_planes(frame, input, output, blur); };
  }
  return [=](const Array& frame) {
    Array picture = yuv_to_rgb(frame, input.size.width, input.size.height, input.format);
    if (output.size != input.size) picture = resize(picture, output.size.height, output.size.width);
    if (blur > 0) picture = gaussian_blur(picture, blur);
    return rgb_to_yuv(picture, output.format);
  };
}

Array colours_of(const Array& frame, const Description& description) {
  return slice(frame, {Slice{.stop = static_cast<std::int64_t>(description.colour_bytes())}});
}

bool is_opaque(const Array& frame, const Description& description) {
  // Deep alpha that was widened by a shift falls just short of 1.
  return min(alpha_plane(frame, description)).item<float>() > 0.998;
}

}  // namespace isobit::video
