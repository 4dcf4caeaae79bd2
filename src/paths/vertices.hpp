#pragma once

#include <vector>

#include "isobit/paths.hpp"

namespace isobit::paths {

/// The end of a command of a path, where a marker may stand.
struct Vertex {
  Point at;
  /// Unit vectors along which the path arrives and leaves, or zero where it does not.
  Point in = {};
  Point out = {};

  /// Halfway between the two.
  [[nodiscard]] Point heading() const;
};

/// Stands in for a `Path`, which forgets where an arc's command ends among its cubics.
class VertexTracer {
 public:
  void move_to(double x, double y);
  void line_to(double x, double y) { add(here().line_to(x, y)); }
  void quad_to(auto... coordinates) { add(here().quad_to(coordinates...)); }
  void cubic_to(auto... coordinates) { add(here().cubic_to(coordinates...)); }
  void arc_to(auto... arguments) { add(here().arc_to(arguments...)); }
  void close() { line_to(start_.x, start_.y); }

  [[nodiscard]] std::vector<Vertex> take() { return std::move(vertices_); }

 private:
  [[nodiscard]] Path here() const;
  void add(const Path& segment);

  std::vector<Vertex> vertices_;
  Point start_;
};

/// For a path of lines alone.
std::vector<Vertex> corners_of(const Path& path);

}  // namespace isobit::paths
