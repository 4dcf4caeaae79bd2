#include <cfenv>
#include <numbers>
#include <random>

#include "pictures.hpp"
#include "support/devices.hpp"

namespace isobit::test {
namespace {

using namespace paths;
using Polygon = std::vector<Point>;
using Pixel = std::array<int, 4>;

IB_SUITE_ON_EVERY_DEVICE(Paint);

/// The part of a polygon where `depth` is not negative.
Polygon clipped(const Polygon& polygon, const std::function<double(Point)>& depth) {
  Polygon kept;
  for (std::size_t k = 0; k < polygon.size(); ++k) {
    const Point a = polygon[k];
    const Point b = polygon[(k + 1) % polygon.size()];
    if (depth(a) >= 0) kept.push_back(a);
    const double t = depth(a) / (depth(a) - depth(b));
    if ((depth(a) >= 0) != (depth(b) >= 0)) kept.push_back({a.x + t * (b.x - a.x), a.y + t * (b.y - a.y)});
  }
  return kept;
}

double area_in_pixel(Polygon polygon, int x, int y) {
  polygon = clipped(clipped(polygon, [&](Point p) { return p.x - x; }), [&](Point p) { return x + 1 - p.x; });
  polygon = clipped(clipped(polygon, [&](Point p) { return p.y - y; }), [&](Point p) { return y + 1 - p.y; });
  double twice = 0;
  for (std::size_t k = 0; k < polygon.size(); ++k) {
    const Point next = polygon[(k + 1) % polygon.size()];
    twice += polygon[k].x * next.y - polygon[k].y * next.x;
  }
  return std::abs(twice) / 2;
}

int winding_number(const Polygon& polygon, Point p) {
  int winding = 0;
  for (std::size_t k = 0; k < polygon.size(); ++k) {
    const Point a = polygon[k];
    const Point b = polygon[(k + 1) % polygon.size()];
    if ((a.y <= p.y) != (b.y <= p.y) && a.x + (p.y - a.y) / (b.y - a.y) * (b.x - a.x) < p.x)
      winding += a.y < b.y ? 1 : -1;
  }
  return winding;
}

/// Coordinates are multiples of `step`, and some lie outside a picture of 48 x 48.
Polygon random_polygon(std::mt19937& random, int corners, double step) {
  const auto coordinate = [&] {
    return static_cast<double>(random() % static_cast<unsigned>(80 / step + 1)) * step - 16;
  };
  Polygon polygon;
  for (int k = 0; k < corners; ++k) polygon.push_back({coordinate(), coordinate()});
  return polygon;
}

Scene crowded_scene(int shapes) {
  std::mt19937 random(shapes);
  const auto part = [&] { return static_cast<double>(random() % 101) / 100; };
  Scene scene(48, 45);
  for (int k = 0; k < shapes; ++k) {
    if (k % 50 == 10 || k % 50 == 20) scene.begin_group(part());
    const Path path = Path::polygon(random_polygon(random, 3 + k % 5, k % 3 == 0 ? 8 : 0.01));
    const Color color{part(), part(), part(), k % 7 == 0 ? 1 : part() / 4};
    if (k % 4 == 0) {
      scene.stroke(path, color, {.width = 5 * part(), .join = LineJoin::round});
    } else {
      scene.fill(path, color, k % 2 == 0 ? FillRule::nonzero : FillRule::evenodd);
    }
    if (k % 50 == 30 || k % 50 == 49) scene.end_group();
  }
  return scene;
}

TEST_P(Paint, CoverageIsTheAreaOfATriangleInEachPixel) {
  std::mt19937 random(1);
  // The coarse steps put corners and whole sides on the borders of tiles and of the picture.
  for (const double step : {16.0, 16.0, 16.0, 8.0, 8.0, 1.0, 0.25, 0.001, 0.001}) {
    const Polygon triangle = random_polygon(random, 3, step);
    const Picture picture(Scene(48, step < 1 ? 41 : 48).fill(Path::polygon(triangle), {}), device());
    EXPECT_LT(deviation(picture, [&](int x, int y) { return area_in_pixel(triangle, x, y); }).largest, 1.6) << step;
  }
}

TEST_P(Paint, FillRulesFollowTheWindingNumber) {
  std::mt19937 random(2);
  for (const FillRule rule : {FillRule::nonzero, FillRule::evenodd}) {
    for (const double step : {8.0, 0.01}) {
      const Polygon polygon = random_polygon(random, 9, step);
      const Picture picture(Scene(35, 33).fill(Path::polygon(polygon), {}, rule), device());
      const auto inside = [&](Point p) {
        return rule == FillRule::nonzero ? winding_number(polygon, p) != 0 : winding_number(polygon, p) % 2 != 0;
      };
      const Deviation found = deviation(picture, [&](int x, int y) { return sampled(x, y, inside); });
      EXPECT_GT(picture.area(), 100);
      EXPECT_LT(found.mean, 0.3);
      EXPECT_LT(found.largest, 20);
    }
  }
}

TEST_P(Paint, AnOutlineGivenTwiceIsNotTwiceAsDark) {
  const Path twice = Path::rect(2.5, 2, 5, 5).append(Path::rect(2.5, 2, 5, 5));
  EXPECT_EQ(Picture(Scene(9, 9).fill(twice, {}), device()).alpha(2, 4), 128);
  EXPECT_EQ(Picture(Scene(9, 9).fill(twice, {}, FillRule::evenodd), device()).area(), 0);
}

TEST_P(Paint, BlendsSourceOverWithStraightAlpha) {
  Scene scene(4, 1);
  scene.fill(Path::rect(0, 0, 2, 1), {1, 0, 0, 0.4}).fill(Path::rect(1, 0, 2, 1), {0, 0.2, 1, 0.6});
  const Picture clear(scene, device());
  EXPECT_EQ(clear.at(0, 0), (Pixel{255, 0, 0, 102}));
  // Alpha is 0.6 + 0.4 * 0.4 = 0.76, and the colour (0.16, 0.12, 0.6) / 0.76.
  EXPECT_EQ(clear.at(1, 0), (Pixel{54, 40, 201, 194}));
  EXPECT_EQ(clear.at(3, 0), (Pixel{0, 0, 0, 0}));
  const Picture white(draw(scene, {.background = {1, 1, 1}}, device()));
  EXPECT_EQ(white.at(1, 0), (Pixel{102, 92, 214, 255}));
  EXPECT_EQ(white.at(3, 0), (Pixel{255, 255, 255, 255}));
}

TEST_P(Paint, EveryByteOfAColourComesBack) {
  Scene scene(256, 2);
  for (int k = 0; k < 256; ++k) {
    scene.fill(Path::rect(k, 0, 1, 1), {k / 255.0, 0, 1}).fill(Path::rect(k, 1, 1, 1), {0.2, 1, 0.6, k / 255.0});
  }
  const Picture picture(scene, device());
  for (int k = 1; k < 256; ++k) {
    EXPECT_EQ(picture.at(k, 0), (Pixel{k, 0, 255, 255}));
    EXPECT_EQ(picture.at(k, 1), (Pixel{51, 255, 153, k}));
  }
}

TEST_P(Paint, AGroupGetsItsOpacityAsAWhole) {
  Scene scene(64, 40);
  scene.fill(Path::rect(0, 0, 64, 40), {1, 1, 1}).begin_group(0.4);
  scene.fill(Path::rect(0, 0, 40, 40), {1, 0, 0}).fill(Path::rect(16, 0, 40, 40), {0, 0, 1});
  scene.begin_group(0.5).end_group().begin_group(0.5, Transform::translate(0, 30));
  scene.fill(Path::rect(0, 0, 64, 5), {0, 0, 0}).end_group().end_group();
  const Picture picture(scene, device());
  EXPECT_EQ(picture.at(5, 5), (Pixel{255, 153, 153, 255}));
  EXPECT_EQ(picture.at(20, 5), (Pixel{153, 153, 255, 255}));
  EXPECT_EQ(picture.at(20, 32), (Pixel{153, 153, 204, 255}));
  EXPECT_EQ(picture.at(60, 32), (Pixel{204, 204, 204, 255}));
}

TEST_P(Paint, GroupsNestToTheLimit) {
  Scene scene(2, 2);
  for (int k = 0; k < max_layers; ++k) scene.begin_group(0.98);
  EXPECT_ERROR(scene.begin_group(0.5), ValueError, "at most 32 groups");
  scene.fill(Path::rect(0, 0, 2, 2), {});
  EXPECT_ERROR(draw(scene, {}, device()), ValueError, "still open");
  for (int k = 0; k < max_layers; ++k) scene.end_group();
  EXPECT_ERROR(scene.end_group(), ValueError, "no group is open");
  EXPECT_EQ(Picture(scene, device()).alpha(1, 1), std::lround(255 * std::pow(0.98, max_layers)));
}

TEST_P(Paint, CurvesHaveTheirArea) {
  const auto area_of = [&](const Path& path) { return Picture(Scene(200, 200).fill(path, {}), device()).area(); };
  // Chords lose at most two thirds of the tolerance along the outline.
  EXPECT_NEAR(area_of(Path::circle(100.3, 99, 90)), std::numbers::pi * 90 * 90, 12);
  EXPECT_NEAR(area_of(Path::parse("M10 190 Q100 -170 190 190")), 2.0 / 3 * 180 * 180, 9);
  EXPECT_NEAR(area_of(Path::parse("M10 10 C10 190 190 190 190 10")), 0.6 * 180 * 180, 8);
  EXPECT_NEAR(area_of(Path::rect(10, 10, 150, 100, 30, 20)), 15000 - (4 - std::numbers::pi) * 600, 4);
}

TEST_P(Paint, WhatIsFarOutsideStillEncloses) {
  EXPECT_EQ(Picture(Scene(33, 17).fill(Path::circle(0, 0, 1e30), {}), device()).area(), 33 * 17);
  EXPECT_EQ(Picture(Scene(32, 32).fill(Path::rect(-1e40, 4, 2e40, 8), {}), device()).area(), 32 * 8);
  EXPECT_NEAR(Picture(Scene(32, 32).fill(Path::circle(1e7 + 8, 16, 1e7), {}), device()).area(), 32 * 24, 1);
  EXPECT_EQ(Picture(Scene(32, 32).fill(Path::circle(99, 99, 50), {}), device()).area(), 0);
  EXPECT_EQ(Picture(Scene(1, 1), device()).area(), 0);
}

TEST_P(Paint, TheLongestSidesWork) {
  for (const bool wide : {true, false}) {
    const Point far = wide ? Point{max_side, 1} : Point{1, max_side};
    const Picture picture(Scene(far.x, far.y).fill(Path::polygon(Polygon{{0, 0}, far, {0, far.y}}), {}), device());
    const auto share = [&](int x, int y) { return wide ? 1 - (x + 0.5) / max_side : (y + 0.5) / max_side; };
    EXPECT_LT(deviation(picture, share).largest, 1.1);
  }
}

TEST_P(Paint, EveryLaunchShapeGivesTheSamePixels) {
  const Scene scene = crowded_scene(600);
  const DrawOptions options{.width = is_fast() && !on_cpu() ? 1003 : 131};
  const std::string expected = digest(draw(scene, options, open_for_test("cpu/baseline", "threads=1,splits=1")));
  std::vector<std::string> tunings{"", "splits=3,lanes=4", "splits=99,lanes=32,groups_per_unit=1,threads=3"};
  if (!compiles_slowly()) tunings.insert(tunings.end(), {"group=32,lanes=1", "group=512", "launch_budget=20"});
  for (const std::string& tuning : tunings) {
    const PreparedScene prepared(scene, options, device(tuning));
    EXPECT_EQ(digest(prepared.draw()), expected) << tuning;
    EXPECT_EQ(digest(prepared.draw()), expected) << tuning;
  }
}

TEST(Drawing, TheCallersRoundingModeChangesNothing) {
  const auto drawn = [] {
    const Path path = Path::parse("M1.1 2.2 q30.3 1.7 20.1 20.9 a9.1 5.3 33.3 1 0 -7.7 3.3");
    const Transform turn = Transform::parse("rotate(10.1) scale(1.1)");
    return std::pair(path.points(), digest(draw(Scene(40, 40).stroke(path, Color::parse("#1237"), {.width = 3}, turn),
                                                {.width = 333}, Device::cpu())));
  };
  const auto expected = drawn();
  std::fesetround(FE_UPWARD);
  const auto found = drawn();
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(found, expected);
}

TEST(Drawing, SizesKeepProportionsAndHaveALimit) {
  const Scene scene = Scene(30, 20.2).fill(Path::rect(0, 0, 30, 20.2), {});
  EXPECT_EQ(picture_shape(scene), (Shape{20, 30, 4}));
  EXPECT_EQ(picture_shape(scene, {.width = 300}), (Shape{202, 300, 4}));
  EXPECT_EQ(picture_shape(scene, {.height = 101}), (Shape{101, 150, 4}));
  const Picture centred(draw(scene, {.width = 170, .height = 101}, Device::cpu()));
  EXPECT_EQ((Pixel{centred.alpha(9, 0), centred.alpha(10, 0), centred.alpha(159, 100), centred.alpha(160, 100)}),
            (Pixel{0, 255, 255, 0}));
  EXPECT_ERROR(picture_shape(scene, {.width = 30000}), ValueError, "30000 x 20200 is past the limit");
  EXPECT_ERROR(picture_shape(Scene(65537, 1)), ValueError, "65536 a side");
  EXPECT_ERROR(picture_shape(Scene(1e-320, 1), {.width = 9}), ValueError, "past the limit");
  EXPECT_ERROR(picture_shape(scene, {.height = -1}), ValueError, "negative");
}

TEST(Drawing, RefusesMoreTilesThanItCanNumber) {
  Scene scene(16384, 16384);
  for (int k = 0; k < 2100; ++k) scene.fill(Path::rect(0, 0, 16384, 16384), {0, 0, 0, 0.5});
  EXPECT_ERROR(draw(scene, {}, Device::cpu()), ValueError, "draw it smaller");
}

}  // namespace
}  // namespace isobit::test
