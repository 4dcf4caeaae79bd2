#pragma once

#include <cstdint>

#include "isobit/paths.hpp"

namespace isobit::paths {

/// A step of a scene. Groups have been folded into the transforms, and only those with an opacity are left, as layers.
struct SceneItem {
  enum class Kind : std::uint8_t { fill, stroke, open_layer, close_layer };

  Kind kind = Kind::fill;
  Path path = {};
  /// A layer has only the alpha.
  Color color = {};
  Transform transform = {};
  FillRule rule = FillRule::nonzero;
  Stroke stroke = {};
};

}  // namespace isobit::paths
