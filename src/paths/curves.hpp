#pragma once

#include <algorithm>
#include <array>

#include "paths/geometry.hpp"

namespace isobit::paths {

/// How far a line may stray from its curve, in pixels.
inline constexpr double tolerance = 1.0 / 32;

using Cubic = std::array<Point, 4>;

/// The parts of a cubic before and after the parameter `t`.
inline std::array<Cubic, 2> cut_at(const Cubic& p, double t) {
  const auto mix = [&](Point from, Point to) { return from + (to - from) * t; };
  const Point a = mix(p[0], p[1]);
  const Point b = mix(p[1], p[2]);
  const Point c = mix(p[2], p[3]);
  const Point before = mix(a, b);
  const Point after = mix(b, c);
  const Point middle = mix(before, after);
  return {{{p[0], a, before, middle}, {middle, after, c, p[3]}}};
}

/// Cuts curves into pieces that are flat in the picture.
struct Flattener {
  Transform to_pixels;
  Point size;
  /// A curve that stays this many pixels outside the picture is not worth cutting.
  double margin = 0;

  /// Calls `visit(piece, shows)` for each piece in order. One that does not show need not be flat.
  template <class Visit>
  void flatten(const Cubic& curve, const Visit& visit, int depth = 0) const {
    // Halving stops short only where the coordinates have no more precision to give.
    constexpr int deepest = 200;
    constexpr int most_steps = 32;
    const Cubic p{mapped(to_pixels, curve[0]), mapped(to_pixels, curve[1]), mapped(to_pixels, curve[2]),
                  mapped(to_pixels, curve[3])};
    // Wang's bound on the distance of equal steps from their chords.
    const double bend = std::max(length(p[0] - p[1] * 2 + p[2]), length(p[1] - p[2] * 2 + p[3]));
    const double steps = std::ceil(std::sqrt(bend * (0.75 / tolerance)));
    if (is_outside(p) || !std::isfinite(steps) || depth == deepest) {
      visit(curve, false);
    } else if (steps > most_steps) {
      for (const Cubic& half : cut_at(curve, 0.5)) flatten(half, visit, depth + 1);
    } else {
      Cubic rest = curve;
      for (int left = static_cast<int>(steps); left > 1; --left) {
        const std::array<Cubic, 2> parts = cut_at(rest, 1.0 / left);
        visit(parts[0], true);
        rest = parts[1];
      }
      visit(rest, true);
    }
  }

  [[nodiscard]] bool is_outside(const Cubic& p) const {
    const auto [left, right] = std::minmax({p[0].x, p[1].x, p[2].x, p[3].x});
    const auto [top, bottom] = std::minmax({p[0].y, p[1].y, p[2].y, p[3].y});
    return right < -margin || bottom < -margin || left > size.x + margin || top > size.y + margin;
  }
};

}  // namespace isobit::paths
