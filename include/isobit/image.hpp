#pragma once

#include <cstdint>
#include <optional>

#include "isobit/array.hpp"

// An image is (height, width) or (height, width, channels). From four axes up, those before the last three are a batch,
// so eight grey frames are (8, height, width, 1). Filters take u8, u16 or f32, work in f32, and give the input's type:
// integers round to nearest, ties to even, and saturate. The last of 2 or 4 integer channels is alpha, by which colours
// are weighted; other channels are treated alike. docs/images.md gives the order of operations.

namespace isobit {

/// What lies beyond an edge. The names are SciPy's, which are not those of NumPy's `pad`.
enum class BorderMode : std::uint8_t {
  reflect,   ///< b a | a b c | c b
  mirror,    ///< c b | a b c | b a
  nearest,   ///< a a | a b c | c c
  wrap,      ///< b c | a b c | a b
  constant,  ///< v v | a b c | v v
};

struct Border {
  Border(BorderMode its_mode = BorderMode::reflect, double its_value = 0) : mode(its_mode), value(its_value) {}

  BorderMode mode;
  /// For `BorderMode::constant`, in the image's own units.
  double value;
};

/// Changes the type and the scale together: white is true, 255 in u8, 65535 in u16 and 1 in a float type. On the way to
/// an integer, values are clipped and rounded, and NaN gives 0.
Array convert_image(const Array& image, DType dtype);

/// An f32 image from 0 to 1 whose other channels are multiplied by the last. Filtering that keeps the colours of
/// transparent pixels from showing.
Array premultiply_alpha(const Array& image);
/// The way back, to an image of type `dtype`.
Array unpremultiply_alpha(const Array& image, DType dtype = DType::f32);

/// Standard deviations in pixels.
struct Sigma {
  Sigma(double both) : vertical(both), horizontal(both) {}
  Sigma(double its_vertical, double its_horizontal) : vertical(its_vertical), horizontal(its_horizontal) {}

  double vertical;
  double horizontal;
};

/// SciPy's `gaussian_filter` over height and width, cut at `truncate` standard deviations.
Array gaussian_blur(const Array& image, Sigma sigma, Border border = {}, double truncate = 4);

/// SciPy's `ndimage.convolve` and `ndimage.correlate`. The kernel has two axes, any type, and lies on any device.
Array convolve2d(const Array& image, const Array& kernel, Border border = {});
Array correlate2d(const Array& image, const Array& kernel, Border border = {});

/// The f32 kernel of a straight movement by `length` pixels, at `angle` degrees anticlockwise from the horizontal.
Array motion_kernel(double length, double angle, const Device& device = Device::preferred());

struct MotionOptions {
  Border border = {};
  /// If set, each square of this side is blurred as an image of its own.
  std::optional<std::int64_t> block = std::nullopt;
  /// How often to blur. The image is rounded to its type once, at the end.
  int iterations = 1;
};

Array motion_blur(const Array& image, double length, double angle, const MotionOptions& options = {});

enum class ResizeMethod : std::uint8_t {
  nearest,  ///< Copies pixels, of any type.
  linear,
  cubic,    ///< Catmull-Rom.
  lanczos,  ///< With three lobes.
  area,     ///< The mean of what each new pixel covers.
};

struct ResizeOptions {
  ResizeMethod method = ResizeMethod::linear;
  Border border = {};
  /// Whether `linear`, `cubic` and `lanczos` widen when they shrink an image, so that every pixel counts.
  bool antialias = true;
};

/// The outer edges of the two images coincide.
Array resize(const Array& image, std::int64_t height, std::int64_t width, const ResizeOptions& options = {});

/// A height and a width in pixels.
struct Extent {
  Extent(std::int64_t both) : height(both), width(both) {}
  Extent(std::int64_t its_height, std::int64_t its_width) : height(its_height), width(its_width) {}

  std::int64_t height;
  std::int64_t width;
};

/// Cuts an image of any type into (..., rows, columns, block height, block width, channels), which is a batch of
/// images. Blocks start `step` apart: by default they are distinct, and with 1 they slide. `border` fills those that
/// pass the bottom or the right edge. Overlapping blocks share their memory.
Array to_blocks(const Array& image, Extent block, std::optional<Extent> step = std::nullopt,
                Border border = BorderMode::constant);

/// Joins blocks into an image of `shape`. Where they overlap, a pixel is their mean.
Array from_blocks(const Array& blocks, const Shape& shape, std::optional<Extent> step = std::nullopt);

}  // namespace isobit
