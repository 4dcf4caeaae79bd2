#pragma once

#include <algorithm>
#include <limits>

#include "paths/geometry.hpp"

namespace isobit::paths {

/// An upright rectangle. By default it holds no point.
struct Box {
  Point low{std::numeric_limits<double>::infinity(), std::numeric_limits<double>::infinity()};
  Point high = -low;

  [[nodiscard]] bool is_empty() const { return !(low.x <= high.x && low.y <= high.y); }
  [[nodiscard]] bool has_area() const { return low.x < high.x && low.y < high.y; }

  void add(Point point) { add({point, point}); }
  void add(const Box& other) {
    low = {std::min(low.x, other.low.x), std::min(low.y, other.low.y)};
    high = {std::max(high.x, other.high.x), std::max(high.y, other.high.y)};
  }

  [[nodiscard]] Box within(const Box& other) const {
    const Box common{{std::max(low.x, other.low.x), std::max(low.y, other.low.y)},
                     {std::min(high.x, other.high.x), std::min(high.y, other.high.y)}};
    return common.is_empty() ? Box{} : common;
  }

  /// Takes the unit square to the box.
  [[nodiscard]] Transform from_unit() const { return {high.x - low.x, 0, 0, high.y - low.y, low.x, low.y}; }
};

/// The box around a transformed one.
Box mapped(const Transform& transform, const Box& box);

/// The smallest box around a path's lines and curves.
Box box_of(const Path& path);

}  // namespace isobit::paths
