#include <limits>
#include <numbers>

#include "pictures.hpp"

namespace isobit::test {
namespace {

using namespace paths;

void expect_same_path(std::string_view data, std::string_view spelt_out) {
  EXPECT_EQ(Path::parse(data).verbs(), Path::parse(spelt_out).verbs()) << data;
  EXPECT_EQ(Path::parse(data).points(), Path::parse(spelt_out).points()) << data;
}

TEST(PathData, ShorthandsMeanWhatSvgSays) {
  EXPECT_EQ(Path::parse("M1 2 L3 4 C5 6 7 8 9 10Z").points(),
            Path().move_to(1, 2).line_to(3, 4).cubic_to(5, 6, 7, 8, 9, 10).close().points());
  expect_same_path("m1 2 3 4,1 1h2v-3", "M1 2 L4 6 L5 7 L7 7 L7 4");
  expect_same_path("M.5.5-1e1-2.E+0+3\t,\n4", "M0.5 0.5 L-10 -2 L3 4");
  expect_same_path("M0 0c1 2 3 4 5 5s4 4 6 6", "M0 0 C1 2 3 4 5 5 C7 6 9 9 11 11");
  expect_same_path("M0 0q3 6 6 0t6 0", "M0 0 Q3 6 6 0 Q9 -6 12 0");
  expect_same_path("M0 0Q3 6 6 0S7 7 8 8T9 9", "M0 0 Q3 6 6 0 C6 0 7 7 8 8 Q8 8 9 9");
  expect_same_path("M5 5h3zl1 1zzm1 1", "M5 5 L8 5 Z M5 5 L6 6 Z M6 6");
  expect_same_path("M0 0a5 5 0 1125 25", "M0 0 A5 5 0 1 1 25 25");
  expect_same_path("M1 1A0 5 0 0 0 4 4A3 3 0 1 1 4 4", "M1 1 L4 4");
  expect_same_path("M1e-999 0", "M0 0");
  EXPECT_TRUE(Path::parse(" \n").verbs().empty());
}

TEST(PathData, WholeNumbersOfAnyLengthAreRoundedOnce) {
  for (const std::string number : {"0", "007", "999999999", "4294967297", "9007199254740993", "12e1", "12E1", "12.5"}) {
    const double value = std::stod(number);
    EXPECT_EQ(Path::parse("M" + number + "-" + number).points(), Path().move_to(value, -value).points()) << number;
  }
}

TEST(PathData, AFaultComesWithItsPosition) {
  const std::vector<std::pair<std::string, std::string>> faults{
      {"L1 1", "character 1 ('L1 1'): expected M"},
      {"M1 1 L2 x", "character 9 ('x'): expected a number"},
      {"M1 1 L2", "character 8 (the end): expected a number"},
      {"M1 1 X2", "character 6 ('X2'): expected a command"},
      {"M1 1 Z 3", "character 8 ('3'): expected a command"},
      {"M1 1 A1 1 0 2 0 3 3", "character 13 ('2 0 3 3'): expected an arc's flag"},
      {"M1,,1", "character 4"},
      {"M--1 1", "character 2"},
      {"M1 1e999", "character 4 ('1e999'): expected a finite number"},
      {"M1 NaN", "character 4 ('NaN'): expected a finite number"},
      {"M-inf 1", "character 2 ('-inf 1'): expected a finite number"},
      {"M1e308 0 h1e308", "character 11 ('1e308'): the coordinate is no longer finite"},
      {"M0 0 Q-1e308 0 1e308 0 T1 1", "character 7"},
      {"M1 \x1b[2J", "\\x1b[2J"},
  };
  for (const auto& fault : faults) EXPECT_ERROR(Path::parse(fault.first), ValueError, fault.second);
}

TEST(Arcs, LieOnTheirEllipseAndTakeTheWayAskedFor) {
  // From the top to the right of a circle about the origin, which the transform makes a turned ellipse.
  const Transform ellipse = Transform::rotate(30) * Transform::scale(50, 20);
  const Transform inverse = Transform::scale(1.0 / 50, 1.0 / 20) * Transform::rotate(-30);
  const Point from = ellipse.apply({0, -1});
  const Point to = ellipse.apply({1, 0});
  for (const bool large : {false, true}) {
    for (const bool sweep : {false, true}) {
      const auto points = Path().move_to(from.x, from.y).arc_to(50, 20, 30, large, sweep, to.x, to.y).points();
      const Point center = large == sweep ? Point{1, -1} : Point{0, 0};
      ASSERT_EQ(points.size(), large ? 25 : 7);
      EXPECT_EQ(points.back(), to);
      for (std::size_t k = 0; k + 1 < points.size(); k += 3) {
        const auto at_quarter = [&](double Point::* part) {
          return (27 * points[k].*part + 27 * points[k + 1].*part + 9 * points[k + 2].*part + points[k + 3].*part) / 64;
        };
        const Point p = inverse.apply({at_quarter(&Point::x), at_quarter(&Point::y)});
        EXPECT_NEAR(std::hypot(p.x - center.x, p.y - center.y), 1, 5e-6);
      }
    }
  }
}

TEST(Arcs, ExtremeRadiiAreSound) {
  const auto area_of = [](std::string_view data) {
    return Picture(Scene(100, 100).fill(Path::parse(data), {})).area();
  };
  EXPECT_NEAR(area_of("M10 50 A1e-200 1e-200 0 0 1 90 50"), std::numbers::pi * 800, 3);
  EXPECT_NEAR(area_of("M10 50 A40 40 0 1 1 10 50.000001"), std::numbers::pi * 1600, 6);
  EXPECT_EQ(area_of("M10 50 A1e200 1e200 0 0 1 90 50 V60 H10"), 800);
}

TEST(Transforms, FollowSvg) {
  EXPECT_EQ(Transform::parse("translate(10) scale(2, 3)").apply({1, 1}), (Point{12, 3}));
  EXPECT_EQ(Transform::parse("matrix(1 2 3 4 5 6),scale(2)"), (Transform{2, 4, 6, 8, 5, 6}));
  EXPECT_EQ(Transform::parse("rotate(90 10 10)").apply({11, 10}), (Point{10, 11}));
  EXPECT_EQ(Transform::parse("rotate(-450deg) translate(1px, 0)").apply({}), (Point{0, -1}));
  for (const double degrees : {1.0, 30.0, -77.7, 200.0}) {
    const double radians = degrees * std::numbers::pi / 180;
    EXPECT_NEAR(Transform::rotate(degrees).a, std::cos(radians), 4e-15);
    EXPECT_NEAR(Transform::rotate(degrees).b, std::sin(radians), 4e-15);
    EXPECT_NEAR(Transform::skew_x(degrees).c, std::tan(radians), 1e-13);
    EXPECT_EQ(Transform::skew_y(degrees).b, Transform::skew_x(degrees).c);
  }
  EXPECT_ERROR(Transform::parse("scale(1) rotate(1 2)"), ValueError, "character 10");
  EXPECT_ERROR(Transform::parse("scale(1"), ValueError, "expected ')'");
  EXPECT_ERROR(Transform::parse("scale(1e200) scale(1e200)"), ValueError, "finite");
  EXPECT_ERROR(Transform::skew_x(90), ValueError, "finite");
}

TEST(Colors, FollowCss) {
  const Color blue{0.2, 0.4, 0.6, 1};
  for (const char* text : {"#369", "#336699", "#369F", " RGB(51, 102, 153) ", "rgb(20% 40% 60% / 2)"}) {
    EXPECT_EQ(Color::parse(text), blue) << text;
  }
  EXPECT_EQ(Color::parse("RebeccaPurple"), (Color{0.4, 0.2, 0.6, 1}));
  EXPECT_EQ(Color::parse("rgba(300,-1,0,.25)"), (Color{1, 0, 0, 0.25}));
  const Color from_hue = Color::parse("hsla(210deg, 50%, 40%, 50%)");
  EXPECT_THAT((std::array{from_hue.red, from_hue.green, from_hue.blue, from_hue.alpha}),
              testing::Pointwise(testing::DoubleNear(1e-14), std::array{0.2, 0.4, 0.6, 0.5}));
  for (const char* text : {"", "#12", "#12345", "#12345g", "bleu", "rgb(1,2)", "rgb(1,2,3)x"}) {
    EXPECT_THROW(Color::parse(text), ValueError) << text;
  }
}

TEST(Scenes, RefuseWhatIsNotFinite) {
  const Path square = Path::rect(0, 0, 1, 1);
  for (const double bad : {std::numeric_limits<double>::quiet_NaN(), std::numeric_limits<double>::infinity()}) {
    EXPECT_ERROR(Path().move_to(bad, 0), ValueError, "move_to: every number must be finite");
    EXPECT_ERROR(Path(square).quad_to(bad, 0, 0, 0), ValueError, "quad_to");
    EXPECT_ERROR(Path(square).arc_to(1, 1, bad, true, true, 2, 2), ValueError, "arc_to");
    EXPECT_ERROR(Path::circle(0, 0, bad), ValueError, "circle");
    EXPECT_ERROR(Scene(bad, 1), ValueError, "finite");
    EXPECT_ERROR(Scene(1, 1).fill(square, {bad, 0, 0}), ValueError, "from 0 to 1");
    EXPECT_ERROR(Scene(1, 1).fill(square, {}, FillRule::nonzero, {.e = bad}), ValueError, "fill");
    EXPECT_ERROR(Scene(1, 1).stroke(square, {}, {.width = bad}), ValueError, "the width");
    EXPECT_ERROR(Scene(1, 1).stroke(square, {}, {.dashes = {1, bad}}), ValueError, "a dash");
    EXPECT_ERROR(Scene(1, 1).begin_group(bad), ValueError, "opacity");
  }
  EXPECT_ERROR(Picture(Scene(1, 1).fill(Path::circle(0, 0, 1e200), {}, FillRule::nonzero, Transform::scale(1e200, 1))),
               ValueError, "is not within 1e+100 pixels");
  EXPECT_ERROR(Path().line_to(1, 1), ValueError, "must start with move_to");
  EXPECT_ERROR(Path::rect(0, 0, -1, 1), ValueError, "negative");
  EXPECT_ERROR(Scene(0, 1), ValueError, "positive");
}

}  // namespace
}  // namespace isobit::test
