#include "paths/vertices.hpp"

#include <algorithm>

#include "paths/geometry.hpp"

namespace isobit::paths {

Point Vertex::heading() const {
  if (in + out != Point{}) return unit(in + out);
  return in == Point{} ? Point{1, 0} : -left_of(in);
}

void VertexTracer::move_to(double x, double y) {
  start_ = {x, y};
  vertices_.push_back({start_});
}

Path VertexTracer::here() const { return Path().move_to(vertices_.back().at.x, vertices_.back().at.y); }

void VertexTracer::add(const Path& segment) {
  const std::vector<Point>& points = segment.points();
  const auto second = std::ranges::find_if(points, [&](Point point) { return point != points.front(); });
  const auto last_but_one = std::find_if(points.rbegin(), points.rend(), [&](Point p) { return p != points.back(); });
  // A segment of no length goes on as the one before it.
  const bool has_length = second != points.end();
  Vertex& from = vertices_.back();
  from.out = has_length ? unit(*second - points.front()) : from.in;
  vertices_.push_back({points.back(), has_length ? unit(points.back() - *last_but_one) : from.in});
}

std::vector<Vertex> corners_of(const Path& path) {
  VertexTracer tracer;
  const Point* next = path.points().data();
  for (const Path::Verb verb : path.verbs()) {
    if (verb == Path::Verb::move) tracer.move_to(next->x, next->y);
    if (verb == Path::Verb::line) tracer.line_to(next->x, next->y);
    if (verb == Path::Verb::close) {
      tracer.close();
    } else {
      ++next;
    }
  }
  return tracer.take();
}

}  // namespace isobit::paths
