// Panoramas and volumes, against scenes whose pictures are known in closed form.

#include <array>
#include <cmath>
#include <functional>
#include <numbers>

#include "isobit/image.hpp"
#include "isobit/panorama.hpp"
#include "isobit/stereo.hpp"
#include "support/checks.hpp"
#include "support/devices.hpp"
#include "support/image_kernels.hpp"

namespace isobit::test {
namespace {

using Vector = std::array<double, 3>;
using std::numbers::pi;

/// Each pixel holds `colour(x, y)`, where both run from -1 to 1 across the picture, and y points down.
Array painted(int height, int width, const std::function<Vector(double, double)>& colour) {
  std::vector<float> values;
  for (int row = 0; row < height; ++row) {
    for (int column = 0; column < width; ++column) {
      const Vector pixel = colour((2.0 * column + 1) / width - 1, (2.0 * row + 1) / height - 1);
      values.insert(values.end(), pixel.begin(), pixel.end());
    }
  }
  return from_host(values, {height, width, 3}, Device::cpu());
}

// In this scene, the colour in a direction is that direction as a unit vector.

Array scene_as_map(int width) {
  return painted(width / 2, width, [](double x, double y) {
    return Vector{std::cos(y * pi / 2) * std::sin(x * pi), -std::sin(y * pi / 2),
                  std::cos(y * pi / 2) * std::cos(x * pi)};
  });
}

Array scene_as_cube(int side) {
  std::vector<Array> faces;
  faces.reserve(6);
  for (std::size_t face = 0; face < 6; ++face) {
    faces.push_back(painted(side, side, [&](double s, double t) {
      const std::array<Vector, 6> opengl{{{1, -t, -s}, {-1, -t, s}, {s, 1, t}, {s, -1, -t}, {s, -t, 1}, {-s, -t, -1}}};
      const double length = std::hypot(1, s, t);
      return Vector{opengl[face][0] / length, opengl[face][1] / length, opengl[face][2] / length};
    }));
  }
  return stack(faces);
}

Array scene_as_ball(int side, double background) {
  return painted(side, side, [&](double x, double y) {
    if (x * x + y * y > 1) return Vector{background, background, background};
    const double z = std::sqrt(1 - x * x - y * y);
    return Vector{2 * z * x, -2 * z * y, 2 * z * z - 1};
  });
}

float largest_error(const Array& found, const Array& expected) {
  EXPECT_EQ(found.shape(), expected.shape());
  return max(abs(found.to(Device::cpu()) - expected)).item<float>();
}

IB_SUITE_ON_EVERY_DEVICE(Geometry);

TEST_P(Geometry, ACubeHasNoSeams) {
  // Clamping at the faces' edges would be off by about 0.02.
  EXPECT_LT(largest_error(cube_to_equirectangular(scene_as_cube(24).to(device()), 602), scene_as_map(602)), 0.008);
  const Array fine = cube_to_equirectangular(scene_as_cube(128).to(device()), 512);
  EXPECT_LT(mean(abs(fine.to(Device::cpu()) - scene_as_map(512))).item<float>(), 2e-5);
}

TEST_P(Geometry, AMapBecomesACubeAcrossItsPolesAndSides) {
  EXPECT_LT(largest_error(equirectangular_to_cube(scene_as_map(64).to(device()), 51), scene_as_cube(51)), 0.003);
}

TEST_P(Geometry, ABallShowsNothingOfItsBackground) {
  const Array map = ball_to_equirectangular(scene_as_ball(200, std::nan("")).to(device()), 400);
  EXPECT_LT(largest_error(map, scene_as_map(400)), 0.3);
  const std::vector<Index> front{Slice{}, Slice{.start = 100, .stop = 300}};
  EXPECT_LT(largest_error(slice(map, front), slice(scene_as_map(400), front)), 3e-4);
}

TEST_P(Geometry, FlatSourcesOfEverySmallSizeStayFlat) {
  const auto flat = [&](const Shape& shape) { return full(shape, 7, DType::f32, Device::cpu()); };
  for (int side = 1; side <= 5; ++side) {
    EXPECT_LT(largest_error(cube_to_equirectangular(flat({6, side, side, 1}).to(device()), 50), flat({25, 50, 1})),
              1e-5);
    EXPECT_LT(largest_error(ball_to_equirectangular(flat({side, side}).to(device()), 50), flat({25, 50})), 1e-5);
    EXPECT_LT(largest_error(equirectangular_to_cube(flat({1, side}).to(device()), 9), flat({6, 9, 9, 1})), 1e-5);
  }
}

TEST_P(Geometry, EveryKernelAgreesWithTheCpu) {
  if (compiles_slowly()) GTEST_SKIP() << "the checks of `isobit verify` and Oclgrind cover this";
  const std::vector<Array> results = run_image_kernels(device());
  const std::vector<Array> expected = run_image_kernels(open_for_test("cpu/baseline"));
  for (std::size_t k = 0; k < results.size(); ++k) EXPECT_EQ(digest(results[k]), digest(expected[k])) << "result " << k;
}

TEST(Panorama, ShrinkingAveragesFineDetail) {
  const Array stripes = broadcast_to(astype(arange(64, DType::i64, Device::cpu()) % 2, DType::f32), {6, 1, 64, 64});
  const Array faces = transpose(stripes, {0, 2, 3, 1});
  const auto contrast = [](const Array& map) { return mean(abs(map - 0.5)).item<float>(); };
  EXPECT_LT(contrast(cube_to_equirectangular(faces, 32)), 0.05);
  EXPECT_GT(contrast(cube_to_equirectangular(faces, 32, {.antialias = false})), 0.2);
}

TEST(Panorama, EveryLayoutKeepsTheFacesAndCrossesAreContinuous) {
  const Array faces = scene_as_cube(16);
  for (const CubeLayout layout : {CubeLayout::vertical_strip, CubeLayout::horizontal_strip, CubeLayout::grid,
                                  CubeLayout::horizontal_cross, CubeLayout::vertical_cross}) {
    EXPECT_EQ(digest(split_cube(join_cube(faces, layout))), digest(faces));
  }
  const auto largest_step = [](const Array& line) {
    return largest_error(slice(line, {Slice{.start = 1}}), slice(line, {Slice{.stop = -1}}));
  };
  for (const CubeLayout layout : {CubeLayout::horizontal_cross, CubeLayout::vertical_cross}) {
    EXPECT_LT(largest_step(slice(join_cube(faces, layout), {19})), 0.13);
    EXPECT_LT(largest_step(slice(join_cube(faces, layout), {Slice{}, 19})), 0.13);
  }
}

TEST(Panorama, ErrorsNameTheCause) {
  const Array faces = scene_as_cube(2);
  EXPECT_ERROR(split_cube(zeros({10, 20}, DType::u8, Device::cpu())), ShapeError, "20x10 pixels is no cube map");
  EXPECT_ERROR(cube_to_equirectangular(join_cube(faces), 8), ShapeError, "split_cube gives that");
  EXPECT_ERROR(cube_to_equirectangular(faces, 9), ShapeError, "width is 9, but must be even");
  EXPECT_ERROR(cube_to_equirectangular(faces, 1 << 20), ShapeError, "must be from 2 to 65536");
  EXPECT_ERROR(equirectangular_to_cube(scene_as_map(8), 0), ShapeError, "side is 0");
}

TEST_P(Geometry, AVolumeSeenAlongAnAxisIsItsMaximum) {
  const Array volume = noise_image({6, 5, 8}, DType::f32, Device::cpu());
  const auto middle = [&](double angle, std::int64_t width) {
    const Array view = max_intensity_view(volume.to(device()), {.angle = angle}).to(Device::cpu());
    const std::int64_t margin = (view.shape()[1] - width) / 2;
    EXPECT_EQ(slice(view, {0, 0}).item<float>(), min(volume).item<float>());
    return slice(view, {Slice{}, Slice{.start = margin, .stop = margin + width}});
  };
  EXPECT_EQ(digest(middle(0, 8)), digest(max(volume, 0)));
  // From the right, the far side of the volume is on the right.
  EXPECT_EQ(digest(middle(90, 6)), digest(transpose(max(volume, 2))));
}

TEST(Volume, ANearPointHasCrossedDisparity) {
  // 20 voxels of size 2 before the centre.
  const Array volume = put_slice(zeros({41, 1, 41}, DType::u8, Device::cpu()), {0, 0, 20}, 255);
  const StereoPair pair = max_intensity_pair(volume, 60, {.spacing = {2, 3, 1}});
  EXPECT_EQ(pair.left.shape()[0], 3);
  const std::int64_t centre = pair.left.shape()[1] / 2;
  EXPECT_EQ(argmax(slice(pair.left, {0})).item<std::int64_t>(), centre + 20);
  EXPECT_EQ(argmax(slice(pair.right, {0})).item<std::int64_t>(), centre - 20);
  EXPECT_ERROR(max_intensity_view(slice(volume, {0})), ShapeError, "must have three axes");
  EXPECT_ERROR(max_intensity_view(volume, {.spacing = {1, 0, 1}}), ValueError, "spacing is (1, 0, 1)");
}

}  // namespace
}  // namespace isobit::test
