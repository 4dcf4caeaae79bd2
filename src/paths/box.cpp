#include "paths/box.hpp"

#include "paths/curves.hpp"

namespace isobit::paths {
namespace {

/// Adds the points at which one coordinate of a curve turns back.
void add_turns(Box& box, const Cubic& curve, double Point::* axis) {
  const double first = curve[1].*axis - curve[0].*axis;
  const double second = curve[2].*axis - curve[1].*axis;
  const double third = curve[3].*axis - curve[2].*axis;
  // The derivative is a multiple of a t^2 + 2 b t + first.
  const double a = first - 2 * second + third;
  const double b = second - first;
  const double discriminant = b * b - a * first;
  if (!(discriminant >= 0)) return;
  const double sum = -(b + std::copysign(std::sqrt(discriminant), b));
  for (const double t : {a == 0 ? 0 : sum / a, sum == 0 ? 0 : first / sum}) {
    if (t > 0 && t < 1) box.add(cut_at(curve, t)[0][3]);
  }
}

}  // namespace

Box mapped(const Transform& transform, const Box& box) {
  Box result;
  if (box.is_empty()) return result;
  for (const Point corner : {box.low, Point{box.high.x, box.low.y}, box.high, Point{box.low.x, box.high.y}}) {
    result.add(mapped(transform, corner));
  }
  return result;
}

Box box_of(const Path& path) {
  Box box;
  const Point* next = path.points().data();
  for (const Path::Verb verb : path.verbs()) {
    if (verb == Path::Verb::close) continue;
    if (verb != Path::Verb::move) box.add(next[-1]);
    if (verb == Path::Verb::cubic) {
      for (const auto axis : {&Point::x, &Point::y}) add_turns(box, {next[-1], next[0], next[1], next[2]}, axis);
      next += 2;
    }
    if (verb != Path::Verb::move) box.add(*next);
    ++next;
  }
  return box;
}

}  // namespace isobit::paths
