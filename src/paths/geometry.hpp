#pragma once

#include <cmath>
#include <initializer_list>
#include <string_view>

#include "isobit/paths.hpp"

// All geometry is in f64, with IEEE operations alone, so that every host gets the same bits. Callers set the standard
// float mode.

namespace isobit::paths {

inline Point operator+(Point a, Point b) { return {a.x + b.x, a.y + b.y}; }
inline Point operator-(Point a, Point b) { return {a.x - b.x, a.y - b.y}; }
inline Point operator-(Point a) { return {-a.x, -a.y}; }
inline Point operator*(Point a, double factor) { return {a.x * factor, a.y * factor}; }
inline Point operator/(Point a, double divisor) { return {a.x / divisor, a.y / divisor}; }
inline double dot(Point a, Point b) { return a.x * b.x + a.y * b.y; }
/// Positive if `b` points clockwise of `a`.
inline double cross(Point a, Point b) { return a.x * b.y - a.y * b.x; }
inline Point midpoint(Point a, Point b) { return (a + b) * 0.5; }
/// A quarter turn anticlockwise.
inline Point left_of(Point a) { return {a.y, -a.x}; }

inline Point mapped(const Transform& t, Point p) { return {t.a * p.x + t.c * p.y + t.e, t.b * p.x + t.d * p.y + t.f}; }

/// No square overflows or underflows on the way.
double length(Point a);
/// For any vector but zero.
inline Point unit(Point a) { return a / length(a); }

/// The unit vector halfway along the clockwise arc between two others, which must span at most half a turn.
Point halfway_clockwise(Point from, Point to);

/// (cos, sin). Exact at whole quarter turns.
Point direction_of(double degrees);

/// The most by which a transform stretches any length.
double largest_stretch(const Transform& transform);

[[noreturn]] void throw_not_finite(std::string_view caller, double number);
inline void check_finite(std::string_view caller, std::initializer_list<double> numbers) {
  for (const double number : numbers) {
    if (!std::isfinite(number)) throw_not_finite(caller, number);
  }
}
void check_finite(std::string_view caller, const Transform& transform);
void check_point_count(std::string_view caller, std::size_t count);
void check_color(std::string_view caller, const Color& color);

}  // namespace isobit::paths
