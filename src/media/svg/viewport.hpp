#pragma once

#include <functional>

#include "media/svg/values.hpp"

namespace isobit::svg {

/// The coordinates that an `svg` or a `symbol` gives its content.
struct Viewport {
  paths::Transform to_parent;
  /// In those coordinates. A side of 0 means that nothing is drawn.
  paths::Point size;
};

/// Fits the element's `viewBox`, if it has one, into a rectangle of `size` at the origin.
Viewport fit_viewport(const ValueReader& values, paths::Point size);

/// The size of the picture that the root element asks for. Where it leaves a side open, the picture reaches as far as
/// the shapes do in a viewport of a given size, which `reach` tells.
paths::Point natural_size(Document& document, const std::function<paths::Point(paths::Point)>& reach);

}  // namespace isobit::svg
