#include "media/video/decoder.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "isobit/error.hpp"
#include "isobit/print.hpp"
#include "media/video/probe.hpp"
#include "media/video/y4m.hpp"

namespace isobit::video {
namespace {

double value_of(VideoRatio ratio) {
  return static_cast<double>(ratio.numerator) / static_cast<double>(ratio.denominator);
}

bool is_close(double a, double b) { return std::abs(a - b) < 0.01 * b; }

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

VideoRatio chosen_rate(const Facts& video, const VideoNotes& on_note) {
  const std::optional<VideoRatio> base = parse_ratio(video.text("r_frame_rate"), '/');
  const std::optional<VideoRatio> mean = parse_ratio(video.text("avg_frame_rate"), '/');
  if (!base || !mean) return base.value_or(mean.value_or(VideoRatio{25, 1}));
  if (is_close(value_of(*base), value_of(*mean))) return *base;
  // The base rate of interlaced video counts fields.
  if (is_close(value_of(*base), 2 * value_of(*mean))) return *mean;
  // That of uneven frames may be no more than the tick of their clock.
  const VideoRatio rate = value_of(*base) > 240 ? *mean : *base;
  note(on_note, fmt::format("the frame rate varies; frames are repeated or dropped to make it {:.5g}", value_of(rate)));
  return rate;
}

std::optional<YuvMatrix> stated_matrix(const Facts& video) {
  const std::string name = video.text("color_space");
  if (name == "bt709") return YuvMatrix::bt709;
  return name == "smpte170m" || name == "bt470bg" ? std::optional(YuvMatrix::bt601) : std::nullopt;
}

/// The filter that brings frames to a format of ours. Empty if they have one.
std::string conversion(const Facts& video, YuvMatrix matrix, const VideoNotes& on_note) {
  const std::string pixels = video.text("pix_fmt");
  const std::string space = video.text("color_space");
  const bool is_yuv = pixels.starts_with("yuv") || pixels.starts_with("nv") || pixels.starts_with("gray") ||
                      is_among(pixels, {"yuyv422", "uyvy422"});
  const bool keeps_matrix = is_yuv && (space.empty() || stated_matrix(video));
  if (keeps_matrix && is_among(pixels, {"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p", "gray"})) {
    return "";
  }
  const bool is_halved = pixels.find("420") != std::string::npos || pixels.starts_with("nv");
  const std::string_view name = yuv_name(matrix);
  note(on_note, fmt::format("ffmpeg converts the frames from {}{}{} to 8-bit {} {}", printable(pixels),
                            space.empty() ? "" : " ", printable(space), is_halved ? "i420" : "i444", name));
  return fmt::format(",scale=in_color_matrix={}:out_color_matrix={}:out_range=tv:flags=bicubic+accurate_rnd,format={}",
                     keeps_matrix ? name : "auto", name, is_halved ? "yuv420p" : "yuv444p");
}

void note_streams_left_out(const Probe& probe, const VideoNotes& on_note) {
  for (const Facts& stream : probe.streams) {
    const std::string kind = stream.text("codec_type");
    if (&stream == probe.video() || !is_among(kind, {"video", "subtitle"})) continue;
    note(on_note, fmt::format("stream {} ({}, {}) is left out", printable(stream.text("index")), kind,
                              printable(stream.text("codec_name"))));
  }
}

std::int64_t whole_number(const Facts& facts, std::string_view name) {
  return std::llround(facts.number(name).value_or(0));
}

}  // namespace

Decoder::Decoder(Descriptor file, const VideoNotes& on_note, const Waiting& waiting) {
  const Probe probe(std::move(file), waiting);
  if (probe.video() == nullptr) throw IoError("the file holds no video");
  const Facts& video = *probe.video();
  const FrameSize stored{whole_number(video, "width"), whole_number(video, "height")};
  if (stored.width == 0 || stored.height == 0) {
    throw IoError(fmt::format("ffmpeg finds no frame size: the video is damaged, or past the limit of {} pixels",
                              max_frame_pixels));
  }
  check_frame_size(stored);
  note_streams_left_out(probe, on_note);
  const VideoRatio rate = chosen_rate(video, on_note);
  const YuvMatrix matrix = stated_matrix(video).value_or(customary_matrix(stored));
  const std::string filter = conversion(video, matrix, on_note);

  Arguments arguments{"-nostdin", "-xerror", "-max_pixels", std::to_string(2 * max_frame_pixels)};
  append(arguments, input_arguments(3));
  // A picture that starts after the sound would have its first frame repeated.
  append(arguments, {"-map", fmt::format("0:{}", whole_number(video, "index")), "-vf", "setpts=PTS-STARTPTS" + filter,
                     "-r", fmt::format("{}/{}", rate.numerator, rate.denominator), "-f", "yuv4mpegpipe", "pipe:1"});
  {
    Channel channel;
    ffmpeg_.emplace("ffmpeg", arguments,
                    std::map<int, const Descriptor*>{{STDOUT_FILENO, &channel.theirs}, {3, probe.file.get()}}, waiting);
    stream_.emplace(std::move(channel.ours), waiting, [this] {
      ffmpeg_->wait();
      ffmpeg_->check_log();
    });
  }
  if (stream_->is_at_end()) throw IoError("ffmpeg gave no frames");
  const Y4mHeader header = read_y4m_header(*stream_);

  description_ = header.description;
  description_.format.matrix = matrix;
  description_.primaries = video.text("color_primaries");
  description_.transfer = video.text("color_transfer");
  description_.sound = probe.sound();
  description_.has_sound = !description_.sound.codecs.empty();
  if (const auto seconds = video.number("duration") ? video.number("duration") : probe.container.number("duration")) {
    description_.frames = std::llround(std::clamp(*seconds * value_of(rate), 1.0, 1e15));
  }
  stated_ = {.frame_rate = description_.frame_rate,
             .matrix = filter.empty() ? stated_matrix(video) : matrix,
             // A codec that does not say means the limited range.
             .range = description_.format.range};
}

bool Decoder::read(std::span<std::byte> frame, std::int64_t number) {
  const bool found = read_y4m_frame(*stream_, frame, number);
  ffmpeg_->check_log();
  return found;
}

}  // namespace isobit::video
