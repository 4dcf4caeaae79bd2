#include "media/video/encoder.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "io/file_error.hpp"
#include "media/video/byte_stream.hpp"

namespace isobit::video {
namespace {

constexpr std::string_view mp4_sound = " aac mp3 ac3 eac3 alac ";
constexpr auto known_containers = std::to_array<Container>({
    {".mp4", "mp4", mp4_sound, "aac"},
    {".m4v", "mp4", mp4_sound, "aac"},
    {".mov", "mov", " aac mp3 ac3 eac3 alac pcm_s16le pcm_s24le pcm_s16be pcm_s24be ", "aac"},
    {".mkv", "matroska", " aac mp2 mp3 ac3 eac3 dts alac flac opus vorbis pcm_s16le pcm_s24le ", "aac"},
    {".webm", "webm", " opus vorbis ", "libopus"},
    {".avi", "avi", " mp3 ac3 pcm_s16le ", "ac3"},
    {".ts", "mpegts", " aac mp2 mp3 ac3 eac3 ", "aac"},
    {".flv", "flv", " aac ", "aac"},
    {".h264", "h264", "", ""},
    {".264", "h264", "", ""},
});

constexpr const char* nvenc = "h264_nvenc";
constexpr int output_number = 3;
constexpr int sound_number = 4;

Arguments codec_arguments(const std::string& name, int crf) {
  // NVENC takes a quality of 0 for "choose one".
  if (name == nvenc) return {"-c:v", name, "-rc", "vbr", "-cq", std::to_string(std::max(crf, 1)), "-b:v", "0"};
  if (name == "libx264") return {"-c:v", name, "-crf", std::to_string(crf)};
  return {"-c:v", name, "-crf", std::to_string(crf), "-b:v", "0", "-row-mt", "1", "-cpu-used", "4"};
}

std::string chosen_encoder(const Container& container, FrameSize size, const VideoOptions& options,
                           const Waiting& waiting) {
  if (container.muxer == "webm") {
    if (options.encoder == VideoEncoder::nvenc) throw IoError("NVENC cannot write WebM's VP9; use .mp4 or .mkv");
    return "libvpx-vp9";
  }
  if (size.width % 2 != 0 || size.height % 2 != 0) {
    throw IoError(fmt::format("H.264 needs an even width and height, not {}; choose a size such as {}", size_text(size),
                              size_text({size.width + size.width % 2, size.height + size.height % 2})));
  }
  if (options.encoder == VideoEncoder::software) return "libx264";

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

/// `name` if ffmpeg's options spell it as ffprobe does.
std::string_view if_known(std::string_view name, std::string_view known, std::string_view otherwise) {
  return known.find(fmt::format(" {} ", name)) != std::string_view::npos && !name.empty() ? name : otherwise;
}

Arguments colour_arguments(const Description& description) {
  const YuvFormat& format = description.format;
  const std::string matrix = format.matrix == YuvMatrix::bt709 ? "bt709" : "smpte170m";
  const std::string range = format.range == YuvRange::full ? "pc" : "tv";
  const std::string primaries(if_known(description.primaries, " bt709 bt470bg smpte170m bt2020 smpte432 ", matrix));
  const std::string transfer(
      if_known(description.transfer, " bt709 smpte170m iec61966-2-1 bt2020-10 smpte2084 arib-std-b67 ", matrix));
  constexpr std::array sitings{"left", "center", "topleft"};
  // The frames are labelled as well as the stream, or a newer ffmpeg would convert from one to the other.
  const std::string labels = fmt::format("setparams=range={}:colorspace={}:color_primaries={}:color_trc={}", range,
                                         matrix, primaries, transfer);
  Arguments arguments{"-vf", labels, "-color_range", range, "-colorspace", matrix};
  append(arguments, {"-color_primaries", primaries, "-color_trc", transfer});
  append(arguments, {"-chroma_sample_location", sitings.at(static_cast<std::size_t>(format.siting))});
  return arguments;
}

Arguments sound_arguments(const Container& container, const Sound& sound, const VideoNotes& on_note) {
  // With the file's own times, less that of the first frame, the sound keeps its place against the picture.
  // A microsecond more, since ffmpeg "corrects" an offset that equals the start of a transport stream.
  Arguments arguments{"-copyts", "-itsoffset", fmt::format("{:.6f}", -sound.start - 1e-6)};
  append(arguments, input_arguments(sound_number));
  append(arguments, {"-map", "0:v", "-map", "1:a"});
  for (std::size_t track = 0; track < sound.codecs.size(); ++track) {
    const std::string& codec = sound.codecs[track];
    const bool fits = !if_known(codec, container.sound_codecs, "").empty();
    append(arguments, {fmt::format("-c:a:{}", track), fits ? "copy" : std::string(container.sound_encoder)});
    if (fits) continue;
    // It refuses other arrangements of the speakers, such as AC-3's usual one.
    if (container.sound_encoder == "libopus") {
      append(arguments, {fmt::format("-filter:a:{}", track), "aformat=channel_layouts=mono|stereo|quad|5.1|7.1"});
    }
    note(on_note, fmt::format("the {} sound is encoded again with {}, to suit {}", printable(codec),
                              container.sound_encoder, container.ending));
  }
  return arguments;
}

}  // namespace

std::span<const Container> containers() { return known_containers; }

const Container* container_of(std::string_view ending) {
  const auto* found = std::ranges::find(known_containers, ending, &Container::ending);
  return found == known_containers.end() ? nullptr : found;
}

Encoder::Encoder(const Container& container, const Description& description, const VideoOptions& options,
                 const Descriptor& output, const Waiting& waiting)
    : name_(chosen_encoder(container, description.size, options, waiting)), waiting_(waiting) {
  Channel channel;
  std::map<int, const Descriptor*> files{{STDIN_FILENO, &channel.theirs}, {output_number, &output}};
  // It reports its progress when it ends, and otherwise so seldom that the reports do not pile up.
  Arguments arguments{"-nostdin", "-y", "-nostats", "-progress", "pipe:1", "-stats_period", "86400"};
  append(arguments, {"-protocol_whitelist", "pipe", "-f", "yuv4mpegpipe", "-i", "pipe:0"});
  if (description.has_sound) {
    files[sound_number] = description.sound.file.get();
    append(arguments, sound_arguments(container, description.sound, options.on_note));
  }
  append(arguments, codec_arguments(name_, options.crf));
  append(arguments, colour_arguments(description));

  struct stat status{};
  const bool can_seek = ::fstat(output.number(), &status) == 0 && S_ISREG(status.st_mode);
  if (container.muxer == "mp4" || container.muxer == "mov") {
    append(arguments, {"-movflags", can_seek ? "+faststart" : "+frag_keyframe+empty_moov"});
  }
  append(arguments, {"-f", std::string(container.muxer),
                     can_seek ? inherited_file(output_number) : fmt::format("pipe:{}", output_number)});
  ffmpeg_.emplace("ffmpeg", arguments, files, waiting);
  input_ = std::move(channel.ours);
}

void Encoder::write(std::span<const std::byte> bytes) {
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
