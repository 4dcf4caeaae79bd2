#include "media/video/probe.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <sstream>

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

std::string Facts::text(std::string_view name) const {
  const auto found = fields.find(name);
  return found == fields.end() || found->second == "N/A" || found->second == "unknown" ? "" : found->second;
}

std::optional<double> Facts::number(std::string_view name) const {
  const std::string digits = text(name);
  double value = 0;
  const auto result = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return result.ec == std::errc() && std::abs(value) < 1e15 ? std::optional(value) : std::nullopt;
}

Probe::Probe(Descriptor its_file, const Waiting& waiting) : file(std::make_shared<Descriptor>(std::move(its_file))) {
  Arguments arguments{"-of", "flat", "-show_entries", entries, "-max_pixels", std::to_string(2 * max_frame_pixels)};
  append(arguments, input_arguments(3));
  FfmpegProcess ffprobe("ffprobe", arguments, {{3, file.get()}}, waiting);
  ffprobe.wait();

  // Lines such as streams.stream.0.codec_name="h264". Each stream starts with its index.
  std::istringstream lines(ffprobe.output());
  for (std::string line; std::getline(lines, line);) {
    std::erase(line, '"');
    const std::size_t equals = line.find('=');
    if (equals == std::string::npos) continue;
    const std::size_t start = line.rfind('.', equals) + 1;
    const std::string name = line.substr(start, equals - start);
    const bool of_stream = line.starts_with("streams.stream.");
    if (of_stream && name == "index") streams.emplace_back();
    if (of_stream && !streams.empty()) streams.back().fields[name] = line.substr(equals + 1);
    if (line.starts_with("format.")) container.fields[name] = line.substr(equals + 1);
  }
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
