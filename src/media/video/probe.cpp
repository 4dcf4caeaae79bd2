#include "media/video/probe.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "media/video/framing.hpp"

namespace isobit::video {
namespace {

constexpr const char* version_entries = "library_version=name,major";

// The flat format escapes the line breaks of tags, which are all that holds text from the file. The section
// `component` may not be named: frames have one too, and ffprobe would decode them all.
constexpr const char* file_entries =
    "stream=index,codec_type,codec_name,width,height,pix_fmt,color_space,color_primaries,color_transfer,"
    "chroma_location,color_range,sample_aspect_ratio,r_frame_rate,avg_frame_rate,start_time,duration:"
    "stream_disposition=attached_pic,timed_thumbnails:stream_tags=alpha_mode:"
    "format=format_name,start_time,duration:format_tags=com.apple.quicktime.make,com.android.version:"
    "pixel_format=name,nb_components,log2_chroma_w,log2_chroma_h:pixel_format_flags=alpha,rgb,palette:"
    "pixel_format_components:";

Report ask_ffprobe(const std::string& entries, const Descriptor* file, const Waiting& waiting) {
  Arguments arguments{"-of", "flat", "-show_entries", entries};
  std::map<int, const Descriptor*> files;
  if (file != nullptr) {
    files[3] = file;
    append(arguments, {"-max_pixels", std::to_string(2 * max_frame_pixels)});
    append(arguments, input_arguments(3));
  } else {
    // Without it, ffprobe insists on a file.
    arguments.emplace_back("-show_program_version");
  }
  FfmpegProcess ffprobe("ffprobe", arguments, files, waiting);
  ffprobe.wait();
  return read_report(ffprobe.output());
}

}  // namespace

Probe::Probe(Descriptor its_file, const Waiting& waiting)
    : Report(ask_ffprobe(std::string(file_entries) + version_entries, &its_file, waiting)), file(std::move(its_file)) {
  check_framing(file, container.text("format_name"));
}

const Facts* Probe::video() const {
  const auto found = std::ranges::find_if(
      streams, [](const Facts& stream) { return stream.text("codec_type") == "video" && !is_cover(stream); });
  return found == streams.end() ? nullptr : &*found;
}

bool Probe::is_further_video(const Facts& stream) const {
  return stream.text("codec_type") == "video" && !is_cover(stream) && &stream != video();
}

bool Probe::has_sound() const {
  return std::ranges::any_of(streams, [](const Facts& stream) { return stream.text("codec_type") == "audio"; });
}

bool is_cover(const Facts& stream) {
  return stream.text("attached_pic") == "1" || stream.text("timed_thumbnails") == "1";
}

std::string stream_text(const Facts& stream) {
  const std::string codec = stream.text("codec_name");
  return printable(fmt::format("stream {} ({}, {})", stream.text("index"), stream.text("codec_type"),
                               codec.empty() ? "unknown" : codec));
}

Arguments each_frame_once(const Probe* known, const Waiting& waiting) {
  const auto libraries = known != nullptr ? known->libraries : ask_ffprobe(version_entries, nullptr, waiting).libraries;
  // No one name serves every release. 60 is that of ffmpeg 6.
  const bool is_recent = named(libraries, "libavformat").number("major") >= 60;
  return {is_recent ? "-fps_mode" : "-vsync", "passthrough"};
}

}  // namespace isobit::video
