#include <fmt/format.h>

#include <cmath>

#include "isobit/error.hpp"
#include "isobit/image.hpp"
#include "isobit/joining.hpp"
#include "isobit/views.hpp"
#include "media/video/pipeline.hpp"

namespace isobit {
namespace {

using namespace video;

/// I420 and NV12 hold the same chroma, one as the transpose of the other.
Array repack(const Array& frame, FrameSize size, YuvLayout from) {
  const std::int64_t pixels = size.width * size.height;
  const Array chroma =
      reshape(slice(frame, {Slice{.start = pixels}}), from == YuvLayout::i420 ? Shape{2, -1} : Shape{-1, 2});
  return concatenate({slice(frame, {Slice{.stop = pixels}}), reshape(transpose(chroma), {-1})});
}

YuvFormat as_planes(YuvFormat format) {
  if (format.layout == YuvLayout::nv12) format.layout = YuvLayout::i420;
  // The siting means nothing where no chroma is shared.
  if (format.layout == YuvLayout::i444 || format.layout == YuvLayout::mono) format.siting = ChromaSiting::left;
  return format;
}

Pipeline::Transform transform_between(const VideoInfo& input, const VideoInfo& output, double blur) {
  if (input.size == output.size && blur == 0 && as_planes(input.format) == as_planes(output.format)) {
    if (input.format.layout == output.format.layout) return {};
    return [=](const Array& frame) { return repack(frame, input.size, input.format.layout); };
  }
  return [=](const Array& frame) {
    Array picture = yuv_to_rgb(frame, input.size.width, input.size.height, input.format);
    if (output.size != input.size) picture = resize(picture, output.size.height, output.size.width);
    if (blur > 0) picture = gaussian_blur(picture, blur);
    return rgb_to_yuv(picture, output.format);
  };
}

std::uint64_t room_needed(const OutputKind& kind, const Description& output) {
  std::uint64_t bytes = 0;
  if (kind.container() != nullptr) return 0;
  return __builtin_mul_overflow(output.frames.value_or(0), output.frame_bytes(), &bytes) ? UINT64_MAX : bytes;
}

}  // namespace

VideoReport convert_video(const std::filesystem::path& input, const std::filesystem::path& output,
                          const VideoOptions& options, const VideoConversion& conversion,
                          const VideoDeviceChoice& choose_device, const Progress& progress) {
  if (!std::isfinite(conversion.blur) || conversion.blur < 0) {
    throw ValueError(fmt::format("the blur is {}, but must be finite and at least 0", conversion.blur));
  }
  const OutputKind kind(output, options);
  Pipeline pipeline(progress);
  FrameSource source(input, conversion.input, options.output, options.on_note, pipeline.waiting());
  const Description plan = kind.plan(source.description(), conversion.blur > 0, options);
  FrameSink sink(output, kind, room_needed(kind, plan));
  const Device device = choose_device(source.description(), plan);
  sink.start(plan, options, pipeline.waiting());
  pipeline.run(source, sink, plan.frame_bytes(), transform_between(source.description(), plan, conversion.blur),
               device);
  return sink.finish();
}

VideoReport convert_video(const std::filesystem::path& input, const std::filesystem::path& output,
                          const VideoOptions& options, const VideoConversion& conversion, const Device& device,
                          const Progress& progress) {
  return convert_video(
      input, output, options, conversion, [&](const VideoInfo&, const VideoInfo&) { return device; }, progress);
}

}  // namespace isobit
