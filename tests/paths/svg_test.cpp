#include "isobit/svg.hpp"

#include <fmt/format.h>

#include "base/environment.hpp"
#include "isobit/image_files.hpp"
#include "pictures.hpp"
#include "support/devices.hpp"

namespace isobit::test {
namespace {

using namespace paths;
using testing::ElementsAre;
using testing::HasSubstr;

IB_SUITE_ON_EVERY_DEVICE(SvgSamples);

Svg read(const std::string& content) {
  return parse_svg("<svg xmlns='http://www.w3.org/2000/svg' width='40' height='30'>\n" + content + "</svg>");
}

/// The content draws just as the scene does, and gives no warning.
void expect_draws(const std::string& content, const Scene& expected) {
  const Svg svg = read(content);
  EXPECT_THAT(svg.warnings, ElementsAre()) << content;
  EXPECT_GT(Picture(expected).area(), 0);
  EXPECT_TRUE(Picture(svg.scene).bytes == Picture(expected).bytes) << content;
}

Scene filled(const Path& path, const Color& color = {}) { return Scene(40, 30).fill(path, color); }

std::string repeated(const std::string& text, int count) {
  std::string all;
  for (int k = 0; k < count; ++k) all += text;
  return all;
}

TEST_P(SvgSamples, MatchResvg) {
  const std::filesystem::path data = environment_variable("ISOBIT_TEST_DATA");
  if (data.empty() || !std::filesystem::exists(data / "svg")) GTEST_SKIP() << "ISOBIT_TEST_DATA has no folder svg";
  int compared = 0;
  double worst = 0;
  for (std::filesystem::path file : std::filesystem::directory_iterator(data / "svg/resvg")) {
    if (file.extension() != ".svg") continue;
    const Svg svg = load_svg(file);
    const Picture expected(load_image(file.replace_extension("png"), Device::cpu()));
    const Picture found(draw(svg.scene, {.width = expected.width}, device()));
    ASSERT_EQ(found.bytes.size(), expected.bytes.size()) << file;
    double error = 0;
    int largest = 0;
    for (std::size_t k = 0; k < found.bytes.size(); ++k) {
      // The colour of a clear pixel means nothing, so colours are weighed by their alpha.
      const auto value = [&](const Picture& p) { return p.bytes[k] * (k % 4 == 3 ? 255 : p.bytes[k | 3]); };
      error += std::abs(value(found) - value(expected)) / 255.0 / static_cast<double>(found.bytes.size());
      largest = std::max(largest, std::abs(value(found) - value(expected)) / 255);
    }
    EXPECT_LT(error, 0.25) << file;
    // A wrong join or cap is too small for the mean to show. The references' own curves stray by half a pixel.
    EXPECT_LT(largest, 192) << file;
    EXPECT_THAT(svg.warnings, ElementsAre());
    worst = std::max(worst, error);
    ++compared;
  }
  EXPECT_GE(compared, 20);
  RecordProperty("worst_mean_error", std::to_string(worst));
}

TEST(Svg, ShapesAndUnits) {
  expect_draws("<rect x='25%' y='3pt' width='.25in' height='50%' ry='3'/>", filled(Path::rect(10, 4, 24, 15, 3, 3)));
  expect_draws("<circle cx='9' cy='1pc' r='2.54mm'/>", filled(Path::circle(9, 16, 9.6)));
  expect_draws("<ellipse cx='9' cy='9' rx='8' ry='3'/><rect width='0' height='9'/>", filled(Path::ellipse(9, 9, 8, 3)));
  expect_draws("<polygon points='1,1 30,2 9 20'/>", filled(Path::parse("M1 1 30 2 9 20")));
  expect_draws(
      "<g stroke='red' fill='none'><line x1='2' x2='30' y2='9'/><polyline points='1,9 30,20 9,20'/></g>",
      Scene(40, 30).stroke(Path::parse("M2 0 30 9"), {1, 0, 0}).stroke(Path::parse("M1 9 30 20 9 20"), {1, 0, 0}));
}

TEST(Svg, PropertiesAreInheritedButOpacityIsNot) {
  const Path path = Path::parse("M5 5 35 9 9 25");
  const Stroke pen{4, LineJoin::bevel, LineCap::square, 4, {9, 5}, 2};
  expect_draws(
      "<g color='blue' fill='currentColor' fill-opacity='50%' stroke='red' stroke-width='4' stroke-linejoin='bevel'"
      " opacity='.5' transform='translate(1 2)' stroke-dasharray='9,5' stroke-dashoffset='2' visibility='hidden'>"
      "<rect width='9' height='9'/><rect width='9' height='9' visibility='visible' display='none'/>"
      "<path d='M5 5 35 9 9 25' color='lime' stroke='inherit' stroke-linecap='square' visibility='visible'/></g>",
      Scene(40, 30)
          .begin_group(0.5, Transform::translate(1, 2))
          .fill(path, {0, 1, 0, 0.5})
          .stroke(path, {1, 0, 0}, pen)
          .end_group());
  expect_draws("<path d='M5 5 35 9 9 25' stroke='red' opacity='.5' paint-order='stroke'/>",
               Scene(40, 30).begin_group(0.5).stroke(path, {1, 0, 0}).fill(path, {}).end_group());
}

TEST(Svg, TheCascadePicksTheRightValue) {
  const auto winner = [](const std::string& sheet, const std::string& attributes) {
    expect_draws(fmt::format("<rect id='i' class='a b' width='9' height='9' {}/><style>{}</style>", attributes, sheet),
                 filled(Path::rect(0, 0, 9, 9), {0, 1, 0}));
  };
  winner("", "fill='red' style='/* ; */ FILL : lime ;'");
  winner("*{fill:lime}", "fill='red'");
  winner("rect{fill:lime} *{fill:red}", "");
  winner("<![CDATA[.b{fill:red} .c,.a{fill:lime} rect{fill:red}]]>", "");
  winner("#i{fill:lime} .a{fill:red}", "");
  winner("#i{fill:red}", "style='fill:lime'");
  winner(".a{fill:lime !important;fill:red}", "style='fill:red'");
}

TEST(Svg, UseAndViewports) {
  expect_draws(
      "<defs><rect id='r' width='4' height='4'/></defs><use xlink:href='#r' x='3' fill='red' transform='scale(2)'/>",
      filled(Path::rect(6, 0, 8, 8), {1, 0, 0}));
  expect_draws(
      "<symbol id='s' viewBox='1 1 2 2' overflow='visible'><rect x='1' y='1' width='100%' height='2'/></symbol>"
      "<use href='#s' width='30' height='10'/>",
      filled(Path::rect(10, 0, 10, 10)));
  for (const auto& [fit, box] : {std::pair("none", Path::rect(2, 0, 20, 10)),
                                 {"xMaxYMin", Path::rect(12, 0, 10, 10)},
                                 {"xMinYMax slice", Path::rect(2, -10, 20, 20)}}) {
    expect_draws(fmt::format("<svg x='2' width='20' height='10' viewBox='0 0 1 1' overflow='visible' "
                             "preserveAspectRatio='{}'><rect width='1' height='1'/></svg>",
                             fit),
                 filled(box));
  }
  const auto size_of = [](const std::string& attributes) {
    return picture_shape(parse_svg("<s:svg xmlns:s='http://www.w3.org/2000/svg' " + attributes + "/>").scene);
  };
  EXPECT_EQ(size_of("width='100%' height='100vh' viewBox='5 5 80 20'"), (Shape{20, 80, 4}));
  EXPECT_EQ(size_of("height='1in' viewBox='0,0,80,20'"), (Shape{96, 384, 4}));
}

TEST(Svg, EachUnsupportedFeatureIsNamedOnce) {
  const std::vector<std::pair<std::string, std::string>> features{
      {"<text>a</text>", "<text>"},
      {"<image href='a.png'/>", "<image>"},
      {"<foreignObject/>", "<foreignObject>"},
      {"<x:rect/>", "<x:rect>"},
      {"<defs><script/></defs>", "<script>"},
      {"<rect><animate/></rect>", "<animate>"},
      {"<linearGradient id='g'/><rect fill='url(#g)'/>", "linearGradient"},
      {"<pattern id='g'/><rect stroke='url(\"#g\") red'/>", "pattern"},
      {"<rect fill='url(#g)'/>", "missing"},
      {"<rect fill='url(a.svg#g)'/>", "not followed"},
      {"<use href='a.svg#g'/>", "not followed"},
      {"<use href='#g'/>", "missing"},
      {"<g clip-path='url(#c)'/>", "clip-path"},
      {"<g mask='url(#c)'/>", "mask"},
      {"<g style='filter:blur(1px)'/>", "filter"},
      {"<path marker-end='url(#m)'/>", "marker-end"},
      {"<path pathLength='1'/>", "pathLength"},
      {"<g style='mix-blend-mode:multiply'/>", "mix-blend-mode"},
      {"<g vector-effect='non-scaling-stroke'/>", "vector-effect"},
      {"<g shape-rendering='crispEdges'/>", "shape-rendering"},
      {"<g transform-origin='center'/>", "transform-origin"},
      {"<g stroke-linejoin='arcs'/>", "arcs"},
      {"<g fill='lab(1 2 3)'/>", "lab(1 2 3)"},
      {"<g style='stroke-width:var(--w)'/>", "var(--w)"},
      {"<g style='transform:translateX(50%)'/>", "translateX"},
      {"<g stroke-dasharray='null'/>", "null"},
      {"<rect width='1em'/>", "1em"},
      {"<svg/>", "clipping"},
      {"<switch><g systemLanguage='fr'/></switch>", "<switch>"},
      {"<style>g > a {fill:red}</style>", "g > a"},
      {"<style>a{fill:red}</style><g class='" + repeated("a ", 65) + "'/>", "classes"},
      {"<style>@import url(a.css);</style>", "@import"},
  };
  for (const auto& [content, name] : features) {
    EXPECT_THAT(read(content + "\n" + content).warnings,
                ElementsAre(testing::AllOf(HasSubstr("line 2: "), HasSubstr(name))));
  }
  EXPECT_THAT(read("<title/><sodipodi:namedview/><g inkscape:label='a' style='filter:none;font-size:9px'/>").warnings,
              ElementsAre());
  EXPECT_EQ(Picture(read("<rect width='2' height='2' fill='url(#g) red'/>").scene).at(0, 0)[0], 255);
  EXPECT_EQ(read("<rect width='2' height='2' fill='url(#g)'/>").scene.shapes(), 0);
}

TEST(Svg, FaultsNameTheirLineAndElement) {
  EXPECT_ERROR(read("<g>\n<path d='M1 1 L2 ?'/></g>"), ValueError, "line 3: <path>: path data, at character 9");
  EXPECT_ERROR(read("<rect width='NaN'/>"), ValueError,
               "line 2: <rect>: width, at character 1 ('NaN'): expected a finite");
  EXPECT_ERROR(read("<rect width='1e308in'/>"), ValueError, "no longer finite");
  EXPECT_ERROR(read("<circle r='-1'/>"), ValueError, "r cannot be negative");
  EXPECT_ERROR(read("<polygon points='1 2 3'/>"), ValueError, "odd count");
  EXPECT_ERROR(read("<g transform='scale(inf)'/>"), ValueError, "<g>: transform, at character 7");
  EXPECT_ERROR(read("<g stroke-width='1e999'/>"), ValueError, "stroke-width");
  EXPECT_ERROR(read("<g>"), ValueError, "line 2: the XML is malformed");
  EXPECT_ERROR(parse_svg("<html/>"), ValueError, "the root element is 'html'");
  EXPECT_ERROR(parse_svg("<svg width='0' height='1'/>"), ValueError, "must be positive");
  EXPECT_ERROR(parse_svg("<svg viewBox='0 0 1'/>"), ValueError, "viewBox");
}

TEST(Svg, DepthAndCopiesAreBounded) {
  EXPECT_EQ(read(repeated("<g>", 254) + "<rect/>" + repeated("</g>", 254)).scene.shapes(), 1);
  EXPECT_ERROR(read(repeated("<g>", 200000) + repeated("</g>", 200000)), ValueError, "nested more than 256 deep");
  EXPECT_ERROR(read(repeated("<g opacity='.5'>", 33) + repeated("</g>", 33)), ValueError, "at most 32 groups");
  EXPECT_ERROR(read("<use id='a' href='#a'/>"), ValueError, "contains itself");
  EXPECT_ERROR(read("<g id='a'><use href='#b'/></g><g id='b'><use href='#a'/></g>"), ValueError, "contains itself");

  const auto pyramid = [](int levels, int copies, const std::string& data) {
    std::string content = "<defs><path id='0' d='M0 0" + data + "'/>";
    for (int k = 1; k <= levels; ++k) {
      content += fmt::format("<g id='{}'>{}</g>", k, repeated(fmt::format("<use href='#{}'/>", k - 1), copies));
    }
    return read(content + fmt::format("</defs><use href='#{}'/>", levels));
  };
  EXPECT_EQ(pyramid(3, 10, "").scene.shapes(), 1000);
  EXPECT_ERROR(pyramid(30, 10, ""), ValueError, "<use> multiplies");
  EXPECT_ERROR(pyramid(4, 10, repeated("h1", 50000)), ValueError, "<use> multiplies");
  EXPECT_ERROR(pyramid(5000, 1, ""), ValueError, "nested more than 256 deep");
}

}  // namespace
}  // namespace isobit::test
