#include <fmt/format.h>

#include "base/shape.hpp"
#include "io/file_error.hpp"
#include "media/video/probe.hpp"
#include "media/video/sink.hpp"
#include "media/video/source.hpp"

namespace isobit {

using namespace video;

struct VideoReader::State {
  State(const std::filesystem::path& path, const VideoSettings& settings, const VideoNotes& on_note)
      : source(path, settings, {}, on_note, {}), frame(source.description().frame_bytes()) {}

  FrameSource source;
  std::vector<std::byte> frame;
};

VideoReader::VideoReader(const std::filesystem::path& path, const VideoSettings& settings, const VideoNotes& on_note)
    : state_(std::make_unique<State>(path, settings, on_note)) {}
VideoReader::VideoReader(VideoReader&&) noexcept = default;
VideoReader& VideoReader::operator=(VideoReader&&) noexcept = default;
VideoReader::~VideoReader() = default;

const VideoInfo& VideoReader::info() const { return state_->source.description(); }

std::optional<Array> VideoReader::read_yuv(const Device& device) {
  if (!state_->source.read(state_->frame)) return std::nullopt;
  return from_bytes(state_->frame, {std::ssize(state_->frame)}, DType::u8, device);
}

std::optional<Array> VideoReader::read(const Device& device) {
  const std::optional<Array> frame = read_yuv(device);
  if (!frame) return std::nullopt;
  return yuv_to_rgb(*frame, info().size.width, info().size.height, info().format);
}

struct VideoWriter::State {
  State(const std::filesystem::path& path, VideoOptions its_options)
      : options(std::move(its_options)), kind(path, options), sink(std::in_place, path, kind, 0) {}

  FrameSink& open_sink() {
    if (!sink) throw ValueError("this video is closed: it has been finished, or writing it has failed");
    return *sink;
  }

  /// A file that has missed part of a frame must never appear.
  template <class Work>
  auto closing_on_failure(const Work& work) {
    try {
      return work(open_sink());
    } catch (...) {
      sink.reset();
      throw;
    }
  }

  [[nodiscard]] Description plan(FrameSize size) const {
    check_settings({.size = size});
    Description pictures;
    pictures.size = options.output.size.value_or(size);
    pictures.frame_rate = reduced(options.output.frame_rate.value_or(pictures.frame_rate));
    pictures.format.matrix = customary_matrix(pictures.size);
    pictures.sound = sound;
    pictures.has_sound = !sound.codecs.empty();
    return kind.plan(pictures, true, options);
  }

  VideoOptions options;
  OutputKind kind;
  std::optional<FrameSink> sink;
  Sound sound;
  /// Set by the first frame.
  std::optional<Description> output;
  std::vector<std::byte> frame;
};

VideoWriter::VideoWriter(const std::filesystem::path& path, const VideoOptions& options,
                         const std::optional<std::filesystem::path>& sound_from)
    : state_(std::make_unique<State>(path, options)) {
  if (!sound_from) return;
  naming_errors(sound_from->string(),
                [&] { state_->sound = Probe(open_input(*sound_from, {}).into_file(), {}).sound(); });
  if (state_->sound.codecs.empty()) note(options.on_note, printable(sound_from->string()) + " holds no sound");
}

VideoWriter::VideoWriter(VideoWriter&&) noexcept = default;
VideoWriter& VideoWriter::operator=(VideoWriter&&) noexcept = default;
VideoWriter::~VideoWriter() = default;

void VideoWriter::write(const Array& picture) {
  State& state = *state_;
  state.open_sink();
  if (picture.ndim() != 2 && picture.ndim() != 3) {
    throw ShapeError(fmt::format("a frame has shape {}, but must be (height, width, channels) or (height, width)",
                                 shape_text(picture.shape())));
  }
  const FrameSize size{picture.shape()[1], picture.shape()[0]};
  const Description output = state.output ? *state.output : state.plan(size);
  if (size != output.size) {
    throw ShapeError(fmt::format("a frame is {}, but the video is {}", size_text(size), size_text(output.size)));
  }
  state.frame.resize(output.frame_bytes());
  rgb_to_yuv(picture, output.format).to_bytes(state.frame, DType::u8);
  state.closing_on_failure([&](FrameSink& sink) {
    if (!state.output) sink.start(state.output.emplace(output), state.options, {});
    sink.write(state.frame);
  });
}

VideoReport VideoWriter::finish() {
  VideoReport report = state_->closing_on_failure([](FrameSink& sink) { return sink.finish(); });
  state_->sink.reset();
  return report;
}

}  // namespace isobit
