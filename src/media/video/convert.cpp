#include <fmt/format.h>

#include <cmath>

#include "io/file_error.hpp"
#include "media/video/companions.hpp"
#include "media/video/pipeline.hpp"

namespace isobit {
namespace {

using namespace video;

/// Many formats always have alpha, so only the frames tell whether any would be lost.
Transform transform_of_opaque_frames(const std::string& name, const Description& input, const Description& output,
                                     double blur) {
  Description colours = input;
  colours.has_alpha = false;
  return [=, transform = transform_between(colours, output, blur)](const Array& frame) {
    if (!is_opaque(frame, input)) {
      throw IoError(fmt::format("{}: the video has transparent pixels, which only .webm holds; write that, or {}",
                                printable(name), how_to_drop("alpha")));
    }
    return transform ? transform(colours_of(frame, input)) : colours_of(frame, input);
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
  refuse_to_replace(input, output);
  Pipeline pipeline(progress);
  FrameSource source(input, conversion.input, options.output, pipeline.waiting());
  const Description& from = source.description();
  const Description plan =
      naming_errors(output.native(), [&] { return kind.plan(from, conversion.blur > 0, options); });
  FrameSink sink(output, kind, room_needed(kind, plan));
  const Device device = choose_device(from, plan);
  sink.start(plan, options, pipeline.waiting());
  const Transform transform = from.has_alpha && !plan.has_alpha && !options.drop.alpha
                                  ? transform_of_opaque_frames(input, from, plan, conversion.blur)
                                  : transform_between(from, plan, conversion.blur);
  pipeline.run(source, sink, plan.frame_bytes(), transform, device);
  source.note_changes(options.on_note);
  return sink.finish();
}

VideoReport convert_video(const std::filesystem::path& input, const std::filesystem::path& output,
                          const VideoOptions& options, const VideoConversion& conversion, const Device& device,
                          const Progress& progress) {
  return convert_video(
      input, output, options, conversion, [&](const VideoInfo&, const VideoInfo&) { return device; }, progress);
}

}  // namespace isobit
