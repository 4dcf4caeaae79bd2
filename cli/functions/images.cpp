#include <fmt/format.h>

#include <algorithm>

#include "expression/convert.hpp"
#include "functions/registry.hpp"
#include "isobit/error.hpp"
#include "isobit/image.hpp"
#include "isobit/panorama.hpp"
#include "isobit/stereo.hpp"
#include "option_values.hpp"
#include "pictures.hpp"

namespace isobit::cli {
namespace {

template <class Choice>
Choice choice(const Arguments& args, std::string_view name, std::string_view words, Choice usual) {
  if (args.is_none(name)) return usual;
  const auto* word = args.value(name).as<std::string>();
  if (const auto position = word != nullptr ? find_choice(words, *word) : std::nullopt) {
    return static_cast<Choice>(*position);
  }
  throw ValueError(fmt::format("'{}' must be one of {}, in quotes", name, words));
}

double real(const Arguments& args, std::string_view name) { return args.number(name).to_double(); }

Border border(const Arguments& args, BorderMode usual = BorderMode::reflect) {
  return {choice(args, "border", border_words, usual), real(args, "fill")};
}

/// One number for all, or a tuple of `count`.
std::vector<double> reals(const Arguments& args, std::string_view name, std::size_t count) {
  const auto* sequence = args.value(name).as<Sequence>();
  std::vector<double> values(count, sequence == nullptr ? real(args, name) : 0);
  if (sequence == nullptr) return values;
  if (sequence->items.size() != count) throw ValueError(fmt::format("'{}' must be one number or {}", name, count));
  std::ranges::transform(sequence->items, values.begin(),
                         [&](const Value& item) { return to_number(item, name).to_double(); });
  return values;
}

Extent extent(const Arguments& args, std::string_view name) {
  const Shape lengths = args.shape(name);
  if (lengths.empty() || lengths.size() > 2) throw ValueError(fmt::format("'{}' must be one length or two", name));
  return {lengths.front(), lengths.back()};
}

std::optional<Extent> step(const Arguments& args) {
  return args.is_none("step") ? std::nullopt : std::optional(extent(args, "step"));
}

Array call_gaussian_blur(const Arguments& args) {
  const std::vector<double> sigma = reals(args, "sigma", 2);
  return gaussian_blur(args.array("image"), {sigma[0], sigma[1]}, border(args), real(args, "truncate"));
}

Array call_motion_blur(const Arguments& args) {
  const std::int64_t iterations = args.integer("iterations");
  if (iterations != static_cast<int>(iterations)) throw ValueError("'iterations' of motion_blur is out of range");
  return motion_blur(args.array("image"), real(args, "length"), real(args, "angle"),
                     {border(args), args.is_none("block") ? std::nullopt : std::optional(args.integer("block")),
                      static_cast<int>(iterations)});
}

Array call_resize(const Arguments& args) {
  return resize(args.array("image"), args.integer("height"), args.integer("width"),
                {choice(args, "method", resize_words, ResizeMethod::linear), border(args), args.boolean("antialias")});
}

Array call_max_intensity_view(const Arguments& args) {
  const std::vector<double> spacing = reals(args, "spacing", 3);
  return max_intensity_view(args.array("volume"), {real(args, "angle"), {spacing[0], spacing[1], spacing[2]}});
}

Function kernel_filter(const std::string& name, Array (*filter)(const Array&, const Array&, Border)) {
  return {name + "(image, kernel, *, border=None, fill=0)", [=](const Arguments& args) {
            return filter(args.array("image"), args.array("kernel", DType::f32), border(args));
          }};
}

Function projection(const std::string& name, const std::string& source, const std::string& length,
                    Array (*project)(const Array&, std::int64_t, const PanoramaOptions&)) {
  return {fmt::format("{}({}, {}, *, antialias=True)", name, source, length), [=](const Arguments& args) {
            return project(args.array(source), args.integer(length), {args.boolean("antialias")});
          }};
}

}  // namespace

std::vector<Function> image_table() {
  return {
      {"convert_image(image, dtype)",
       [](const Arguments& args) { return convert_image(args.array("image"), args.dtype("dtype")); }},
      {"gaussian_blur(image, sigma, *, border=None, fill=0, truncate=4)", call_gaussian_blur},
      kernel_filter("convolve2d", convolve2d),
      kernel_filter("correlate2d", correlate2d),
      {"motion_kernel(length, angle=0)",
       [](const Arguments& args) { return motion_kernel(real(args, "length"), real(args, "angle"), args.device()); }},
      {"motion_blur(image, length, angle=0, *, border=None, fill=0, block=None, iterations=1)", call_motion_blur},
      // NumPy's `resize` means something else.
      {"resize_image(image, height, width, *, method=None, border=None, fill=0, antialias=True)", call_resize},
      {"to_blocks(image, block, step=None, *, border=None, fill=0)",
       [](const Arguments& args) {
         return to_blocks(args.array("image"), extent(args, "block"), step(args), border(args, BorderMode::constant));
       }},
      {"from_blocks(blocks, shape, step=None)",
       [](const Arguments& args) { return from_blocks(args.array("blocks"), args.shape("shape"), step(args)); }},
      {"split_cube(picture)", [](const Arguments& args) { return split_cube(args.array("picture")); }},
      {"join_cube(faces, layout=None)",
       [](const Arguments& args) {
         return join_cube(args.array("faces"), choice(args, "layout", cube_layout_words, CubeLayout::vertical_strip));
       }},
      projection("cube_to_equirectangular", "faces", "width", cube_to_equirectangular),
      projection("ball_to_equirectangular", "picture", "width", ball_to_equirectangular),
      projection("equirectangular_to_cube", "picture", "side", equirectangular_to_cube),
      {"combine_stereo(left, right, mode=None)",
       [](const Arguments& args) {
         return combine_stereo(args.array("left"), args.array("right"),
                               choice(args, "mode", stereo_words, StereoMode::anaglyph));
       }},
      {"max_intensity_view(volume, angle=0, *, spacing=1)", call_max_intensity_view},
  };
}

}  // namespace isobit::cli
