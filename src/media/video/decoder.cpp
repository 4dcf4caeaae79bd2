#include "media/video/decoder.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cmath>

#include "isobit/error.hpp"
#include "media/video/timing.hpp"
#include "media/video/y4m.hpp"

namespace isobit::video {
namespace {

constexpr int file_number = 3;
constexpr int times_number = 4;

std::int64_t whole_number(const Facts& facts, std::string_view name) {
  return std::llround(facts.number(name).value_or(0));
}

std::optional<YuvMatrix> stated_matrix(const Facts& video) {
  const std::string name = video.text("color_space");
  if (name == "bt709") return YuvMatrix::bt709;
  if (name == "bt2020nc") return YuvMatrix::bt2020;
  return name == "smpte170m" || name == "bt470bg" ? std::optional(YuvMatrix::bt601) : std::nullopt;
}

/// WebM keeps alpha beside the frames, where ffmpeg's own decoders do not look. Null for other video.
const char* alpha_decoder(const Facts& video) {
  if (video.text("alpha_mode") != "1") return nullptr;
  const std::string codec = video.text("codec_name");
  return codec == "vp9" ? "libvpx-vp9" : codec == "vp8" ? "libvpx" : nullptr;
}

/// How frames come from ffmpeg: in the least format of ours that holds the file's.
struct Delivery {
  explicit Delivery(const Probe& probe) {
    const Facts& video = *probe.video();
    const std::string stored = video.text("pix_fmt");
    const Facts pixels = named(probe.pixel_formats, stored);
    const bool is_rgb = pixels.text("rgb") == "1" || pixels.text("palette") == "1" || stored.starts_with("xyz");
    frames.size = {whole_number(video, "width"), whole_number(video, "height")};
    frames.has_alpha = pixels.text("alpha") == "1" || alpha_decoder(video) != nullptr;
    const std::int64_t bits = whole_number(pixels, "bit_depth");
    frames.depth = bits <= 8 ? 8 : bits <= 10 ? 10 : bits <= 12 && !frames.has_alpha ? 12 : 16;
    frames.format.layout = YuvLayout::i444;
    if (!is_rgb && pixels.text("nb_components") == "1") frames.format.layout = YuvLayout::mono;
    if (pixels.text("log2_chroma_w") == "1") {
      frames.format.layout = pixels.text("log2_chroma_h") == "1" ? YuvLayout::i420 : YuvLayout::i422;
    }
    frames.format.matrix = stated_matrix(video).value_or(customary_matrix(frames.size));

    const bool keeps_matrix = frames.format.layout == YuvLayout::mono ||
                              (!is_rgb && (video.text("color_space").empty() || stated_matrix(video)));
    format = pixel_format(frames);
    // JPEG's formats are the same planes in the full range.
    if (stored == "yuvj" + format.substr(3) && keeps_matrix) format = stored;
    if (stored == format && keeps_matrix && !frames.has_alpha) return;
    const std::string_view matrix = yuv_name(frames.format.matrix);
    conversion = fmt::format("scale=in_color_matrix={}:out_color_matrix={}:out_range=tv:flags=bicubic+accurate_rnd,",
                             keeps_matrix ? matrix : "auto", matrix);
  }

  Description frames;
  /// ffmpeg's name for it.
  std::string format;
  /// A filter and its comma, or nothing.
  std::string conversion;
};

/// Filters that print each frame's time, in microseconds, before the frame itself comes.
std::string timekeeping() {
  return fmt::format("settb=AVTB,metadata=delete,metadata=add:key=k:value=1,metadata=print:direct=1:file='pipe\\:{}',",
                     times_number);
}

/// Filters that bring later frames to the size of the first, between black bars if their shape differs.
std::string fitting(const Description& first) {
  const auto [width, height] = first.size;
  const std::string options =
      fmt::format("out_range={}:interl={}:flags=bicubic+accurate_rnd",
                  first.format.range == YuvRange::full ? "pc" : "tv", int{first.is_interlaced()});
  // `pad` would cut an odd length.
  if (width % 2 != 0 || height % 2 != 0) return fmt::format("scale={}:{}:{}", width, height, options);
  const double shape = value_of(first.pixel_aspect) * static_cast<double>(width) / static_cast<double>(height);
  return fmt::format(
      "scale=w='if(lt(dar,0.97*{2}),2*ceil({0}*dar/{2}/2),{0})':h='if(gt(0.97*dar,{2}),2*ceil({1}*{2}/dar/2),{1})':{3},"
      "pad={0}:{1}:-1:-1",
      width, height, shape, options);
}

/// What ffmpeg makes of an upright, progressive file, as far as `fitting` looks.
Description likely_frames(const Delivery& delivery, const Facts& video) {
  Description frames = delivery.frames;
  if (delivery.conversion.empty() && video.text("color_range") == "pc") frames.format.range = YuvRange::full;
  frames.pixel_aspect = parse_ratio(video.text("sample_aspect_ratio"), ':').value_or(VideoRatio{});
  return frames;
}

Arguments every_frame(const Delivery& delivery, const Description& first) {
  // The frames are numbered anew, since ffmpeg complains of two that fall on one tick of its clock.
  return {"-vf",
          fmt::format("{0}{1}format={2},{3},format={2}", timekeeping(), delivery.conversion, delivery.format,
                      fitting(first)),
          "-bsf:v",
          "setts=ts=N",
          "-f",
          "rawvideo"};
}

Arguments first_frame(const Delivery& delivery) {
  std::string without_alpha = delivery.format;
  if (delivery.frames.has_alpha) without_alpha.erase(3, 1);
  return {"-vf",         delivery.conversion + "format=" + without_alpha, "-frames:v", "1", "-strict", "-1", "-f",
          "yuv4mpegpipe"};
}

}  // namespace

Decoder::Run::Run(const Probe& probe, const Arguments& output, const Waiting& waiting) {
  // With the file's own times, which the sound has too.
  Arguments arguments{"-nostdin", "-xerror", "-copyts", "-max_pixels", std::to_string(2 * max_frame_pixels)};
  if (const char* codec = alpha_decoder(*probe.video())) append(arguments, {"-c:v", codec});
  append(arguments, input_arguments(file_number));
  append(arguments, {"-map", "0:" + probe.video()->text("index"), "-flush_packets", "1"});
  append(arguments, each_frame_once(&probe, waiting));
  append(arguments, output);
  arguments.emplace_back("pipe:1");
  Channel for_frames;
  Channel for_times;
  ffmpeg.emplace(
      "ffmpeg", arguments,
      std::map<int, const Descriptor*>{
          {STDOUT_FILENO, &for_frames.theirs}, {file_number, &probe.file}, {times_number, &for_times.theirs}},
      waiting);
  const auto explain_end = [this] {
    ffmpeg->wait();
    ffmpeg->check_log();
  };
  frames.emplace(std::move(for_frames.ours), waiting, explain_end);
  times.emplace(std::move(for_times.ours), waiting, explain_end);
}

// ffmpeg's programs are slow to start, so they run two at a time.
Decoder::Decoder(Descriptor file, const Waiting& waiting) {
  PacketListing packets(file, waiting);
  const auto probe = std::make_shared<const Probe>(std::move(file), waiting);
  if (probe->video() == nullptr) throw IoError("the file holds no video");
  const Facts& video = *probe->video();
  const Delivery delivery(*probe);
  if (delivery.frames.size.width == 0 || delivery.frames.size.height == 0) {
    throw IoError(fmt::format("ffmpeg finds no frame size: the video is damaged, or past the limit of {} pixels",
                              max_frame_pixels));
  }
  check_frame_size(delivery.frames.size);

  // Only a decoded frame tells what ffmpeg makes of the file's rotation, cropping and fields. The whole video starts
  // on a guess meanwhile, and starts again if that was wrong.
  Run trial(*probe, first_frame(delivery), waiting);
  const Arguments guess = every_frame(delivery, likely_frames(delivery, video));
  run_ = std::make_unique<Run>(*probe, guess, waiting);
  if (trial.frames->is_at_end()) throw IoError("ffmpeg gave no frames");
  description_ = read_y4m_header(*trial.frames);
  if (const Arguments right = every_frame(delivery, description_); right != guess)
    run_ = std::make_unique<Run>(*probe, right, waiting);

  const Timing timing = packets.timing(video, description_.frame_rate, description_.is_interlaced());
  description_.frame_rate = timing.rate;
  description_.pace = timing.pace;
  description_.frames = timing.frames;
  description_.format.matrix = delivery.frames.format.matrix;
  if (description_.depth > 8 && video.text("chroma_location") == "topleft") {
    description_.format.siting = ChromaSiting::top_left;
  }
  description_.has_alpha = delivery.frames.has_alpha;
  description_.primaries = video.text("color_primaries");
  description_.transfer = video.text("color_transfer");
  description_.origin = probe;
  description_.has_sound = probe->has_sound();
}

bool Decoder::read(std::span<std::byte> frame, std::int64_t number) {
  const std::size_t found = run_->frames->read(frame);
  run_->ffmpeg->check_log();
  if (found == 0) return false;
  if (found < frame.size()) throw IoError(fmt::format("ffmpeg ended in the middle of frame {}", number));

  const std::string what = fmt::format("ffmpeg's time for frame {}", number);
  const Facts stamp = read_stamp(run_->times->read_line(what));
  run_->times->read_line(what);
  // ffmpeg builds its filters anew for such a frame, and they count from 0 again.
  has_changed_ = has_changed_ || (number > 1 && stamp.number("frame") == 0);
  const std::optional<double> microseconds = stamp.number("pts");
  if (number == 1) {
    first_time_ = microseconds.value_or(0);
  } else {
    time_ = microseconds ? (*microseconds - first_time_) / 1e6 : time_ + 1 / value_of(description_.frame_rate);
  }
  return true;
}

}  // namespace isobit::video
