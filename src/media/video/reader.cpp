#include <fmt/format.h>

#include "isobit/creation.hpp"
#include "isobit/error.hpp"
#include "isobit/joining.hpp"
#include "isobit/views.hpp"
#include "media/video/output_kind.hpp"
#include "media/video/probe.hpp"
#include "media/video/source.hpp"
#include "media/video/standard_light.hpp"
#include "media/video/transform.hpp"

namespace isobit {

using namespace video;

struct VideoReader::State {
  State(const std::filesystem::path& path, const VideoSettings& settings, VideoNotes listener)
      : name(path),
        on_note(std::move(listener)),
        source(path, settings, {}, {}),
        frames(source.description()),
        bytes(frames.frame_bytes()) {
    // An array has no labels, and its type says 8 bits.
    if (is_hdr(frames)) frames.depth = 8;
    plan_standard_light(frames, on_note);
    plan_depth(frames, 8, on_note);
    transform = transform_between(source.description(), frames, 0);
    if (frames.pace == Pace::uneven) note(on_note, "the frame rate varies; the reader's `time` tells each frame's");
    if (!frames.origin) return;
    for (const Facts& stream : frames.origin->streams) {
      if (frames.origin->is_further_video(stream)) note(on_note, stream_text(stream) + " is not read");
    }
  }

  /// As `frames` describes it.
  std::optional<Array> next(const Device& device) {
    if (!source.read(bytes)) return std::nullopt;
    source.note_changes(on_note);
    const Array frame = from_bytes(bytes, {std::ssize(bytes)}, DType::u8, device);
    return transform ? transform(frame) : frame;
  }

  std::string name;
  VideoNotes on_note;
  FrameSource source;
  Description frames;
  Transform transform;
  std::vector<std::byte> bytes;
};

VideoReader::VideoReader(const std::filesystem::path& path, const VideoSettings& settings, const VideoNotes& on_note)
    : state_(std::make_unique<State>(path, settings, on_note)) {}
VideoReader::VideoReader(VideoReader&&) noexcept = default;
VideoReader& VideoReader::operator=(VideoReader&&) noexcept = default;
VideoReader::~VideoReader() = default;

const VideoInfo& VideoReader::info() const { return state_->frames; }

double VideoReader::time() const { return state_->source.time() / state_->frames.speed(); }

std::optional<Array> VideoReader::read_yuv(const Device& device) {
  std::optional<Array> frame = state_->next(device);
  if (!frame || !state_->frames.has_alpha) return frame;
  if (!is_opaque(*frame, state_->frames)) {
    throw IoError(
        fmt::format("{}: the video has transparent pixels; read it with read_rgba, or in Python with alpha=True",
                    printable(state_->name)));
  }
  return colours_of(*frame, state_->frames);
}

std::optional<Array> VideoReader::read(const Device& device) {
  const std::optional<Array> frame = read_yuv(device);
  if (!frame) return std::nullopt;
  return yuv_to_rgb(*frame, info().size.width, info().size.height, info().format);
}

std::optional<Array> VideoReader::read_rgba(const Device& device) {
  const std::optional<Array> frame = state_->next(device);
  if (!frame) return std::nullopt;
  const auto [width, height] = info().size;
  const Array alpha = state_->frames.has_alpha
                          ? reshape(slice(*frame, {Slice{.start = -width * height}}), {height, width, 1})
                          : full({height, width, 1}, 255, DType::u8, device);
  return concatenate({yuv_to_rgb(colours_of(*frame, state_->frames), width, height, info().format), alpha}, 2);
}

}  // namespace isobit
