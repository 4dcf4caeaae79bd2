#pragma once

#include <optional>

#include "media/svg/css.hpp"
#include "media/svg/values.hpp"

namespace isobit::svg {

struct Paint {
  enum class Source : std::uint8_t { none, own_color, current_color };

  Source source = Source::none;
  paths::Color color;
  double opacity = 1;
};

/// The properties of an element.
struct Style {
  Paint fill{Paint::Source::own_color, {}, 1};
  Paint stroke;
  paths::Color color;
  paths::FillRule fill_rule = paths::FillRule::nonzero;
  paths::Stroke pen;
  bool visible = true;
  bool strokes_first = false;

  // Children do not inherit the rest.
  double opacity = 1;
  paths::Transform transform;
  bool clips = true;

  /// With the paint's opacity in its alpha. Nothing for "none".
  [[nodiscard]] std::optional<paths::Color> color_of(const Paint& paint) const;
};

/// A keyword or a colour that is not understood gets a warning and leaves the inherited value. A malformed number gives
/// a `ValueError`.
Style read_style(const Style& parent, const Declarations& declarations, const ValueReader& values);

}  // namespace isobit::svg
