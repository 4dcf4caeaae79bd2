#include "paths/geometry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>

#include "isobit/error.hpp"

namespace isobit::paths {
namespace {

// clang-format off
#include "dialect/all_types.h"
#define IB_T f64
#include "dialect/math/pair.h"
#include "dialect/math/turn_constants.h"
#include "dialect/math/turn.h"
#undef IB_T
// clang-format on

}  // namespace

double length(Point a) {
  const double square = dot(a, a);
  if (square > 0x1p-900 && square < 0x1p900) return std::sqrt(square);
  const double scale = square < 1 ? 0x1p600 : 0x1p-600;
  return std::sqrt(dot(a * scale, a * scale)) / scale;
}

Point halfway_clockwise(Point from, Point to) {
  // The sum vanishes for half a turn, and the chord for none.
  return unit(dot(from, to) > 0 ? from + to : left_of(to - from));
}

Point direction_of(double degrees) {
  const double turns = degrees / 360 - std::floor(degrees / 360);
  const IbSinCos_f64 result = ib_sincos_turn_f64(turns < 1 ? static_cast<u64>(turns * 0x1p64) : 0);
  // Adding zero turns -0 into +0.
  return {result.cosine + 0.0, result.sine + 0.0};
}

double largest_stretch(const Transform& t) {
  return (length({t.a + t.d, t.b - t.c}) + length({t.a - t.d, t.b + t.c})) / 2;
}

void throw_not_finite(std::string_view caller, double number) {
  throw ValueError(fmt::format("{}: every number must be finite, not {}", caller, number));
}

void check_finite(std::string_view caller, const Transform& t) { check_finite(caller, {t.a, t.b, t.c, t.d, t.e, t.f}); }

void check_color(std::string_view caller, const Color& color) {
  for (const double part : {color.red, color.green, color.blue, color.alpha}) {
    if (part >= 0 && part <= 1) continue;
    throw ValueError(fmt::format("{}: each part of a colour must be from 0 to 1, not {}", caller, part));
  }
}

}  // namespace isobit::paths
