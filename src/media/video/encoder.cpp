#include "media/video/encoder.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "io/file_error.hpp"
#include "media/video/byte_stream.hpp"
#include "media/video/companions.hpp"
#include "media/video/probe.hpp"
#include "media/video/timed_frames.hpp"

namespace isobit::video {
namespace {

constexpr const char* nvenc = "h264_nvenc";
constexpr int output_number = 3;
constexpr int origin_number = 4;

Arguments codec_arguments(const std::string& name, int crf) {
  // NVENC takes a quality of 0 for "choose one".
  if (name == nvenc) return {"-c:0", name, "-rc", "vbr", "-cq", std::to_string(std::max(crf, 1)), "-b:0", "0"};
  if (name == "libx264") return {"-c:0", name, "-crf", std::to_string(crf)};
  return {"-c:0", name, "-crf", std::to_string(crf), "-b:0", "0", "-row-mt", "1", "-cpu-used", "4"};
}

std::string chosen_encoder(const Container& container, const Description& description, const VideoOptions& options,
                           const Waiting& waiting) {
  const FrameSize size = description.size;
  if (container.muxer == "webm") {
    if (options.encoder == VideoEncoder::nvenc) throw IoError("NVENC cannot write WebM's VP9; use .mp4 or .mkv");
    return "libvpx-vp9";
  }
  if (size.width % 2 != 0 || size.height % 2 != 0) {
    throw IoError(fmt::format("H.264 needs an even width and height, not {}; choose a size such as {}", size_text(size),
                              size_text({size.width + size.width % 2, size.height + size.height % 2})));
  }
  if (options.encoder == VideoEncoder::nvenc && description.depth > 8) {
    throw IoError("NVENC writes H.264 of 8 bits, and the video has more; encode in software, or " +
                  how_to_drop("depth"));
  }
  const bool suits_nvenc = description.depth == 8 && !description.is_interlaced();
  if (options.encoder == VideoEncoder::software || (options.encoder == VideoEncoder::automatic && !suits_nvenc))
    return "libx264";

  // Only a trial tells: it takes the right build of ffmpeg, the driver's library, a free unit and a size that suits it.
  Arguments arguments{"-nostdin", "-f", "lavfi", "-i", "color=size=" + size_text(size), "-frames:v", "1"};
  append(arguments, codec_arguments(nvenc, options.crf));
  append(arguments, {"-f", "null", "-"});
  FfmpegProcess trial("ffmpeg", arguments, {}, waiting);
  try {
    trial.wait();
    return nvenc;
  } catch (const IoError& error) {
    const std::string reason = fmt::format("NVENC is not usable ({})", error.what());
    if (options.encoder == VideoEncoder::nvenc) throw IoError(reason + ". `isobit doctor` may say more");
    note(options.on_note, reason + ", so libx264 encodes in software");
    return "libx264";
  }
}

/// What the frames are: their colours, fields and shape.
Arguments label_arguments(const Description& description, bool keeps_fields) {
  const YuvFormat& format = description.format;
  const std::string matrix = std::array{"smpte170m", "bt709", "bt2020nc"}.at(static_cast<std::size_t>(format.matrix));
  const std::string range = format.range == YuvRange::full ? "pc" : "tv";
  const char* fields = description.interlacing == 't' ? "tff" : description.interlacing == 'b' ? "bff" : "prog";
  // The frames are labelled as well as the stream, or a newer ffmpeg would convert from one to the other.
  std::string filters =
      fmt::format("setsar=r={}/{}:max=65535,setparams=field_mode={}:range={}:colorspace={}",
                  description.pixel_aspect.numerator, description.pixel_aspect.denominator, fields, range, matrix);
  for (const auto& [option, name] :
       {std::pair("color_primaries", description.primaries), {"color_trc", description.transfer}}) {
    if (!name.empty() && name != "reserved") filters += fmt::format(":{}={}", option, name);
  }
  if (description.is_interlaced() && !keeps_fields) filters += ",yadif";
  constexpr std::array sitings{"left", "center", "topleft"};
  return {"-filter:0",
          filters,
          "-color_range:0",
          range,
          "-colorspace:0",
          matrix,
          "-chroma_sample_location:0",
          sitings.at(static_cast<std::size_t>(format.siting))};
}

Arguments frame_input_arguments(const Description& description) {
  Arguments arguments{"-protocol_whitelist", "pipe", "-f"};
  if (description.pace == Pace::uneven) {
    arguments.emplace_back("matroska");
  } else {
    append(arguments,
           {"rawvideo", "-pixel_format", pixel_format(description), "-video_size", size_text(description.size),
            "-framerate", fmt::format("{}/{}", description.frame_rate.numerator, description.frame_rate.denominator)});
  }
  append(arguments, {"-i", "pipe:0"});
  return arguments;
}

int clock_of(const Container& container) {
  // AVI stores an empty frame for every tick that has none.
  return container.muxer == "avi" ? 600 : 90000;
}

std::string quicktime_flags(const Description& description, bool can_seek) {
  // Phones name their tags freely, which takes a kind of list that older players do not read.
  const bool has_free_tags = description.origin && !description.takes_sound_alone &&
                             (description.origin->container.fields.contains("com_apple_quicktime_make") ||
                              description.origin->container.fields.contains("com_android_version"));
  return std::string(can_seek ? "+faststart" : "+frag_keyframe+empty_moov") +
         (has_free_tags ? "+use_metadata_tags" : "");
}

}  // namespace

Encoder::Encoder(const Container& container, const Description& description, const VideoOptions& options,
                 const Descriptor& output, const Waiting& waiting)
    : name_(chosen_encoder(container, description, options, waiting)),
      speed_(description.speed()),
      ticks_per_second_(description.pace == Pace::uneven ? clock_of(container) : 0),
      waiting_(waiting) {
  Channel channel;
  std::map<int, const Descriptor*> files{{STDIN_FILENO, &channel.theirs}, {output_number, &output}};
  // It reports its progress when it ends, and otherwise so seldom that the reports do not pile up.
  Arguments arguments{"-nostdin", "-y", "-nostats", "-progress", "pipe:1", "-stats_period", "86400"};
  append(arguments, frame_input_arguments(description));
  if (description.origin && !container.is_bare()) {
    files[origin_number] = &description.origin->file;
    append(arguments, companion_arguments(container, description, origin_number, options, waiting));
  }
  append(arguments, codec_arguments(name_, options.crf));
  const bool keeps_fields = name_ == "libx264" && description.size.height % 4 == 0;
  append(arguments, label_arguments(description, keeps_fields));
  if (description.is_interlaced() && keeps_fields) append(arguments, {"-flags:0", "+ildct"});
  if (description.is_interlaced() && !keeps_fields) {
    note(options.on_note, "the video is deinterlaced, since only libx264 holds fields, at a height that 4 divides");
  }
  if (ticks_per_second_ > 0) {
    append(arguments, each_frame_once(description.origin.get(), waiting));
    // Containers misjudge the times of uneven frames that are stored out of order.
    append(arguments, {"-enc_time_base:0", fmt::format("1/{}", ticks_per_second_), "-bf:0", "0"});
  }

  struct stat status{};
  const bool can_seek = ::fstat(output.number(), &status) == 0 && S_ISREG(status.st_mode);
  if (container.is_quicktime()) append(arguments, {"-movflags", quicktime_flags(description, can_seek)});
  append(arguments, {"-f", std::string(container.muxer),
                     can_seek ? inherited_file(output_number) : fmt::format("pipe:{}", output_number)});
  ffmpeg_.emplace("ffmpeg", arguments, files, waiting);
  input_ = std::move(channel.ours);
  channel.theirs = {};
  if (ticks_per_second_ == 0) return;
  const std::string header = timed_header(description);
  send(std::as_bytes(std::span(header)));
}

void Encoder::write(std::span<const std::byte> frame, double time) {
  if (ticks_per_second_ > 0) {
    // No two frames may share a tick.
    last_tick_ =
        std::max<std::int64_t>(std::llround(std::clamp(time / speed_, 0.0, 1e9) * ticks_per_second_), last_tick_ + 1);
    const std::string header =
        timed_frame_header(std::llround(1e6 * static_cast<double>(last_tick_) / ticks_per_second_), frame.size());
    send(std::as_bytes(std::span(header)));
  }
  send(frame);
}

void Encoder::send(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::send(input_.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count >= 0) {
      bytes = bytes.subspan(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN || errno == EINTR) {
      await(input_, POLLOUT, waiting_);
    } else if (errno == EPIPE || errno == ECONNRESET) {
      ffmpeg_->wait();
      ffmpeg_->check_log();
      throw IoError("ffmpeg ended before the last frame");
    } else {
      throw_errno("cannot write to ffmpeg");
    }
  }
}

void Encoder::finish(std::int64_t frames) {
  ::shutdown(input_.number(), SHUT_WR);
  ffmpeg_->wait();
  ffmpeg_->check_log();
  const std::string reports = ffmpeg_->output();
  const std::string last = reports.substr(std::min(reports.rfind("frame="), reports.size()));
  if (!last.starts_with(fmt::format("frame={}\n", frames))) {
    throw IoError(fmt::format("ffmpeg ended without encoding the {} frames that it was given", frames));
  }
}

}  // namespace isobit::video

namespace isobit {

VideoEncoder video_encoder_from_name(std::string_view name) {
  if (name == "auto") return VideoEncoder::automatic;
  if (name == "nvenc") return VideoEncoder::nvenc;
  if (name == "software") return VideoEncoder::software;
  throw ValueError(fmt::format("'{}' is not an encoder; those are auto, nvenc, software", name));
}

}  // namespace isobit
