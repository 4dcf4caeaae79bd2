#include <fmt/format.h>

#include <algorithm>

#include "base/float_mode.hpp"
#include "isobit/error.hpp"
#include "paths/geometry.hpp"
#include "paths/gradient.hpp"
#include "paths/scene_item.hpp"

namespace isobit::paths {
namespace {

using Kind = SceneItem::Kind;

void check_at_least(std::string_view what, double value, double least) {
  if (value >= least && std::isfinite(value)) return;
  throw ValueError(fmt::format("stroke: {} must be finite and at least {}, not {}", what, least, value));
}

Stroke checked(const Stroke& stroke) {
  const StandardFloatMode mode;
  check_at_least("the width", stroke.width, 0);
  check_at_least("the miter limit", stroke.miter_limit, 1);
  check_at_least("the path length", stroke.path_length.value_or(0), 0);
  for (const double dash : stroke.dashes) check_at_least("a dash", dash, 0);
  check_finite("stroke", {stroke.dash_offset});
  return stroke;
}

SceneItem with_gradient(std::string_view caller, const Gradient& gradient, SceneItem item) {
  check_gradient(caller, gradient);
  item.color.alpha = gradient.opacity;
  item.gradient = std::make_shared<const Gradient>(gradient);
  return item;
}

void check_layers(int layers) {
  if (layers <= max_layers) return;
  throw ValueError(
      fmt::format("group: at most {} groups with an opacity, clips and masks can lie within each other", max_layers));
}

std::shared_ptr<const SceneItem> shared(SceneItem item) { return std::make_shared<const SceneItem>(std::move(item)); }

}  // namespace

Scene::Scene(double width, double height) : width_(width), height_(height) {
  const StandardFloatMode mode;
  check_finite("Scene", {width, height});
  if (width <= 0 || height <= 0) {
    throw ValueError(fmt::format("Scene: the size must be positive, not {} x {}", width, height));
  }
}

std::shared_ptr<const SceneItem> Scene::placed(std::string_view caller, SceneItem item) {
  const StandardFloatMode mode;
  check_color(caller, item.color);
  check_finite(caller, item.transform);
  if (!groups_.empty()) item.transform = groups_.back().transform * item.transform;
  item.antialiased = antialiases_;
  const std::int64_t points = points_ + std::ssize(item.path.points());
  if (points > max_points) throw ValueError(fmt::format("{}: a scene holds at most {} points", caller, max_points));
  points_ = points;
  return std::make_shared<const SceneItem>(std::move(item));
}

Scene& Scene::add_shape(std::string_view caller, SceneItem item) {
  items_.push_back(placed(caller, std::move(item)));
  ++shapes_;
  return *this;
}

Scene& Scene::fill(Path path, const Color& color, FillRule rule, const Transform& transform) {
  return add_shape("fill", {.rule = rule, .path = std::move(path), .color = color, .transform = transform});
}

Scene& Scene::fill(Path path, const Gradient& gradient, FillRule rule, const Transform& transform) {
  return add_shape("fill",
                   with_gradient("fill", gradient, {.rule = rule, .path = std::move(path), .transform = transform}));
}

Scene& Scene::stroke(Path path, const Color& color, const Stroke& stroke, const Transform& transform) {
  return add_shape("stroke", {.kind = Kind::stroke,
                              .path = std::move(path),
                              .color = color,
                              .transform = transform,
                              .stroke = checked(stroke)});
}

Scene& Scene::stroke(Path path, const Gradient& gradient, const Stroke& stroke, const Transform& transform) {
  SceneItem item{.kind = Kind::stroke, .path = std::move(path), .transform = transform, .stroke = checked(stroke)};
  return add_shape("stroke", with_gradient("stroke", gradient, std::move(item)));
}

Scene& Scene::antialias(bool on) {
  antialiases_ = on;
  return *this;
}

Scene::Group Scene::next_group(const Transform& transform) const {
  Group group{.transform = transform, .first_item = items_.size()};
  if (groups_.empty()) return group;
  group.transform = groups_.back().transform * transform;
  group.outer_layers = groups_.back().outer_layers + (groups_.back().is_layer ? 1 : 0);
  return group;
}

void Scene::make_layer(Group& group) {
  if (group.is_layer) return;
  check_layers(group.outer_layers + 1 + group.inner_layers);
  items_.insert(items_.begin() + static_cast<std::ptrdiff_t>(group.first_item), shared({Kind::open_layer}));
  group.is_layer = true;
}

Scene& Scene::begin_group(double opacity, const Transform& transform) {
  const StandardFloatMode mode;
  if (!(opacity >= 0 && opacity <= 1)) {
    throw ValueError(fmt::format("group: the opacity must be from 0 to 1, not {}", opacity));
  }
  check_finite("group", transform);
  Group group = next_group(transform);
  group.opacity = opacity;
  if (opacity < 1) make_layer(group);
  groups_.push_back(std::move(group));
  return *this;
}

Scene& Scene::begin_clip(Path path, FillRule rule, const Transform& transform) {
  Group group = next_group({});
  group.inner_layers = 1;
  group.clip = placed("clip", {.rule = rule, .path = std::move(path), .transform = transform});
  make_layer(group);
  groups_.push_back(std::move(group));
  return *this;
}

Scene& Scene::begin_mask(MaskKind kind) {
  if (groups_.empty()) throw ValueError("mask: no group is open, and a mask acts on what one holds");
  make_layer(groups_.back());
  Group group = next_group({});
  group.mask = kind;
  make_layer(group);
  groups_.push_back(std::move(group));
  return *this;
}

Scene& Scene::end_group() {
  if (groups_.empty()) throw ValueError("end_group: no group is open");
  const Group& group = groups_.back();
  if (group.clip) items_.insert(items_.end(), {shared({Kind::open_layer}), group.clip, shared({Kind::close_mask})});
  if (group.mask) {
    items_.push_back(shared({.kind = Kind::close_mask, .mask = *group.mask}));
  } else if (group.is_layer) {
    items_.push_back(shared({.kind = Kind::close_layer, .color = {.alpha = group.opacity}}));
  }
  const int layers = group.inner_layers + (group.is_layer ? 1 : 0);
  groups_.pop_back();
  if (!groups_.empty()) groups_.back().inner_layers = std::max(groups_.back().inner_layers, layers);
  return *this;
}

std::span<const std::shared_ptr<const SceneItem>> Scene::items() const {
  if (!groups_.empty()) throw ValueError("draw: a group is still open; end it first");
  return items_;
}

}  // namespace isobit::paths
