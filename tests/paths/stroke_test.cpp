#include <numbers>

#include "pictures.hpp"

// Outlines are made on the host, so one device is enough.

namespace isobit::test {
namespace {

using namespace paths;
constexpr double pi = std::numbers::pi;

Picture stroked(std::string_view data, const Stroke& stroke, const Transform& transform = {}) {
  return Picture(Scene(100, 100).stroke(Path::parse(data), {}, stroke, transform));
}

std::vector<Point> points_along(const std::array<Point, 4>& p, int steps) {
  std::vector<Point> points;
  for (int k = 0; k <= steps; ++k) {
    const double t = static_cast<double>(k) / steps;
    const std::array w{(1 - t) * (1 - t) * (1 - t), 3 * t * (1 - t) * (1 - t), 3 * t * t * (1 - t), t * t * t};
    points.push_back({w[0] * p[0].x + w[1] * p[1].x + w[2] * p[2].x + w[3] * p[3].x,
                      w[0] * p[0].y + w[1] * p[1].y + w[2] * p[2].y + w[3] * p[3].y});
  }
  return points;
}

double distance_to(const std::vector<Point>& line, Point p) {
  double nearest = 1e9;
  for (std::size_t k = 1; k < line.size(); ++k) {
    const Point d{line[k].x - line[k - 1].x, line[k].y - line[k - 1].y};
    const Point v{p.x - line[k - 1].x, p.y - line[k - 1].y};
    const double t = std::clamp((v.x * d.x + v.y * d.y) / (d.x * d.x + d.y * d.y + 1e-300), 0.0, 1.0);
    nearest = std::min(nearest, (v.x - t * d.x) * (v.x - t * d.x) + (v.y - t * d.y) * (v.y - t * d.y));
  }
  return std::sqrt(nearest);
}

/// A round pen covers what is within its radius of the line.
void expect_round_pen(const Path& path, const std::vector<Point>& line, double radius) {
  const Picture picture(Scene(30, 30).stroke(path, {}, {2 * radius, LineJoin::round, LineCap::round}));
  const Deviation found = deviation(picture, [&](int x, int y) {
    const double beyond = distance_to(line, {x + 0.5, y + 0.5}) - radius;
    if (std::abs(beyond) > 0.71) return beyond < 0 ? 1.0 : 0.0;
    return sampled(x, y, [&](Point p) { return distance_to(line, p) <= radius; });
  });
  EXPECT_LT(found.mean, 1) << radius;
  EXPECT_LT(found.largest, 32) << radius;
}

TEST(Strokes, ARoundPenCoversWhatIsNearTheCurve) {
  const std::vector<std::array<Point, 4>> curves{
      {{{5, 5}, {30, 8}, {0, 22}, {25, 25}}},       // An inflection.
      {{{7, 8}, {23, 26}, {7, 26}, {23, 8}}},       // A cusp.
      {{{7, 8}, {35, 26}, {-5, 26}, {23, 8}}},      // A loop.
      {{{13, 14}, {13, 17}, {16, 17}, {16, 14}}},   // A bend far tighter than the pen.
      {{{10, 15}, {40, 15}, {-10, 15}, {20, 15}}},  // To and fro on a line.
      {{{8, 8}, {8, 8}, {22, 9}, {22, 9}}},         // No speed at its ends.
  };
  for (const auto& p : curves) {
    SCOPED_TRACE(&p - curves.data());
    const Path path = Path().move_to(p[0].x, p[0].y).cubic_to(p[1].x, p[1].y, p[2].x, p[2].y, p[3].x, p[3].y);
    for (const double radius : {1.25, 6.25}) expect_round_pen(path, points_along(p, 60), radius);
  }
  const std::vector<Point> zigzag{{8, 8}, {9, 9}, {8.5, 8}, {22, 10}, {8, 12}, {20, 22}, {20, 21}, {20, 23}};
  for (const double radius : {0.8, 5.0}) expect_round_pen(Path::polyline(zigzag), zigzag, radius);
}

TEST(Strokes, JoinsAndCapsHaveTheirAreas) {
  const std::string_view corner = "M20 20 H80 V80";
  EXPECT_EQ(stroked(corner, {.width = 20}).area(), 2400);
  EXPECT_NEAR(stroked(corner, {.width = 20, .join = LineJoin::bevel}).area(), 2350, 0.1);
  EXPECT_NEAR(stroked(corner, {.width = 20, .join = LineJoin::round}).area(), 2300 + 25 * pi, 0.4);
  EXPECT_EQ(stroked(corner, {.width = 20, .cap = LineCap::square}).area(), 2800);
  EXPECT_NEAR(stroked(corner, {.width = 20, .cap = LineCap::round}).area(), 2400 + 100 * pi, 1.4);
  // A right angle's miter is the root of 2 long.
  EXPECT_EQ(stroked(corner, {.width = 20, .miter_limit = 1.42}).area(), 2400);
  EXPECT_NEAR(stroked(corner, {.width = 20, .miter_limit = 1.41}).area(), 2350, 0.1);
  EXPECT_EQ(stroked("M20 20 H80 V80 H20 Z", {.width = 20}).area(), 80 * 80 - 40 * 40);
  EXPECT_EQ(stroked("M20 20 H80 V80 H20 V20", {.width = 20}).area(), 80 * 80 - 40 * 40 - 100);
  EXPECT_EQ(stroked(corner, {.width = 0}).area(), 0);
}

TEST(Strokes, ACurveEndsSquareToItsTangent) {
  const Picture arch = stroked("M30 60 A20 20 0 0 1 70 60", {.width = 30});
  EXPECT_NEAR(arch.area(), 20 * pi * 30, 3);
  for (int x = 0; x < 100; ++x) EXPECT_EQ(arch.alpha(x, 60), 0) << x;
  EXPECT_NEAR(stroked("M55 50 A5 5 0 0 1 45 50 A5 5 0 0 1 55 50 Z", {.width = 60}).area(), pi * 35 * 35, 5);
}

TEST(Strokes, ASubpathOfNoLengthHasOnlyCaps) {
  for (const std::string_view dot : {"M50 50 Z", "M50 50 h0", "M50 50 c0 0 0 0 0 0"}) {
    EXPECT_EQ(stroked(dot, {.width = 10}).area(), 0);
    EXPECT_EQ(stroked(dot, {.width = 10, .cap = LineCap::square}).area(), 100);
    EXPECT_NEAR(stroked(dot, {.width = 10, .cap = LineCap::round}).area(), 25 * pi, 0.7);
  }
  EXPECT_EQ(stroked("M50 50", {.width = 10, .cap = LineCap::round}).area(), 0);
}

TEST(Strokes, RoundingInRelativeCoordinatesMakesNoCorner) {
  const Stroke pen{.width = 9, .miter_limit = 9};
  EXPECT_NEAR(stroked("M20.1 20.7 l50.3 10.1 l-20.2 40.3 l-30.1 -50.4 z", pen).area(),
              stroked("M20.1 20.7 L70.4 30.8 L50.2 71.1 z", pen).area(), 0.05);
}

TEST(Strokes, TheTransformDistortsThePen) {
  EXPECT_EQ(stroked("M5 10 V30 M10 50 H20", {.width = 2}, Transform::scale(4, 1)).area(), 8 * 20 + 40 * 2);
  EXPECT_NEAR(stroked("M.05 .05 z", {.width = 0.08, .cap = LineCap::round}, Transform::scale(1000, 500)).area(),
              pi * 40 * 20, 4);
  EXPECT_NEAR(stroked("M-9 -50 Q50 50 109 -50", {.width = 40}).alpha(50, 18), 255, 0);
}

TEST(Strokes, DashesFollowThePattern) {
  const auto row = [](const std::vector<double>& dashes, double offset) {
    const Picture picture = stroked("M0 .5 H7 H16", {.dashes = dashes, .dash_offset = offset});
    std::string text;
    for (int x = 0; x < 16; ++x) text += picture.alpha(x, 0) == 255 ? '#' : picture.alpha(x, 0) == 0 ? '.' : '?';
    return text;
  };
  EXPECT_EQ(row({3, 2}, 0), "###..###..###..#");
  EXPECT_EQ(row({3, 2}, 14), ".###..###..###..");
  EXPECT_EQ(row({3, 2}, -2), "..###..###..###.");
  EXPECT_EQ(row({3, 2, 1}, 0), "###..#...##.###.");
  EXPECT_EQ(row({0, 0}, 0), "################");
  EXPECT_EQ(stroked("M10 50 H95", {.width = 4, .cap = LineCap::square, .dashes = {0, 10}}).area(), 9 * 16);
  // The last dash runs into the first, with a join. The others each turn a corner too.
  EXPECT_EQ(stroked("M20 20 H80 V80 H20 Z", {.width = 4, .dashes = {20, 40}, .dash_offset = 10}).area(), 4 * 80);
  EXPECT_EQ(stroked("M20 20 H80 V80 H20 Z", {.width = 4, .dashes = {999, 1}}).area(), 4 * 240);
  EXPECT_NEAR(stroked("M90 50 A40 40 0 0 1 10 50", {.width = 6, .dashes = {4 * pi}}).area(), 20 * pi * 6, 1);
  EXPECT_ERROR(stroked("M0 0 H1e12", {.dashes = {1}}), ValueError, "more than 33554432 points");
}

}  // namespace
}  // namespace isobit::test
