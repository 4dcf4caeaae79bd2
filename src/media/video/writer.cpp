#include <fmt/format.h>

#include <cmath>

#include "base/shape.hpp"
#include "io/file_error.hpp"
#include "isobit/creation.hpp"
#include "isobit/image.hpp"
#include "isobit/joining.hpp"
#include "isobit/reductions.hpp"
#include "isobit/views.hpp"
#include "media/unit_range.hpp"
#include "media/video/probe.hpp"
#include "media/video/sink.hpp"
#include "media/video/source.hpp"
#include "media/video/transform.hpp"

namespace isobit {

using namespace video;

namespace {

bool has_alpha(const Array& picture) {
  return picture.ndim() == 3 && (picture.shape()[2] == 2 || picture.shape()[2] == 4);
}

Array frame_of(const Array& picture, const Description& output, bool may_drop_alpha) {
  if (!has_alpha(picture) && !output.has_alpha) return rgb_to_yuv(picture, output.format);
  const Array alpha = has_alpha(picture)
                          ? convert_image(slice(picture, {Ellipsis{}, -1}), DType::u8)
                          : full({output.size.height, output.size.width}, 255, DType::u8, picture.device());
  if (!output.has_alpha && min(alpha).item<std::uint8_t>() == 255) return rgb_to_yuv(picture, output.format);
  if (!output.has_alpha && !may_drop_alpha) {
    throw ValueError(
        "a frame has transparent pixels, which only .webm holds, and only if its first frame has alpha too. Drop alpha "
        "in "
        "the options to lay them on black, or pass the colour channels alone");
  }
  // Chroma is halved only afterwards, by the weights of alpha.
  Description whole = output;
  whole.has_alpha = true;
  whole.format.layout = YuvLayout::i444;
  return transform_between(whole, output, 0)(concatenate({rgb_to_yuv(picture, whole.format), alpha}, std::nullopt));
}

}  // namespace

struct VideoWriter::State {
  State(const std::filesystem::path& path, VideoOptions its_options)
      : name(path), options(std::move(its_options)), kind(path, options), sink(std::in_place, path, kind, 0) {}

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

  [[nodiscard]] Description plan(FrameSize size, bool with_alpha) const {
    check_settings({.size = size});
    Description pictures;
    pictures.size = options.output.size.value_or(size);
    pictures.frame_rate = reduced(options.output.frame_rate.value_or(pictures.frame_rate));
    pictures.pace = times ? Pace::uneven : Pace::even;
    pictures.format.matrix = customary_matrix(pictures.size);
    pictures.primaries = pictures.transfer = "bt709";
    pictures.has_alpha = with_alpha;
    pictures.origin = sound;
    pictures.has_sound = sound != nullptr;
    pictures.takes_sound_alone = true;
    return naming_errors(name, [&] { return kind.plan(pictures, true, options); });
  }

  void check_time(std::optional<double> time) const {
    if (output && time.has_value() != times.has_value()) throw ValueError("either every frame has a time, or none");
    if (time && (!std::isfinite(*time) || (output && times && *time < times->last))) {
      throw ValueError(fmt::format("a frame's time is {}, but must be finite, and not before the last frame's", *time));
    }
  }

  struct Times {
    double first;
    double last;
  };

  std::string name;
  VideoOptions options;
  OutputKind kind;
  std::optional<FrameSink> sink;
  std::shared_ptr<const Probe> sound;
  std::optional<Times> times;
  /// Set by the first frame.
  std::optional<Description> output;
  std::vector<std::byte> frame;
};

VideoWriter::VideoWriter(const std::filesystem::path& path, const VideoOptions& options,
                         const std::optional<std::filesystem::path>& sound_from)
    : state_(std::make_unique<State>(path, options)) {
  if (!sound_from) return;
  refuse_to_replace(*sound_from, path);
  const auto probe = naming_errors(sound_from->string(), [&] {
    return std::make_shared<const Probe>(open_input(*sound_from, {}).into_file(), Waiting{});
  });
  if (probe->has_sound()) {
    state_->sound = probe;
  } else {
    note(options.on_note, printable(sound_from->string()) + " holds no sound");
  }
}

VideoWriter::VideoWriter(VideoWriter&&) noexcept = default;
VideoWriter& VideoWriter::operator=(VideoWriter&&) noexcept = default;
VideoWriter::~VideoWriter() = default;

void VideoWriter::write(const Array& picture, std::optional<double> time) {
  State& state = *state_;
  state.open_sink();
  if (picture.ndim() != 2 && picture.ndim() != 3) {
    throw ShapeError(fmt::format("a frame has shape {}, but must be (height, width, channels) or (height, width)",
                                 shape_text(picture.shape())));
  }
  const FrameSize size{picture.shape()[1], picture.shape()[0]};
  check_unit_range("VideoWriter", picture);
  state.check_time(time);
  if (!state.output) state.times = time ? std::optional(State::Times{*time, *time}) : std::nullopt;
  const Description output = state.output ? *state.output : state.plan(size, has_alpha(picture));
  if (size != output.size) {
    throw ShapeError(fmt::format("a frame is {}, but the video is {}", size_text(size), size_text(output.size)));
  }
  state.frame.resize(output.frame_bytes());
  frame_of(picture, output, state.options.drop.alpha).to_bytes(state.frame, DType::u8);
  state.closing_on_failure([&](FrameSink& sink) {
    if (!state.output) sink.start(state.output.emplace(output), state.options, {});
    if (time && state.times) state.times->last = *time;
    sink.write(state.frame, state.times ? state.times->last - state.times->first : 0);
  });
}

VideoReport VideoWriter::finish() {
  VideoReport report = state_->closing_on_failure([](FrameSink& sink) { return sink.finish(); });
  state_->sink.reset();
  return report;
}

}  // namespace isobit
