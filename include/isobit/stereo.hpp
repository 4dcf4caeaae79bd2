#pragma once

#include <array>
#include <cstdint>

#include "isobit/array.hpp"

namespace isobit {

enum class StereoMode : std::uint8_t {
  /// For red-cyan glasses: red from the left view, green and blue from the right. Grey becomes RGB, and of two alphas
  /// the larger is kept.
  anaglyph,
  /// Twice as wide, with the left view on the left.
  side_by_side,
  /// Rows 0, 2, 4 and so on from the left view, and the others from the right.
  interlaced,
};

/// Joins two images, or batches, of one shape and type.
Array combine_stereo(const Array& left, const Array& right, StereoMode mode = StereoMode::anaglyph);

struct VolumeView {
  /// Degrees by which the viewer has moved to the right, around the vertical axis.
  double angle = 0;
  /// A voxel's size along each axis.
  std::array<double, 3> spacing{1, 1, 1};
};

/// The brightest value along each of parallel rays through a volume of (depth, height, width) and any type, as an f32
/// image of (height, width). Pixels are squares as wide as a voxel, and the image is wide enough for any angle. Empty
/// space, and voxels that are not finite, have the volume's least finite value.
Array max_intensity_view(const Array& volume, const VolumeView& view = {});

struct StereoPair {
  Array left;
  Array right;
};

/// Two such views, `separation` degrees apart.
StereoPair max_intensity_pair(const Array& volume, double separation = 6, const VolumeView& view = {});

}  // namespace isobit
