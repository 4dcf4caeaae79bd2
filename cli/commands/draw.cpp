#include <fmt/format.h>

#include <algorithm>

#include <tuple>
#include "command.hpp"
#include "file_arguments.hpp"
#include "isobit/error.hpp"
#include "isobit/print.hpp"
#include "isobit/svg.hpp"
#include "messages.hpp"
#include "option_values.hpp"
#include "pictures.hpp"

namespace isobit::cli {
namespace {

paths::Color chosen_background(const Invocation& invocation, bool is_jpeg) {
  if (!invocation.has("--background")) return paths::Color::parse(is_jpeg ? "white" : "transparent");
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
          .operations = 100 * pixels + 50 * shapes * std::min(pixels, 1e4),
          .bytes_held = 2000 * shapes + 8 * pixels,
          .largest_array_bytes = 4 * pixels};
}

ExitCode run_draw(const Invocation& invocation) {
  const std::string& input = invocation.value("IN");
  const std::string& output = invocation.value("OUT");
  const PictureJob job(invocation, output);
  std::ignore = output_path(input, output);
  const paths::DrawOptions options{whole_option(invocation, "--width").value_or(0),
                                   whole_option(invocation, "--height").value_or(0),
                                   chosen_background(invocation, job.writes_jpeg())};

  const paths::Svg svg = paths::load_svg(input_path(input), {.skip_unsupported = invocation.has("--skip-unsupported")});
  for (const std::string& warning : svg.warnings) {
    print_message(fmt::format("warning: {}: {}", printable(input), printable(warning)));
  }
  if (invocation.has("--strict") && !svg.warnings.empty()) {
    throw ValueError(input + ": nothing was written, since --strict allows no warning");
  }

  const Shape shape = paths::picture_shape(svg.scene, options);
  job.check_size(shape[0], shape[1]);
  job.save(paths::draw(svg.scene, options, chosen_device(invocation, job_size(svg.scene, shape))));
  return ExitCode::success;
}

}  // namespace

Command draw_command() {
  return {
      .name = "draw",
      .summary = "Draw an SVG file, with the same pixels on every device",
      .options = with_picture_options(
          {{Option::Kind::positional, "IN", "The SVG file; - is standard input"},
           {Option::Kind::positional, "OUT", "The .png, .jpg or .npy file to write; - is PNG on standard output"},
           {Option::Kind::value, "--width", "In pixels. Default: the file's own size", "W"},
           {Option::Kind::value, "--height", "In pixels. With --width too, the drawing is centred", "H"},
           {Option::Kind::value, "--background", "A CSS colour. Default: transparent, or white for JPEG", "COLOR"},
           {Option::Kind::flag, "--skip-unsupported", "Leave out what cannot be drawn, such as text, with a warning"},
           {Option::Kind::flag, "--strict", "Fail on any warning, such as a reference to a missing element"}}),
      .examples = {"isobit draw logo.svg logo.png --width 1024", "isobit draw map.svg map.png --background white"},
      .notes =
          "Shapes, strokes, gradients, clip paths, masks and markers are drawn. A file that shows text, an image, a\n"
          "pattern or a filter is refused. No other file is opened. OUT is replaced only once it is complete.",
      .run = run_draw,
  };
}

}  // namespace isobit::cli
