#pragma once

#include <cstdint>

#include "isobit/paths.hpp"

namespace isobit::paths {

/// A step of a scene. Groups have been folded into the transforms, and only those with an opacity or a mask are left,
/// as layers. A mask is a layer within the one that it acts on, and so is a clip.
struct SceneItem {
  enum class Kind : std::uint8_t { fill, stroke, open_layer, close_layer, close_mask };

  Kind kind = Kind::fill;
  FillRule rule = FillRule::nonzero;
  MaskKind mask = MaskKind::alpha;
  bool antialiased = true;
  Path path = {};
  /// A layer or a gradient has only the alpha.
  Color color = {};
  std::shared_ptr<const Gradient> gradient = {};
  Transform transform = {};
  Stroke stroke = {};
};

using SceneItems = std::span<const std::shared_ptr<const SceneItem>>;

}  // namespace isobit::paths
