#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <iostream>

#include "command.hpp"
#include "conversion.hpp"
#include "isobit/error.hpp"
#include "isobit/image_files.hpp"
#include "isobit/print.hpp"
#include "isobit/svg.hpp"

namespace isobit::cli {
namespace {

std::int64_t chosen_side(const Invocation& invocation, const std::string& option) {
  if (!invocation.has(option)) return 0;
  const std::string& text = invocation.value(option);
  std::int64_t side = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), side);
  if (error != std::errc() || end != text.data() + text.size() || side < 1) {
    throw UsageError(fmt::format("{} takes a number of pixels, from 1 up, not '{}'", option, text));
  }
  return side;
}

ImageFormat output_format(const std::string& output) {
  if (output == "-" && ::isatty(STDOUT_FILENO) != 0) throw UsageError("a picture cannot be written to a terminal");
  if (output == "-" || output == "/dev/stdout") return ImageFormat::png;
  if (const auto format = image_format_from_name(output)) return *format;
  throw UsageError(fmt::format("OUT must end in .png, .jpg or .jpeg, or be -, not '{}'", output));
}

paths::Color chosen_background(const Invocation& invocation, ImageFormat format) {
  if (!invocation.has("--background"))
    return paths::Color::parse(format == ImageFormat::jpeg ? "white" : "transparent");
  try {
    return paths::Color::parse(invocation.value("--background"));
  } catch (const ValueError& error) {
    throw UsageError(fmt::format("--background: {}", error.what()));
  }
}

/// Outlines are not known until they are made for a device, so a shape is taken to be about 100 pixels across.
JobSize job_size(const paths::Scene& scene, const Shape& picture) {
  const auto pixels = static_cast<double>(picture[0] * picture[1]);
  const auto shapes = static_cast<double>(scene.shapes());
  return {.bytes_in = 2000 * shapes,
          .bytes_out = 4 * pixels,
          .operations = 100 * pixels + 50 * shapes * std::min(pixels, 1e4)};
}

ExitCode run_draw(const Invocation& invocation) {
  const std::string& input = invocation.value("IN");
  const std::string& output = invocation.value("OUT");
  const ImageFormat format = output_format(output);
  const paths::DrawOptions options{chosen_side(invocation, "--width"), chosen_side(invocation, "--height"),
                                   chosen_background(invocation, format)};

  const paths::Svg svg = paths::load_svg(input == "-" ? "/dev/stdin" : input);
  for (const std::string& warning : svg.warnings) {
    std::cerr << fmt::format("isobit: warning: {}: {}\n", printable(input), printable(warning));
  }
  if (invocation.has("--strict") && !svg.warnings.empty()) {
    throw ValueError(input + ": nothing was written, since --strict allows no warning");
  }

  const Device device = chosen_device(invocation, job_size(svg.scene, paths::picture_shape(svg.scene, options)));
  const Array picture = paths::draw(svg.scene, options, device);
  save_image(output_path(input, output), picture, {.format = format});
  return ExitCode::success;
}

}  // namespace

Command draw_command() {
  return {
      .name = "draw",
      .summary = "Draw an SVG file, with the same pixels on every device",
      .options = {{Option::Kind::positional, "IN", "The SVG file; - is standard input"},
                  {Option::Kind::positional, "OUT", "The .png or .jpg file to write; - is PNG on standard output"},
                  {Option::Kind::value, "--width", "In pixels. Default: the file's own size", "W"},
                  {Option::Kind::value, "--height", "In pixels. With --width too, the drawing is centred", "H"},
                  {Option::Kind::value, "--background", "A CSS colour. Default: transparent, or white for JPEG",
                   "COLOR"},
                  {Option::Kind::flag, "--strict", "Fail if the file uses a feature that is not supported"},
                  device_option()},
      .examples = {"isobit draw logo.svg logo.png --width 1024", "isobit draw map.svg map.png --background white"},
      .notes =
          "Paths, shapes, strokes, groups and solid colours are drawn. Each other feature is named in a warning.\n"
          "No entity or outside reference is followed. OUT is replaced only once it is complete.",
      .run = run_draw,
  };
}

}  // namespace isobit::cli
