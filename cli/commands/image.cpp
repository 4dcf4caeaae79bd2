// `isobit image`: the filters.

#include "commands/image.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "file_arguments.hpp"
#include "inputs.hpp"
#include "isobit/elementwise.hpp"
#include "isobit/error.hpp"
#include "isobit/image.hpp"
#include "isobit/io.hpp"
#include "isobit/reductions.hpp"
#include "option_values.hpp"
#include "pictures.hpp"
#include "progress_line.hpp"

namespace isobit::cli {
namespace {

using enum Option::Kind;

Border chosen_border(const Invocation& invocation) {
  const auto mode = static_cast<BorderMode>(choice_option(invocation, "--border", border_words).value_or(0));
  const std::optional<double> fill = number_option(invocation, "--fill");
  if (fill && mode != BorderMode::constant) throw UsageError("--fill needs --border constant");
  refuse_together(invocation, "--fill", "--premultiply");
  return {mode, fill.value_or(0)};
}

/// The options of one filter, with those of all.
std::vector<Option> filter_options(std::vector<Option> own) {
  own.insert(own.begin(), {picture_input(), picture_output()});
  own.insert(own.end(),
             {{value, "--border", "What lies beyond the edges. Default: reflect", border_words},
              {value, "--fill", "The value of a constant border. Default: 0", "V"},
              {flag, "--premultiply", "Take the last of 2 or 4 channels of floats as alpha, as in a picture"}});
  return with_picture_options(std::move(own));
}

/// Loads the input when it is made.
class FilterRun {
 public:
  explicit FilterRun(const Invocation& invocation)
      : border(chosen_border(invocation)),
        job(invocation, invocation.value("OUT")),
        image(job.load(invocation.value("IN"))),
        premultiplies_((invocation.has("--premultiply") || !job.writes_array()) && image.dtype() == DType::f32 &&
                       image.ndim() > 2 && image.shape().back() % 2 == 0) {}

  /// Each element of the input takes about so many `taps`, and gives `growth` elements.
  ExitCode finish(double taps, const std::function<Array(const Array&)>& filter, double growth = 1) const {
    const Array input = image.to(job.device_for(image, static_cast<double>(image.size()) * growth, 2 * taps / growth));
    const Array result = [&] {
      const ProgressLine progress("filtering");
      Array done =
          premultiplies_ ? unpremultiply_alpha(filter(premultiply_alpha(input)), input.dtype()) : filter(input);
      input.device().finish();
      return done;
    }();
    job.save(result);
    return ExitCode::success;
  }

  const Border border;
  const PictureJob job;
  const Array image;

 private:
  /// The library knows the alpha of integers, but cannot tell floats from other data.
  bool premultiplies_;
};

ExitCode run_blur(const Invocation& invocation) {
  require_option(invocation, "--sigma");
  const double sigma = *number_option(invocation, "--sigma");
  const double truncate = number_option(invocation, "--truncate").value_or(4);
  const FilterRun run(invocation);
  return run.finish(4 * std::abs(sigma * truncate) + 2,
                    [&](const Array& image) { return gaussian_blur(image, sigma, run.border, truncate); });
}

ExitCode run_motion(const Invocation& invocation) {
  require_option(invocation, "--length");
  const double length = *number_option(invocation, "--length");
  const double angle = number_option(invocation, "--angle").value_or(0);
  const std::int64_t iterations = whole_option(invocation, "--iterations", 1, 1'000'000).value_or(1);
  const MotionOptions options{chosen_border(invocation), whole_option(invocation, "--block"),
                              static_cast<int>(iterations)};
  return FilterRun(invocation).finish(2 * std::abs(length) * options.iterations, [&](const Array& image) {
    return motion_blur(image, length, angle, options);
  });
}

ExitCode run_convolve(const Invocation& invocation) {
  require_option(invocation, "--kernel");
  const FilterRun run(invocation);
  refuse_to_replace(input_path(locate_input(invocation.value("--kernel")).file), output_path(invocation.value("OUT")));
  const Array kernel = load_input(locate_input(invocation.value("--kernel")), Device::cpu(), {}, {}, DType::f32);
  // An empty cell is read as NaN, which would give a black picture.
  if (!all(isfinite(kernel)).item<bool>()) {
    throw ValueError(invocation.value("--kernel") + ": the kernel has a value that is missing or not finite");
  }
  return run.finish(static_cast<double>(kernel.size()),
                    [&](const Array& image) { return convolve2d(image, kernel, run.border); });
}

ExitCode run_resize(const Invocation& invocation) {
  constexpr std::int64_t most = std::numeric_limits<std::int32_t>::max();
  const std::optional<std::int64_t> given_width = whole_option(invocation, "--width", 1, most);
  const std::optional<std::int64_t> given_height = whole_option(invocation, "--height", 1, most);
  if (!given_width && !given_height) throw UsageError("--width or --height is required");
  const int method =
      choice_option(invocation, "--method", resize_words).value_or(static_cast<int>(ResizeMethod::linear));
  const FilterRun run(invocation);
  const ResizeOptions options{static_cast<ResizeMethod>(method), run.border, !invocation.has("--no-antialias")};
  if (run.image.ndim() < 2 || run.image.size() == 0) throw ShapeError("the input needs a height, a width and a pixel");

  const int axis = std::max(run.image.ndim() - 3, 0);
  const std::int64_t old_height = run.image.shape()[axis];
  const std::int64_t old_width = run.image.shape()[axis + 1];
  const auto in_proportion = [](std::int64_t length, std::int64_t other, std::int64_t old_other) {
    return std::max<std::int64_t>((length * other + old_other / 2) / old_other, 1);
  };
  const std::int64_t width = given_width ? *given_width : in_proportion(old_width, *given_height, old_height);
  const std::int64_t height = given_height ? *given_height : in_proportion(old_height, width, old_width);
  run.job.check_size(height, width);
  const double growth = static_cast<double>(height * width) / static_cast<double>(old_height * old_width);
  return run.finish(
      16 * std::max(growth, 1.0), [&](const Array& image) { return resize(image, height, width, options); }, growth);
}

}  // namespace

Option picture_input() { return {positional, "IN", "A PNG, JPEG or .npy file; - is standard input"}; }

Option picture_output() { return {positional, "OUT", "A .png, .jpg or .npy file; - is standard output"}; }

std::vector<Command> image_commands() {
  std::vector<Command> commands{
      {.name = "image blur",
       .summary = "Blur a picture with a Gaussian",
       .options = filter_options({{value, "--sigma", "The standard deviation in pixels. Required", "S"},
                                  {value, "--truncate", "Where to cut, in standard deviations. Default: 4", "T"}}),
       .examples = {"isobit image blur photo.jpg soft.png --sigma 2"},
       .run = run_blur},
      {.name = "image motion",
       .summary = "Blur a picture as a straight movement would",
       .options = filter_options({{value, "--length", "Of the movement, in pixels. Required", "L"},
                                  {value, "--angle", "In degrees, anticlockwise from the horizontal. Default: 0", "A"},
                                  {value, "--block", "Blur each square of this side on its own", "SIDE"},
                                  {value, "--iterations", "How often to blur. Default: 1", "N"}}),
       .examples = {"isobit image motion photo.jpg moved.png --length 15 --angle 30",
                    "isobit image motion photo.jpg moved.png --length 9 --angle -45 --block 64 --iterations 3"},
       .run = run_motion},
      {.name = "image convolve",
       .summary = "Convolve a picture with a kernel",
       .options = filter_options({{value, "--kernel", "A matrix in a .npy or CSV file. Required", "FILE"}}),
       .examples = {"isobit image convolve photo.jpg sharp.png --kernel sharpen.csv"},
       .notes = "The kernel is taken as it is, without scaling its sum to 1.",
       .run = run_convolve},
      {.name = "image resize",
       .summary = "Resize a picture",
       .options = filter_options({{value, "--width", "In pixels. Default: in proportion to the height", "W"},
                                  {value, "--height", "In pixels. Default: in proportion to the width", "H"},
                                  {value, "--method", "Default: linear", resize_words},
                                  {flag, "--no-antialias", "Do not widen the filter when shrinking"}}),
       .examples = {"isobit image resize photo.jpg small.jpg --width 320 --method lanczos"},
       .run = run_resize},
  };
  std::ranges::move(image_view_commands(), std::back_inserter(commands));
  for (Command& command : commands) {
    command.options.push_back({flag, "--first-frame", "Read the first frame of an animated PNG or a stereo JPEG"});
  }
  return commands;
}

}  // namespace isobit::cli
