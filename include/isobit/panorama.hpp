#pragma once

#include <cstdint>

#include "isobit/array.hpp"

// Images are u8, u16 or f32. An equirectangular map has +Z at its centre, +X a quarter turn to the right, and +Y at the
// top. A cube's faces are (6, side, side, channels), in OpenGL's order and orientation: +X, -X, +Y, -Y, +Z, -Z.

namespace isobit {

/// How one picture holds six faces.
enum class CubeLayout : std::uint8_t {
  vertical_strip,    ///< 1 wide and 6 high, in the faces' order.
  horizontal_strip,  ///< 6 wide and 1 high.
  grid,              ///< 3 wide and 2 high, row by row.
  horizontal_cross,  ///< 4 wide and 3 high: -X, +Z, +X and -Z, with +Y above +Z and -Y below it.
  vertical_cross,    ///< 3 wide and 4 high: the same, but with -Z upside down below -Y.
};

/// The faces in a picture of any type. Its proportions tell the layout.
Array split_cube(const Array& picture);

/// The picture of six faces. Around a cross it is 0.
Array join_cube(const Array& faces, CubeLayout layout = CubeLayout::vertical_strip);

struct PanoramaOptions {
  /// Whether a result with half the source's resolution or less is made larger first, and then averaged.
  bool antialias = true;
};

/// A map of `width / 2` by `width` pixels, for an even width. Interpolation reaches across the cube's edges.
Array cube_to_equirectangular(const Array& faces, std::int64_t width, const PanoramaOptions& options = {});

/// The same from a distant view of a mirror ball, which is the largest circle at the picture's centre. The middle of
/// the ball becomes the middle of the map, and left stays left: flip a photograph first to undo the mirror.
Array ball_to_equirectangular(const Array& picture, std::int64_t width, const PanoramaOptions& options = {});

/// Six faces of `side` by `side` pixels.
Array equirectangular_to_cube(const Array& map, std::int64_t side, const PanoramaOptions& options = {});

}  // namespace isobit
