#include <fmt/format.h>

#include <algorithm>

#include "base/float_mode.hpp"
#include "isobit/error.hpp"
#include "paths/geometry.hpp"
#include "paths/scene_item.hpp"

namespace isobit::paths {
namespace {

void check_at_least(std::string_view what, double value, double least) {
  if (value >= least && std::isfinite(value)) return;
  throw ValueError(fmt::format("stroke: {} must be finite and at least {}, not {}", what, least, value));
}

}  // namespace

Scene::Scene(double width, double height) : width_(width), height_(height) {
  const StandardFloatMode mode;
  check_finite("Scene", {width, height});
  if (width <= 0 || height <= 0) {
    throw ValueError(fmt::format("Scene: the size must be positive, not {} x {}", width, height));
  }
}

Scene& Scene::add_shape(std::string_view caller, SceneItem item) {
  const StandardFloatMode mode;
  check_color(caller, item.color);
  check_finite(caller, item.transform);
  if (!groups_.empty()) item.transform = groups_.back().transform * item.transform;
  const std::int64_t points = points_ + std::ssize(item.path.points());
  if (points > max_points) throw ValueError(fmt::format("{}: a scene holds at most {} points", caller, max_points));
  items_.push_back(std::make_shared<const SceneItem>(std::move(item)));
  points_ = points;
  ++shapes_;
  return *this;
}

Scene& Scene::fill(Path path, const Color& color, FillRule rule, const Transform& transform) {
  return add_shape("fill", {SceneItem::Kind::fill, std::move(path), color, transform, rule});
}

Scene& Scene::stroke(Path path, const Color& color, const Stroke& stroke, const Transform& transform) {
  const StandardFloatMode mode;
  check_at_least("the width", stroke.width, 0);
  check_at_least("the miter limit", stroke.miter_limit, 1);
  for (const double dash : stroke.dashes) check_at_least("a dash", dash, 0);
  check_finite("stroke", {stroke.dash_offset});
  return add_shape("stroke", {SceneItem::Kind::stroke, std::move(path), color, transform, FillRule::nonzero, stroke});
}

Scene& Scene::begin_group(double opacity, const Transform& transform) {
  const StandardFloatMode mode;
  if (!(opacity >= 0 && opacity <= 1)) {
    throw ValueError(fmt::format("group: the opacity must be from 0 to 1, not {}", opacity));
  }
  check_finite("group", transform);
  Group group{transform, opacity, opacity < 1 ? 1 : 0};
  if (!groups_.empty()) {
    group.transform = groups_.back().transform * transform;
    group.layers += groups_.back().layers;
  }
  if (group.layers > max_layers) {
    throw ValueError(fmt::format("group: at most {} groups with an opacity can lie within each other", max_layers));
  }
  if (opacity < 1) items_.push_back(std::make_shared<const SceneItem>(SceneItem{SceneItem::Kind::open_layer}));
  groups_.push_back(group);
  return *this;
}

Scene& Scene::end_group() {
  if (groups_.empty()) throw ValueError("end_group: no group is open");
  if (const double opacity = groups_.back().opacity; opacity < 1) {
    items_.push_back(std::make_shared<const SceneItem>(
        SceneItem{.kind = SceneItem::Kind::close_layer, .color = {.alpha = opacity}}));
  }
  groups_.pop_back();
  return *this;
}

std::span<const std::shared_ptr<const SceneItem>> Scene::items() const {
  if (!groups_.empty()) throw ValueError("draw: a group is still open; end it first");
  return items_;
}

}  // namespace isobit::paths
