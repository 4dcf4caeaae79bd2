#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/float_mode.hpp"
#include "isobit/error.hpp"
#include "paths/geometry.hpp"

namespace isobit::paths {
namespace {

void check_sizes(std::string_view caller, std::initializer_list<double> sizes) {
  check_finite(caller, sizes);
  if (std::min(sizes) < 0) throw ValueError(fmt::format("{}: a size cannot be negative: {}", caller, std::min(sizes)));
}

/// Appends cubics for a clockwise arc of the unit circle, of at most half a turn, as `ellipse` maps it. One spans at
/// most 46 degrees, and so strays by under 5e-6 of the radius.
void trace_arc(const Transform& ellipse, Point from, Point to, std::vector<Point>& controls) {
  const Point middle = halfway_clockwise(from, to);
  if (dot(from, to) < 0.7) {
    trace_arc(ellipse, from, middle, controls);
    trace_arc(ellipse, middle, to, controls);
    return;
  }
  // 4/3 of the tangent of a quarter of the angle.
  const double reach = 4 * cross(from, middle) / (3 * (1 + dot(from, middle)));
  for (const Point point : {from - left_of(from) * reach, to + left_of(to) * reach, to}) {
    controls.push_back(mapped(ellipse, point));
  }
}

/// The control points of SVG's arc, three for each cubic; none if it is a line.
std::vector<Point> arc_controls(Point start, Point end, Point radii, double degrees, bool large, bool sweep) {
  // In this frame the ellipse is the unit circle, the arc runs clockwise, and the chord's middle is the origin.
  const Point axis = direction_of(degrees);
  const Point half = (end - start) * 0.5;
  if (!sweep) radii.y = -radii.y;
  Point chord{dot(half, axis) / radii.x, cross(axis, half) / radii.y};
  const double span = length(chord);
  if (!(span > 0) || !std::isfinite(span)) return {};
  const Point along = chord / span;
  if (span > 1) {
    radii = radii * span;
    chord = along;
  }
  const double rise = span < 1 ? std::sqrt((1 - span) * (1 + span)) : 0;
  const Point center = left_of(along) * (large ? rise : -rise);

  const Point middle = midpoint(start, end);
  Transform ellipse{axis.x * radii.x, axis.y * radii.x, -axis.y * radii.y, axis.x * radii.y, middle.x, middle.y};
  const Point origin = mapped(ellipse, center);
  ellipse.e = origin.x;
  ellipse.f = origin.y;

  std::vector<Point> controls;
  if (large) {
    trace_arc(ellipse, -chord - center, left_of(along), controls);
    trace_arc(ellipse, left_of(along), chord - center, controls);
  } else if (span > 0x1p-26) {
    // Any flatter, it differs from its chord by less than rounding about so distant a centre would move it.
    trace_arc(ellipse, -chord - center, chord - center, controls);
  }
  if (!controls.empty()) controls.back() = end;
  return controls;
}

}  // namespace

void check_point_count(std::string_view caller, std::size_t count) {
  if (count > max_points) throw ValueError(fmt::format("{}: a path holds at most {} points", caller, max_points));
}

Point Path::current(std::string_view caller) const {
  if (verbs_.empty()) throw ValueError(fmt::format("{}: a path must start with move_to", caller));
  return verbs_.back() == Verb::close ? start_ : points_.back();
}

Path& Path::add(std::string_view caller, Verb verb, std::initializer_list<Point> points) {
  for (const Point point : points) check_finite(caller, {point.x, point.y});
  check_point_count(caller, points_.size() + points.size() + 1);
  if (verb == Verb::move) {
    start_ = *points.begin();
  } else if (const Point from = current(caller); verbs_.back() == Verb::close) {
    move_to(from.x, from.y);
  }
  verbs_.push_back(verb);
  for (const Point point : points) points_.push_back(point);
  return *this;
}

Path& Path::move_to(double x, double y) { return add("move_to", Verb::move, {{x, y}}); }
Path& Path::line_to(double x, double y) { return add("line_to", Verb::line, {{x, y}}); }

Path& Path::cubic_to(double x1, double y1, double x2, double y2, double x, double y) {
  return add("cubic_to", Verb::cubic, {{x1, y1}, {x2, y2}, {x, y}});
}

Path& Path::quad_to(double x1, double y1, double x, double y) {
  const StandardFloatMode mode;
  check_finite("quad_to", {x1, y1, x, y});
  const Point start = current("quad_to");
  const Point control{x1, y1};
  const Point end{x, y};
  return add("quad_to", Verb::cubic, {control + (start - control) / 3, control + (end - control) / 3, end});
}

Path& Path::arc_to(double rx, double ry, double degrees, bool large, bool sweep, double x, double y) {
  const StandardFloatMode mode;
  check_finite("arc_to", {rx, ry, degrees, x, y});
  const Point start = current("arc_to");
  const Point end{x, y};
  if (start == end) return *this;
  const std::vector<Point> controls = arc_controls(start, end, {std::abs(rx), std::abs(ry)}, degrees, large, sweep);
  if (controls.empty()) return line_to(x, y);
  for (const Point point : controls) check_finite("arc_to", {point.x, point.y});
  for (std::size_t k = 0; k < controls.size(); k += 3) {
    add("arc_to", Verb::cubic, {controls[k], controls[k + 1], controls[k + 2]});
  }
  return *this;
}

Path& Path::close() { return !verbs_.empty() && verbs_.back() == Verb::close ? *this : add("close", Verb::close, {}); }

Path& Path::append(const Path& other, const Transform& transform) {
  const StandardFloatMode mode;
  check_finite("append", transform);
  check_point_count("append", points_.size() + other.points_.size());
  // A copy, since `other` may be this path.
  Path moved = other;
  for (Point& point : moved.points_) {
    point = mapped(transform, point);
    check_finite("append", {point.x, point.y});
  }
  if (!moved.verbs_.empty()) start_ = mapped(transform, moved.start_);
  verbs_.insert(verbs_.end(), moved.verbs_.begin(), moved.verbs_.end());
  points_.insert(points_.end(), moved.points_.begin(), moved.points_.end());
  return *this;
}

Path Path::rect(double x, double y, double width, double height, double rx, std::optional<double> given_ry) {
  const StandardFloatMode mode;
  double ry = given_ry.value_or(rx);
  check_sizes("rect", {width, height, rx, ry});
  const double right = x + width;
  const double bottom = y + height;
  check_finite("rect", {x, y, right, bottom});
  Path path;
  if (width == 0 || height == 0) return path;
  if (rx == 0 || ry == 0) return polygon(std::array<Point, 4>{{{x, y}, {right, y}, {right, bottom}, {x, bottom}}});

  rx = std::min(rx, width / 2);
  ry = std::min(ry, height / 2);
  const auto side_and_corner = [&](bool has_side, Point corner_start, Point corner_end) {
    if (has_side) path.line_to(corner_start.x, corner_start.y);
    path.arc_to(rx, ry, 0, false, true, corner_end.x, corner_end.y);
  };
  // A side of no length could come out a rounding error long and backwards, which would show in a stroke's joins.
  const bool wide = right - rx > x + rx && rx < width / 2;
  const bool tall = bottom - ry > y + ry && ry < height / 2;
  path.move_to(x + rx, y);
  side_and_corner(wide, {right - rx, y}, {right, y + ry});
  side_and_corner(tall, {right, bottom - ry}, {right - rx, bottom});
  side_and_corner(wide, {x + rx, bottom}, {x, bottom - ry});
  side_and_corner(tall, {x, y + ry}, {x + rx, y});
  path.close();
  return path;
}

Path Path::circle(double cx, double cy, double radius) {
  check_sizes("circle", {radius});
  check_finite("circle", {cx, cy});
  return ellipse(cx, cy, radius, radius);
}

Path Path::ellipse(double cx, double cy, double rx, double ry) {
  const StandardFloatMode mode;
  check_sizes("ellipse", {rx, ry});
  check_finite("ellipse", {cx, cy});
  Path path;
  if (rx == 0 || ry == 0) return path;
  std::vector<Point> controls;
  trace_arc({rx, 0, 0, ry, cx, cy}, {1, 0}, {-1, 0}, controls);
  trace_arc({rx, 0, 0, ry, cx, cy}, {-1, 0}, {1, 0}, controls);
  path.add("ellipse", Verb::move, {controls.back()});
  for (std::size_t k = 0; k < controls.size(); k += 3) {
    path.add("ellipse", Verb::cubic, {controls[k], controls[k + 1], controls[k + 2]});
  }
  path.close();
  return path;
}

Path Path::polyline(std::span<const Point> points) {
  check_point_count("polyline", points.size());
  Path path;
  for (const Point point : points) path.add("polyline", path.verbs_.empty() ? Verb::move : Verb::line, {point});
  return path;
}

Path Path::polygon(std::span<const Point> points) {
  for (const Point point : points) check_finite("polygon", {point.x, point.y});
  Path path = polyline(points);
  if (!points.empty()) path.close();
  return path;
}

}  // namespace isobit::paths
