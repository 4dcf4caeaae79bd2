#include "media/video/probe.hpp"

#include <algorithm>

#include "media/video/ffmpeg_process.hpp"
#include "media/video/framing.hpp"

namespace isobit::video {
namespace {

// Numbers and ffmpeg's own names alone: none of these holds text from the file.
constexpr const char* entries =
    "stream=index,codec_type,codec_name,width,height,pix_fmt,color_space,color_range,color_primaries,color_transfer,"
    "r_frame_rate,avg_frame_rate,start_time,duration:stream_disposition=attached_pic:"
    "format=format_name,start_time,duration";

}  // namespace

Probe::Probe(Descriptor its_file, const Waiting& waiting) : file(std::make_shared<Descriptor>(std::move(its_file))) {
  Arguments arguments{"-of", "flat", "-show_entries", entries, "-max_pixels", std::to_string(2 * max_frame_pixels)};
  append(arguments, input_arguments(3));
  FfmpegProcess ffprobe("ffprobe", arguments, {{3, file.get()}}, waiting);
  ffprobe.wait();
  static_cast<Report&>(*this) = read_report(ffprobe.output());
  check_framing(*file, container.text("format_name"));
}

const Facts* Probe::video() const {
  const auto found = std::ranges::find_if(streams, [](const Facts& stream) {
    return stream.text("codec_type") == "video" && stream.text("attached_pic") != "1";
  });
  return found == streams.end() ? nullptr : &*found;
}

Sound Probe::sound() const {
  Sound sound{.file = file, .codecs = {}, .start = container.number("start_time").value_or(0)};
  if (const Facts* picture = video()) sound.start = picture->number("start_time").value_or(sound.start);
  for (const Facts& stream : streams) {
    if (stream.text("codec_type") == "audio") sound.codecs.push_back(stream.text("codec_name"));
  }
  return sound;
}

}  // namespace isobit::video
