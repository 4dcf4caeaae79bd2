// Gradients, clips and masks of a scene, against their definitions in f64.

#include <algorithm>
#include <numbers>
#include <optional>

#include "paths/outlines.hpp"
#include "pictures.hpp"
#include "support/devices.hpp"

namespace isobit::test {
namespace {

using namespace paths;
using Pixel = std::array<int, 4>;

IB_SUITE_ON_EVERY_DEVICE(Shading);

Path everything() { return Path::rect(-99, -99, 300, 300); }
Stops fading_in() { return {{0, {0, 0, 0, 0}}, {1, {0, 0, 0, 1}}}; }

double spread_of(double t, Spread spread) {
  if (spread == Spread::pad) return std::clamp(t, 0.0, 1.0);
  if (spread == Spread::repeat) return t - std::floor(t);
  return std::acos(std::cos(t * std::numbers::pi)) / std::numbers::pi;
}

/// The last circle through a point, by stepping back from far beyond the end, and then halving.
std::optional<double> last_circle(const Gradient& g, Point p) {
  const auto radius = [&](double t) { return g.start_radius + t * (g.end_radius - g.start_radius); };
  const auto holds = [&](double t) {
    return std::hypot(p.x - g.start.x - t * (g.end.x - g.start.x), p.y - g.start.y - t * (g.end.y - g.start.y)) <
           radius(t);
  };
  const auto at = [](int step) { return std::sinh(step / 64.0); };
  for (int step = 640; step > -640; --step) {
    double high = at(step);
    double low = at(step - 1);
    if (holds(high) == holds(low)) continue;
    for (int k = 0; k < 30; ++k) (holds((low + high) / 2) == holds(low) ? low : high) = (low + high) / 2;
    return low;
  }
  return std::nullopt;
}

TEST_P(Shading, ALinearGradientFollowsItsLineThroughBothTransforms) {
  for (const Spread spread : {Spread::pad, Spread::reflect, Spread::repeat}) {
    Gradient gradient = Gradient::linear({3, 1}, {10, 6}, fading_in(), spread);
    gradient.transform = Transform::skew_x(45);
    const Scene scene = Scene(50, 37).fill(everything(), gradient, FillRule::nonzero, {2, 0, 0, 1, 0.31, 0});
    const auto expected = [&](int column, int row) {
      const double y = row + 0.5;
      const double x = (column + 0.5 - 0.31) / 2 - y;
      return spread_of(((x - 3) * 7 + (y - 1) * 5) / 74, spread);
    };
    EXPECT_LT(deviation(Picture(scene, device()), expected).largest, 0.51);
  }
}

TEST_P(Shading, ARadialGradientTakesTheLastCircleThroughEachPixel) {
  struct Focus {
    Point at;
    double radius;
  };
  // In the centre, inside, on the circle, outside, and with a circle as large and larger.
  for (const Focus focus :
       {Focus{{20, 18}, 0}, {{24, 15}, 0}, {{22, 17}, 3}, {{30, 18}, 0}, {{37, 23}, 2}, {{5, 9}, 10}, {{21, 19}, 17}}) {
    Gradient gradient = Gradient::radial({20, 18}, 10, {{0, {0, 0, 0, 0.25}}, {1, {0, 0, 0, 1}}});
    gradient.start = focus.at;
    gradient.start_radius = focus.radius;
    const auto expected = [&](int x, int y) {
      const std::optional<double> t = last_circle(gradient, {x + 0.5, y + 0.5});
      return t ? 0.25 + 0.75 * spread_of(*t, Spread::pad) : 0;
    };
    EXPECT_LT(deviation(Picture(Scene(45, 35).fill(everything(), gradient), device()), expected).largest, 0.51)
        << focus.at.x;
  }
}

TEST_P(Shading, StopsMixWithStraightAlphaAndMayJump) {
  const Stops stops{{0.25, {1, 0, 0, 1}}, {0.5, {0, 0, 1, 0}}, {0.5, {0, 1, 0}}, {0.5, {1, 1, 1}}, {0.75, {0, 0, 0}}};
  Gradient gradient = Gradient::linear({0.5, 0}, {16.5, 0}, stops);
  gradient.opacity = 0.8;
  const Picture picture(Scene(20, 1).fill(everything(), gradient), device());
  EXPECT_EQ(picture.at(0, 0), (Pixel{255, 0, 0, 204}));
  EXPECT_EQ(picture.at(5, 0), (Pixel{191, 0, 64, 153}));
  EXPECT_EQ(picture.at(8, 0), (Pixel{255, 255, 255, 204}));
  EXPECT_EQ(picture.at(19, 0), (Pixel{0, 0, 0, 204}));
}

TEST_P(Shading, TheMostStopsAreEachFound) {
  std::vector<Stop> stops;
  stops.reserve(max_stops + 1);
  for (int k = 0; k < max_stops; ++k) stops.push_back({1.0 * k / max_stops, {0, 0, 0, k * 7 % 256 / 255.0}});
  const Scene scene = Scene(64, 1).fill(everything(), Gradient::linear({-4000.5, 0}, {max_stops - 4000.5, 0}, stops));
  EXPECT_EQ(deviation(Picture(scene, device()), [](int x, int) { return (x + 4001) * 7 % 256 / 255.0; }).largest, 0);
  stops.push_back({1, {}});
  EXPECT_ERROR(Stops(stops), ValueError, "from 1 to 65536 stops");
}

TEST_P(Shading, AGradientWithNoExtentHasItsLastColour) {
  const Stops stops{{0, {1, 0, 0}}, {1, {0, 0, 1}}};
  Gradient flattened = Gradient::linear({0, 0}, {9, 0}, stops);
  flattened.transform = Transform::scale(1, 0);
  for (const Gradient& gradient :
       {Gradient::linear({2, 2}, {2, 2}, stops, Spread::repeat), Gradient::radial({2, 2}, 0, stops),
        Gradient::radial({2, 2}, 1e-100, stops), Gradient::linear({-1e60, 0}, {-1e59, 0}, stops), flattened}) {
    EXPECT_EQ(Picture(Scene(4, 4).fill(everything(), gradient), device()).bytes,
              Picture(Scene(4, 4).fill(everything(), {0, 0, 1})).bytes);
  }
}

TEST_P(Shading, AGradientDoesNotHideWhatShowsThroughIt) {
  const Scene scene =
      Scene(48, 48).fill(everything(), {1, 0, 0}).fill(everything(), Gradient::linear({40, 0}, {48, 0}, fading_in()));
  EXPECT_EQ(Picture(scene, device()).at(20, 20), (Pixel{255, 0, 0, 255}));
}

TEST_P(Shading, ClipsWithinClipsLeaveWhatIsInAll) {
  Scene scene(100, 70);
  scene.begin_clip(Path::circle(0, 0, 1).append(Path::circle(0, 0, 0.3)), FillRule::evenodd, {30, 0, 0, 30, 50, 35});
  scene.begin_clip(Path::rect(0, 0, 71.5, 70))
      .stroke(Path::parse("M0 40 H100"), {}, {.width = 41})
      .end_group()
      .end_group();
  const auto inside = [](Point p) {
    const double distance = std::hypot(p.x - 50, p.y - 35);
    return distance < 30 && distance > 9;
  };
  const auto expected = [&](int x, int y) {
    return sampled(x, y, inside) * std::clamp(71.5 - x, 0.0, 1.0) * std::clamp(y - 18.5, 0.0, 1.0) *
           std::clamp(60.5 - y, 0.0, 1.0);
  };
  const Deviation found = deviation(Picture(scene, device()), expected);
  EXPECT_LT(found.largest, 12);
  EXPECT_LT(found.mean, 0.2);
}

TEST_P(Shading, AMaskActsOnWhatItsGroupHoldsSoFar) {
  for (const auto& [kind, alpha] : {std::pair(MaskKind::alpha, 204), {MaskKind::luminance, 146}}) {
    Scene scene(80, 20);
    scene.fill(Path::rect(0, 0, 80, 1), {1, 1, 1}).begin_group().fill(everything(), {1, 0, 0});
    scene.begin_mask(kind).fill(Path::rect(20, 5, 10, 10), {0, 1, 0, 0.8}).end_group();
    const Picture picture(scene.fill(Path::rect(70, 5, 5, 5), {0, 0, 1}).end_group(), device());
    EXPECT_EQ(picture.at(25, 9), (Pixel{255, 0, 0, alpha}));
    EXPECT_NEAR(picture.area(), 80 + 25 + 100 * alpha / 255.0, 1e-9);
  }
}

TEST_P(Shading, AnEmptyClipLeavesNothingAndAMiterIsNotCut) {
  EXPECT_EQ(Picture(Scene(40, 40).begin_clip({}).fill(everything(), {}).end_group(), device()).area(), 0);
  const Path spike = Path::parse("M2 28 30 31 2 34");
  const Stroke pen{.width = 8, .miter_limit = 10};
  EXPECT_EQ(Picture(Scene(90, 60).begin_clip(everything()).stroke(spike, {}, pen).end_group(), device()).bytes,
            Picture(Scene(90, 60).stroke(spike, {}, pen)).bytes);
}

TEST_P(Shading, ClipsNestToTheLimitOnEveryLaunchShape) {
  Scene scene(70, 70);
  for (int k = 1; k < max_layers; ++k) scene.begin_clip(Path::rect(k, 0, 70, 70 - k));
  EXPECT_ERROR(scene.begin_clip({}), ValueError, "at most 32");
  scene.fill(everything(), {});
  for (int k = 1; k < max_layers; ++k) scene.end_group();
  for (const char* tuning : {"", "splits=3,lanes=4"}) EXPECT_EQ(Picture(scene, device(tuning)).area(), 39 * 39);
}

TEST_P(Shading, WithoutAntialiasingAPixelIsInOrOutByItsCentre) {
  Scene scene(50, 40);
  scene.antialias(false).fill(Path::parse("M-7 3.25 L61 9 L20.25 47 z"), {});
  const auto expected = [](int column, int row) {
    const auto is_right_of = [&](Point a, Point b) {
      return (b.x - a.x) * (row + 0.5 - a.y) > (b.y - a.y) * (column + 0.5 - a.x);
    };
    return is_right_of({-7, 3.25}, {61, 9}) && is_right_of({61, 9}, {20.25, 47}) && is_right_of({20.25, 47}, {-7, 3.25})
               ? 1
               : 0;
  };
  EXPECT_EQ(deviation(Picture(scene, device()), expected).largest, 0);
  const Scene hairline = Scene(10, 9).antialias(false).stroke(Path::parse("M0 4 H10"), {}, {.width = 0.5});
  EXPECT_NEAR(Picture(hairline, device()).area(), 5, 0.1);
}

TEST(Clips, ASmallShapeUnderALargeClipCostsOnlyItsOwnTiles) {
  Scene scene(4096, 4096);
  scene.begin_clip(Path::circle(2048, 2048, 2000)).fill(Path::rect(2050, 2050, 9, 9), {}).end_group();
  std::int64_t bins = 0;
  for (const BinLoad& load : outline_scene(scene, {}, {{}, {4096, 4096}}, 4096, 4096).loads) bins += load.bins;
  EXPECT_EQ(bins, 6);
}

TEST(Clips, TheMarginsOfACentredSceneStayClear) {
  EXPECT_EQ(Picture(draw(Scene(10, 10).fill(everything(), {}), {.width = 70, .height = 20}, Device::cpu())).area(),
            400);
}

TEST(Clips, MisuseIsRefused) {
  EXPECT_ERROR(Scene(1, 1).begin_mask(), ValueError, "no group is open");
  EXPECT_ERROR(Stops({{0.5, {}}, {0.25, {}}}), ValueError, "0.25 follows 0.5");
  EXPECT_ERROR(Gradient::radial({}, -1, fading_in()), ValueError, "cannot be negative");
  EXPECT_ERROR(Scene(1, 1).stroke({}, {}, {.path_length = -1}), ValueError, "the path length");
  // The group becomes a layer only now, around those that it has held.
  Scene scene(1, 1);
  scene.begin_group();
  for (int k = 0; k < max_layers; ++k) scene.begin_group(0.5);
  for (int k = 0; k < max_layers; ++k) scene.end_group();
  EXPECT_ERROR(scene.begin_mask(), ValueError, "at most 32");
}

}  // namespace
}  // namespace isobit::test
