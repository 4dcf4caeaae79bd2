#pragma once

#include <array>
#include <map>
#include <optional>

#include "media/svg/css.hpp"
#include "media/svg/values.hpp"

namespace isobit::svg {

struct Paint {
  enum class Source : std::uint8_t { none, own_color, current_color, context_fill, context_stroke };

  /// With a gradient, these are its fallback.
  Source source = Source::none;
  paths::Color color = {};
  Element gradient = {};
  double opacity = 1;
};

/// A declaration that cannot be followed. It matters only once something that it concerns is drawn.
struct Gap {
  enum class Concern : std::uint8_t { outline, any_paint, fill, stroke, current_color, markers, stop, background };

  Concern concern;
  Element where;
  std::string property;
  std::string feature;
};

enum class Part : std::uint8_t { fill, stroke, markers };

/// The properties of an element.
struct Style {
  Paint fill{Paint::Source::own_color};
  Paint stroke;
  paths::Color color;
  paths::FillRule fill_rule = paths::FillRule::nonzero;
  paths::FillRule clip_rule = paths::FillRule::nonzero;
  paths::Stroke pen;
  /// At the start, between and at the end.
  std::array<Element, 3> markers;
  std::array<Part, 3> paint_order{Part::fill, Part::stroke, Part::markers};
  FontSize font_size = default_font_size;
  bool visible = true;
  bool antialiased = true;
  bool mixes_linear_light = false;
  std::vector<Gap> gaps;

  /// What children do not inherit.
  struct Own {
    bool displayed = true;
    double opacity = 1;
    paths::Transform transform;
    std::optional<paths::Point> origin;
    std::optional<bool> clips_overflow;
    bool filter_needs_no_content = false;
    Element clip;
    Element mask;
    paths::MaskKind mask_kind = paths::MaskKind::luminance;
    Paint stop{Paint::Source::own_color};
    std::optional<paths::Color> background;
  } own;

  /// With the paint's opacity in its alpha. Nothing for "none" and for the context's paints.
  [[nodiscard]] std::optional<paths::Color> color_of(const Paint& paint) const;
  /// A transform as it acts around the element's `transform-origin`.
  [[nodiscard]] paths::Transform about_origin(const paths::Transform& transform) const;
  /// Takes the place of any for the same property, so that depth does not multiply them.
  void add(Gap gap);
  /// Tells the document of the gaps that concern something about to be drawn.
  void report(Document& document, Gap::Concern concern) const;
};

class Styles {
 public:
  /// `viewport` is the root's.
  Styles(Document& document, Cascade& cascade, paths::Point viewport)
      : document_(document), cascade_(cascade), viewport_(viewport) {}

  /// A value that SVG rules out gets a warning and is ignored. A malformed number gives a `ValueError`.
  Style of(Element element, const Style& parent, paths::Point viewport);
  /// For what is drawn by reference, but inherits from where it stands.
  const Style& in_place(Element element);

 private:
  Document& document_;
  Cascade& cascade_;
  paths::Point viewport_;
  std::map<Element, Style> in_place_;
};

}  // namespace isobit::svg
