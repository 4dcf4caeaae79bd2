#include "pictures.hpp"

#include <fmt/format.h>

#include <future>

#include "file_arguments.hpp"
#include "inputs.hpp"
#include "isobit/elementwise.hpp"
#include "isobit/error.hpp"
#include "isobit/io.hpp"
#include "isobit/print.hpp"
#include "isobit/reductions.hpp"
#include "language.hpp"
#include "option_values.hpp"

namespace isobit::cli {
namespace {

constexpr const char* format_words = "png|jpeg|npy";

/// Nothing stands for .npy.
std::optional<ImageFormat> output_format(const Invocation& invocation, const std::string& output) {
  if (const auto choice = choice_option(invocation, "--format", format_words)) {
    if (*choice == 2 && image_format_from_name(output)) {
      throw UsageError(fmt::format("'{}' stands for another format than npy; end it in .npy", output));
    }
    return *choice < 2 ? std::optional(static_cast<ImageFormat>(*choice)) : std::nullopt;
  }
  if (output == "-" || output == "/dev/stdout") return ImageFormat::png;
  const std::optional<ImageFormat> format = image_format_from_name(output);
  if (format || output.ends_with(".npy")) return format;
  throw UsageError(fmt::format("'{}' must end in .png, .jpg, .jpeg or .npy, unless --format is given", output));
}

}  // namespace

void save_picture(const std::string& path, const Array& image, const ImageWriteOptions& options) {
  save_image(path, image, options);
  if (!is_float(image.dtype())) return;
  // What rounds to black or white anyway has lost nothing.
  const auto clipped = sum(!((image >= -0.5 / 255) & (image <= 255.5 / 255))).item<std::int64_t>();
  if (clipped > 0) {
    print_note(fmt::format("{} of {} values were clipped: in a picture, floats run from 0 to 1, and uint8 to 255",
                           clipped, image.size()));
  }
}

std::vector<Option> with_picture_options(std::vector<Option> options) {
  using enum Option::Kind;
  options.insert(options.end(),
                 {{value, "--format", "Of the output. Default: by its name", format_words},
                  {value, "--quality", "Of a JPEG output, from 1 to 100. Default: 95", "Q"},
                  {value, "--bit-depth", "Of a PNG output. Default: 16 for 16-bit input, else 8", "8|16"},
                  {value, "--max-pixels", fmt::format("Refuse a larger picture. Default: {}", default_max_pixels), "N"},
                  device_option()});
  return options;
}

PictureJob::PictureJob(const Invocation& invocation, std::string output)
    : invocation_(invocation), output_(std::move(output)) {
  read_.max_pixels = whole_option(invocation, "--max-pixels").value_or(read_.max_pixels);
  write_.format = output_format(invocation, output_);
  write_.quality = static_cast<int>(whole_option(invocation, "--quality", 1, 100).value_or(write_.quality));
  if (const auto choice = choice_option(invocation, "--bit-depth", "8|16")) write_.bit_depth = 8 << *choice;
  if (invocation.has("--quality") && write_.format != ImageFormat::jpeg) throw UsageError("--quality is for JPEG");
  if (write_.bit_depth && write_.format != ImageFormat::png) throw UsageError("--bit-depth is for PNG");
  refuse_terminal(output_, "a picture");
  output_ = output_path(output_);
}

Array PictureJob::load(const std::string& path) const {
  const InputLocation location = locate_input(path);
  refuse_to_replace(input_path(location.file), output_);
  if (!is_numpy(location)) {
    return load_image(input_path(path), Device::cpu(),
                      {.max_pixels = read_.max_pixels, .first_frame = invocation_.has("--first-frame")});
  }
  Array array = load_input(location, Device::cpu(), {}, {});
  if (!is_float(array.dtype()) || array.dtype() == DType::f32) return array;
  print_note(fmt::format("the {} input is taken as float32", dtype_name(array.dtype())));
  return astype(array, DType::f32);
}

std::vector<Array> PictureJob::load_all(const std::vector<std::string>& paths) const {
  std::vector<std::future<Array>> pending;
  for (const std::string& path : paths) {
    // Pipes and notes keep their order.
    std::error_code unknown;
    const bool is_apart = image_format_from_name(path) && std::filesystem::is_regular_file(path, unknown);
    const std::launch when = is_apart ? std::launch::async | std::launch::deferred : std::launch::deferred;
    pending.push_back(std::async(when, [&] { return load(path); }));
  }
  std::vector<Array> pictures;
  pictures.reserve(paths.size());
  for (std::future<Array>& picture : pending) pictures.push_back(picture.get());
  return pictures;
}

void PictureJob::check_size(std::int64_t height, std::int64_t width) const {
  if (height <= read_.max_pixels / std::max<std::int64_t>(width, 1)) return;
  throw ValueError(fmt::format("the result would be {}x{}, which is over the limit of {} pixels; see --max-pixels",
                               width, height, read_.max_pixels));
}

Device PictureJob::device_for(const Array& input, double elements, double operations) const {
  const auto size = static_cast<double>(item_size(input.dtype()));
  const auto given = static_cast<double>(input.size());
  // The picture passes through a few arrays of f32.
  const double largest = 4 * std::max(given, elements);
  return chosen_device(invocation_, {given * size, elements * size, 1 + elements * operations, 4 * largest, largest});
}

void PictureJob::save(const Array& result) const {
  if (writes_array()) {
    isobit::save(output_, result);
  } else {
    save_picture(output_, result, write_);
  }
}

}  // namespace isobit::cli
