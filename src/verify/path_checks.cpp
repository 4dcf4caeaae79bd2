#include "isobit/paths.hpp"
#include "verify/checks.hpp"
#include "verify/inputs.hpp"

namespace isobit::checks {
namespace {

using namespace paths;

/// Every command, with a cusp, a loop and a part beyond the picture.
constexpr std::string_view mixed_path =
    "M5 9 l31.3 -4.1 h7 v11.7 Q61 3 58.5 30 t-9 17 C10 70 45 70 14 47 s-30 -9 -3 -14 a13 7 25 1 0 12 -9 z"
    "M62 40 C92 66 62 66 92 40 L120 80 A30 30 0 0 1 70 55";

Scene fills() {
  Scene scene(97, 67);
  scene.fill(Path::parse(mixed_path), Color::parse("hsl(200 70% 40%)"));
  scene.fill(Path::parse("M50 2 l19 60 -50 -37 62 0 -50 37"), Color::parse("#c339"), FillRule::evenodd,
             Transform::parse("rotate(13 50 30) skewX(-9)"));
  return scene.fill(Path::rect(66.3, 4.7, 25, 19, 6, 4), Color::parse("gold"));
}

Scene strokes() {
  Scene scene(97, 67);
  const Path path = Path::parse(mixed_path);
  scene.stroke(path, {0.1, 0.5, 0.2, 0.6}, {.width = 9, .join = LineJoin::round, .cap = LineCap::round});
  scene.stroke(path, {0.8, 0.1, 0.2, 0.7}, {.width = 3.5, .cap = LineCap::square}, Transform::scale(0.9, 1.1));
  return scene.stroke(path, {}, {.width = 1.2, .join = LineJoin::bevel, .dashes = {5, 2, 1}, .dash_offset = 3});
}

/// Hundreds of shapes in each tile, some of them in groups within groups.
Scene crowd() {
  constexpr int shapes = 700;
  const auto words = index_values(Device::cpu(), {shapes, 8}, 0, 1024).to_vector<std::int64_t>();
  Scene scene(97, 67);
  for (int k = 0; k < shapes; ++k) {
    // Exact in any float mode.
    const auto part = [&](int index) { return static_cast<double>(words[8 * k + index]) / 1024; };
    if (k % 100 == 20 || k % 100 == 40) scene.begin_group(part(0), Transform::rotate(k, {48, 33}));
    scene.fill(Path::ellipse(128 * part(0) - 16, 96 * part(1) - 16, 32 * part(2), 32 * part(3)),
               {part(4), part(5), part(6), k % 9 == 0 ? 1 : part(7)});
    if (k % 100 == 60 || k % 100 == 80) scene.end_group();
  }
  return scene;
}

std::vector<Check> drawings(const Device& device) {
  return {{"paths/fills", draw(fills(), {.width = 211}, device)},
          {"paths/strokes", draw(strokes(), {.width = 211, .background = {1, 1, 0.9, 0.5}}, device)},
          {"paths/groups", draw(crowd(), {}, device)}};
}

}  // namespace

std::vector<Batch> path_batches() { return {{"paths", false, drawings}}; }

}  // namespace isobit::checks
