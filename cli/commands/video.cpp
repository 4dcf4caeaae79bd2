#include "isobit/video.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <iostream>

#include "command.hpp"
#include "conversion.hpp"
#include "csv_options.hpp"
#include "interrupt.hpp"
#include "isobit/error.hpp"
#include "report_text.hpp"

namespace isobit::cli {
namespace {

template <class Number>
Number number_in(std::string_view text, std::string_view wanted) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || !(number >= 0) || !std::isfinite(number)) {
    throw ValueError(fmt::format("it must be {}", wanted));
  }
  return number;
}

std::pair<std::int64_t, std::int64_t> positive_pair(std::string_view text, std::size_t middle,
                                                    std::string_view wanted) {
  const std::pair pair{number_in<int>(text.substr(0, middle), wanted),
                       number_in<int>(middle == std::string_view::npos ? "" : text.substr(middle + 1), wanted)};
  if (pair.first == 0 || pair.second == 0) throw ValueError(fmt::format("it must be {}", wanted));
  return pair;
}

FrameSize size_from(std::string_view text) {
  const auto [width, height] = positive_pair(text, text.find_first_of("xX"), "a width and a height, such as 1920x1080");
  return {width, height};
}

VideoRatio rate_from(std::string_view text) {
  constexpr std::string_view wanted = "a rate such as 25, 29.97 or 30000/1001";
  if (const std::size_t middle = text.find_first_of("/:"); middle != std::string_view::npos) {
    const auto [frames, seconds] = positive_pair(text, middle, wanted);
    return {frames, seconds};
  }
  const auto rate = number_in<double>(text, wanted);
  if (rate < 0.001 || rate > 1e6) throw ValueError(fmt::format("it must be {}", wanted));
  // These decimals are everyday names of NTSC's rates.
  for (const auto& [name, frames] : {std::pair(23.976, 24000), {29.97, 30000}, {59.94, 60000}, {119.88, 120000}}) {
    if (rate == name) return {frames, 1001};
  }
  return {std::llround(rate * 1000), 1000};
}

/// What `parse` makes of an option, if it is given.
template <class Parse>
auto parsed(const Invocation& invocation, const std::string& name, const Parse& parse)
    -> std::optional<decltype(parse(name))> {
  if (!invocation.has(name)) return std::nullopt;
  try {
    return parse(invocation.value(name));
  } catch (const ValueError& error) {
    throw UsageError(fmt::format("{} {}: {}", name, invocation.value(name), error.what()));
  }
}

VideoSettings settings_from(const Invocation& invocation, const std::string& prefix) {
  return {.size = parsed(invocation, prefix + "size", size_from),
          .frame_rate = parsed(invocation, prefix + "fps", rate_from),
          .layout = parsed(invocation, prefix + "layout", yuv_layout_from_name),
          .matrix = parsed(invocation, prefix + "matrix", yuv_matrix_from_name),
          .range = parsed(invocation, prefix + "range", yuv_range_from_name)};
}

int crf_from(std::string_view text) {
  const int crf = number_in<int>(text, "from 0 to 51");
  if (crf > 51) throw ValueError("it must be from 0 to 51");
  return crf;
}

double sigma_from(std::string_view text) { return number_in<double>(text, "a number of pixels, 0 or more"); }

JobSize job_size(const VideoInfo& input, const VideoInfo& output, double blur) {
  if (input.size == output.size && input.format == output.format && blur == 0) return {.operations = 1};
  // A pipe's length is unknown; ten seconds is a short clip.
  const auto frames = static_cast<double>(input.frames.value_or(250));
  const auto pixels = [&](const VideoInfo& info) {
    return frames * static_cast<double>(info.size.width * info.size.height);
  };
  const auto bytes = [&](const VideoInfo& info) {
    return frames * static_cast<double>(yuv_frame_bytes(info.size.width, info.size.height, info.format.layout));
  };
  // Converting a pixel's colours is not vectorised, and counts for more than its operations.
  constexpr double per_conversion = 100;
  const double taps = (blur > 0 ? 2 * (8 * blur + 1) : 0) + (input.size == output.size ? 0 : 8);
  return {bytes(input), bytes(output), (pixels(input) + pixels(output)) * per_conversion + pixels(output) * 6 * taps};
}

std::string progress_bar(std::uint64_t done, std::uint64_t total) {
  if (total == 0) return fmt::format("frame {}", done);
  constexpr std::uint64_t width = 24;
  return fmt::format("[{:<{}}] frame {} of {}", std::string(width * done / total, '#'), width, done, total);
}

void print_report(const VideoReport& report, const std::string& device, bool as_json) {
  const VideoInfo& video = report.output;
  const auto [frames, seconds] = video.frame_rate;
  if (!as_json) {
    std::cerr << fmt::format(
        "{} frame{} of {}x{} at {:.5g} fps, {} {} {} range{}{}\n", *video.frames, video.frames == 1 ? "" : "s",
        video.size.width, video.size.height, static_cast<double>(frames) / static_cast<double>(seconds),
        yuv_name(video.format.layout), yuv_name(video.format.matrix), yuv_name(video.format.range),
        report.encoder.empty() ? "" : ", by " + report.encoder, video.has_sound ? ", with sound" : "");
    return;
  }
  std::cout << fmt::format(R"({{"frames": {}, "width": {}, "height": {}, "frame_rate": [{}, {}], "layout": "{}", )"
                           R"("matrix": "{}", "range": "{}", "has_sound": {}, "encoder": {}, "device": {}}})",
                           *video.frames, video.size.width, video.size.height, frames, seconds,
                           yuv_name(video.format.layout), yuv_name(video.format.matrix), yuv_name(video.format.range),
                           video.has_sound, report.encoder.empty() ? "null" : json_string(report.encoder),
                           json_string(device))
            << '\n';
}

ExitCode run_video(const Invocation& invocation) {
  const std::string& input = invocation.value("IN");
  const std::string& output = invocation.value("OUT");
  const bool as_json = invocation.has("--json");
  if (output == "-" && as_json) throw UsageError("standard output cannot take both the video and --json");
  VideoOptions options{.output = settings_from(invocation, "--")};
  options.encoder = parsed(invocation, "--encoder", video_encoder_from_name).value_or(options.encoder);
  options.crf = parsed(invocation, "--crf", crf_from).value_or(options.crf);
  if (!invocation.has("--quiet")) options.on_note = print_note;
  const VideoConversion conversion{settings_from(invocation, "--input-"),
                                   parsed(invocation, "--blur", sigma_from).value_or(0)};

  std::string device_name;
  const auto choose_device = [&](const VideoInfo& from, const VideoInfo& to) {
    Device device = chosen_device(invocation, job_size(from, to, conversion.blur));
    device_name = device.name();
    return device;
  };
  VideoReport report;
  convert_file(input, output, [&](const std::filesystem::path& path, ProgressLine& line) {
    const auto show = [&](std::uint64_t done, std::uint64_t total) {
      DeferredInterrupt::check();
      line.set_activity(progress_bar(done, total));
    };
    report = convert_video(input == "-" ? "/dev/stdin" : input, path, options, conversion, choose_device, show);
  });
  if (as_json || !invocation.has("--quiet")) print_report(report, device_name, as_json);
  return ExitCode::success;
}

}  // namespace

Command video_command() {
  using Kind = Option::Kind;
  return {
      .name = "video",
      .summary = "Resize, blur and convert a video",
      .options = {{Kind::positional, "IN",
                   "Y4M, raw YUV (.yuv, .i420, .nv12), or any video that ffmpeg reads; - is standard input"},
                  {Kind::positional, "OUT",
                   "Y4M, raw YUV, or .mp4, .mkv, .mov, .webm and more; - is Y4M on standard output"},
                  {Kind::value, "--size", "The frame size: other input is resized, and raw input is read in it", "WxH"},
                  {Kind::value, "--blur", "The sigma of a Gaussian blur, in the output's pixels", "S"},
                  {Kind::value, "--encoder", "auto (the default: NVENC if it works), nvenc or software", "NAME"},
                  {Kind::value, "--crf", "From 0, the best quality, to 51. Default: 18", "N"},
                  {Kind::value, "--fps", "The frame rate, such as 30 or 30000/1001. No frame is added or dropped",
                   "RATE"},
                  {Kind::value, "--layout", "i420, nv12, i422, i444 or mono", "NAME"},
                  {Kind::value, "--matrix", "bt601 or bt709", "NAME"},
                  {Kind::value, "--range", "limited or full", "NAME"},
                  {Kind::value, "--input-size", "Reads IN as raw frames of this size", "WxH"},
                  {Kind::value, "--input-fps", "The frame rate of IN, whatever it says", "RATE"},
                  {Kind::value, "--input-layout", "The layout of raw IN", "NAME"},
                  {Kind::value, "--input-matrix", "The matrix of IN, whatever it says", "NAME"},
                  {Kind::value, "--input-range", "The range of IN, whatever it says", "NAME"},
                  {Kind::flag, "--quiet", "Print no notes and no summary"},
                  json_option(),
                  device_option()},
      .examples = {"isobit video clip.mp4 small.mp4 --size 1280x720 --blur 1.5",
                   "isobit video camera.nv12 camera.mp4 --size 1920x1080 --fps 30",
                   "isobit video clip.yuv half.y4m --input-size 704x576 --size 352x288"},
      .notes =
          "--size, --fps, --layout, --matrix and --range describe OUT. Where IN does not record one of them, it is\n"
          "taken to be the same, unless an --input- option says otherwise. The frame rate and the sound are kept.\n"
          "Memory does not grow with the video. OUT is replaced only once it is complete.",
      .run = run_video,
  };
}

}  // namespace isobit::cli
